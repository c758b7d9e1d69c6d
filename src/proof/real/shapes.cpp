#include "proof/real/shapes.hpp"

#include <algorithm>
#include <bit>

namespace supo::proof::real {
namespace {

using semantics::Op;

/// The condition of the first piece that is a choice. A lone bit is a choice between 1 and 0.
Term condition_among(std::span<const Term> pieces) {
  const auto choice =
      std::ranges::find(pieces, Kind::select, [](Term piece) { return piece->kind; });
  if (choice != pieces.end()) return (*choice)->args[0];
  const Term first = *std::ranges::find_if(pieces, [](Term t) { return !t->is_constant(); });
  return first->bits == 1 ? first : Term();
}

/// Nothing if the piece depends on more than the condition decides.
Term piece_where(Term piece, Term condition, bool holds) {
  if (piece->is_constant()) return piece;
  if (piece->kind == Kind::select && piece->args[0] == condition) return piece->args[holds ? 1 : 2];
  if (piece->bits != 1 || (piece != condition && piece != ~condition)) return {};
  return piece->owner->truth(holds == (piece == condition));
}

}  // namespace

double decode(uint64_t value, unsigned bits) {
  return bits == 32 ? static_cast<double>(std::bit_cast<float>(static_cast<uint32_t>(value)))
                    : std::bit_cast<double>(value);
}

uint64_t encode(double value, unsigned bits) {
  return bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                    : std::bit_cast<uint64_t>(value);
}

bool is_float_operation(Term term) {
  return term->kind == Kind::apply && semantics::is_float(term->op);
}

bool takes_numbers(Term term) {
  return is_float_operation(term) && term->op != Op::float_from_signed &&
         term->op != Op::float_from_unsigned;
}

bool gives_number(Term term) {
  return is_float_operation(term) && term->bits != 1 && term->op != Op::float_to_signed &&
         term->op != Op::float_to_unsigned;
}

bool is_computed(Term term) {
  return std::ranges::any_of(parts_of({&term, 1}, Addresses::visit), gives_number);
}

Term is_nan(Term number) {
  const uint64_t infinity = number->bits == 32 ? 0x7f80'0000 : 0x7ff0'0000'0000'0000;
  return less(like(number, infinity), number & like(number, number->ones() >> 1));
}

std::optional<Arms> arms_of(Term number) {
  const std::vector<Term>& args = number->args;
  if (number->kind == Kind::select) return Arms{args[0], args[1], args[2]};
  if (number->kind != Kind::concat) return std::nullopt;
  const Term condition = condition_among(args);
  if (!condition) return std::nullopt;
  std::vector<Term> then;
  std::vector<Term> otherwise;
  for (const Term piece : args) {
    then.push_back(piece_where(piece, condition, true));
    otherwise.push_back(piece_where(piece, condition, false));
    if (!then.back()) return std::nullopt;
  }
  return Arms{condition, concat(then), concat(otherwise)};
}

Term before_sign_change(Term number) {
  const unsigned size_bits = number->bits - 1;
  if (number->kind == Kind::bit_xor && number->args.size() == 2) {
    const auto [first, second] = std::pair(number->args[0], number->args[1]);
    if (first->is(uint64_t{1} << size_bits)) return second;
    if (second->is(uint64_t{1} << size_bits)) return first;
  }
  const Term size = extract(number, 0, size_bits);
  const Term top = size->kind == Kind::concat ? size->args.back() : size;
  if (top->kind != Kind::extract) return number;
  const auto next = static_cast<unsigned>(top->value) + top->bits;
  return next < top->args[0]->bits ? concat(size, bit(top->args[0], next)) : number;
}

KnownNumbers::KnownNumbers(std::span<const Term> roots) {
  for (const Term part : parts_of(roots, Addresses::skip)) {
    if (!takes_numbers(part)) continue;
    for (const Term operand : part->args) known_[operand] = Nature::number;
  }
}

KnownNumbers::Nature KnownNumbers::nature(Term term) {
  if (term->is_constant()) return Nature::constant;
  if (gives_number(term)) return Nature::number;
  if (const auto known = known_.find(term); known != known_.end()) return known->second;
  if (const std::optional<Arms> arms = arms_of(term)) {
    return known_[term] = std::max(nature(arms->then), nature(arms->otherwise));
  }
  const Term base = before_sign_change(term);
  return known_[term] = base != term ? nature(base) : Nature::other;
}

}  // namespace supo::proof::real
