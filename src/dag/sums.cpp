#include "dag/sums.hpp"

#include <algorithm>
#include <utility>

namespace supo::dag {
namespace {

constexpr size_t kMostTerms = 300;

}  // namespace

Sum& Sum::add(const Sum& other, int64_t factor, unsigned bits) {
  const auto accumulate = [&](int64_t& total, int64_t part) {
    return total = sign_extend(static_cast<uint64_t>(total) +
                                   static_cast<uint64_t>(part) * static_cast<uint64_t>(factor),
                               bits);
  };
  accumulate(constant, other.constant);
  for (const auto& [term, multiple] : other.terms) {
    if (accumulate(terms[term], multiple) == 0) terms.erase(term);
  }
  return *this;
}

int64_t Sum::coefficient(Value term) const {
  const auto found = terms.find(term);
  return found != terms.end() ? found->second : 0;
}

Sum Sums::term(Value value) {
  return {{{graph_.resize(value, 64, ranges_.of(value).is_signed()), 1}}};
}

const Sum& Sums::of(Value value, unsigned bits) {
  if (const auto known = sums_.find({value, bits}); known != sums_.end()) return known->second;
  Sum sum = bits > value->bits ? of_extension(value, false, bits) : compute(value, bits);
  if (sum.terms.size() > kMostTerms) sum = term(value);
  return sums_[{value, bits}] = std::move(sum);
}

Sum Sums::compute(Value value, unsigned bits) {
  Sum sum;
  if (value->is_constant()) return {{}, sign_extend(value->immediate, bits)};
  const auto add = [&](Value part, uint64_t factor) -> Sum& {
    return sum.add(of(part, bits), static_cast<int64_t>(factor), bits);
  };
  if (value->kind == Node::Kind::concat) {
    unsigned low = 0;
    for (const Value piece : value->args)
      add(piece, uint64_t{1} << std::exchange(low, low + piece->bits));
    return sum;
  }
  if (value->kind != Node::Kind::operation) return term(value);
  const Value a = value->args[0];
  const Value b = value->args.back();
  switch (value->op) {
    case Op::bit_or:
    case Op::bit_xor:
      if ((ranges_.of(a).ones & ranges_.of(b).ones) != 0) break;
      [[fallthrough]];
    case Op::add: add(a, 1); return add(b, 1);
    case Op::sub: add(a, 1); return add(b, ~uint64_t{0});
    case Op::bit_not:
      if (value->bits == 1) break;
      sum.constant = -1;
      return add(a, ~uint64_t{0});
    case Op::mul: return b->is_constant() ? add(a, b->immediate) : term(value);
    case Op::shift_left:
      return b->is_constant() ? add(a, uint64_t{1} << b->immediate) : term(value);
    case Op::truncate:
    case Op::zero_extend: return of(a, bits);
    case Op::sign_extend: return bits <= a->bits ? of(a, bits) : of_extension(a, true, bits);
    case Op::select: return of_choice(value, bits);
    default: break;
  }
  return term(value);
}

Sum Sums::of_extension(Value narrow, bool is_signed, unsigned bits) {
  Sum whole{{{graph_.resize(narrow, 64, is_signed), 1}}};
  if (narrow->is_constant()) return compute(whole.terms.begin()->first, bits);
  if (narrow->bits == 1) return whole;
  const Sum& inner = of(narrow, narrow->bits);
  const Interval exact = interval(inner);
  if (is_signed ? exact.fits_signed(narrow->bits) : exact.fits_unsigned(narrow->bits))
    return Sum().add(inner, 1, bits);
  if (!ignores_overflow_ || narrow->bits != 32) return whole;
  Sum extended{{}, inner.constant};
  for (const auto& [part, multiple] : inner.terms)
    extended.add({{{graph_.resize(graph_.resize(part, 32), 64, is_signed), multiple}}});
  return extended;
}

Sum Sums::of_choice(Value choice, unsigned bits) {
  Sum then = of(choice->args[1], bits);
  Sum otherwise = of(choice->args[2], bits);
  Sum common;
  for (const auto& [part, multiple] : then.terms) {
    if (otherwise.coefficient(part) == multiple) common.terms[part] = multiple;
  }
  if (common.terms.empty()) return term(choice);
  const auto rest = [&](Sum& arm) { return value(arm.add(common, -1, bits)); };
  const Value first = rest(then);
  return common.add(of(graph_.select(choice->args[0], first, rest(otherwise)), bits), 1, bits);
}

Value Sums::value(const Sum& sum) {
  Value total = graph_.constant(64, 0);
  for (const bool is_negative : {false, true}) {
    for (const auto& [part, multiple] : sum.terms) {
      if ((multiple < 0) != is_negative) continue;
      const bool subtracts = is_negative && !total->equals(0);
      const auto factor = static_cast<uint64_t>(multiple);
      total = graph_.apply(subtracts ? Op::sub : Op::add, total,
                           graph_.apply(Op::mul, part, subtracts ? -factor : factor));
    }
  }
  return graph_.apply(Op::add, total, static_cast<uint64_t>(sum.constant));
}

Interval Sums::interval(const Sum& sum) {
  constexpr Int128 kHuge = Int128{1} << 100;
  Interval total{sum.constant, sum.constant};
  for (const auto& [part, multiple] : sum.terms) {
    const auto [low, high] = ranges_.of(part).as_signed;
    total.low += std::clamp(std::min(low * multiple, high * multiple), -kHuge, kHuge);
    total.high += std::clamp(std::max(low * multiple, high * multiple), -kHuge, kHuge);
  }
  return total;
}

}  // namespace supo::dag
