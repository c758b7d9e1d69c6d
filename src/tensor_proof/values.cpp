#include "tensor_proof/values.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "semantics/evaluate.hpp"

namespace supo::tensor_proof {
namespace {

using semantics::Op;
using ValueKind = Value::Kind;

bool is_bitwise(Op op) { return op >= Op::bit_and && op <= Op::bit_not; }

/// 1 for infinity, -1 for its negative, and otherwise 0.
int infinity_in(const Value& value) {
  if (value.kind != ValueKind::number || value.bits < 32) return 0;
  const double real = value.bits == 32 ? std::bit_cast<float>(static_cast<uint32_t>(value.number))
                                       : std::bit_cast<double>(value.number);
  return std::isinf(real) ? static_cast<int>(std::copysign(1, real)) : 0;
}

Value truth_of(std::optional<bool> answer) {
  return answer ? number(1, *answer ? 1 : 0) : unknown(1);
}

}  // namespace

Value Values::linear(unsigned bits, Linear form) {
  for (int64_t* part : {&form.per_blocks, &form.per_block, &form.per_base})
    *part = sign_extend(static_cast<uint64_t>(*part), bits);
  Value value = number(bits, static_cast<uint64_t>(std::exchange(form.constant, 0)));
  if (form.is_constant()) return value;
  if (form.per_base == 0) form.base = 0;
  const auto [entry, is_new] = linear_ids_.try_emplace(form, linear_parts_.size());
  if (is_new) linear_parts_.push_back(form);
  value.kind = ValueKind::linear;
  value.id = entry->second;
  return value;
}

Linear Values::form_of(const Value& value) const {
  Linear form = value.kind == ValueKind::linear ? linear_parts_[value.id] : Linear();
  form.constant = sign_extend(value.number, value.bits);
  return form;
}

uint32_t Values::keep(std::span<const Value> values) {
  kept_.insert(kept_.end(), values.begin(), values.end());
  return static_cast<uint32_t>(kept_.size() - values.size());
}

Value Values::extract(const Value& value, unsigned low, unsigned bits) {
  if (bits == value.bits) return value;
  switch (value.kind) {
    case ValueKind::unknown: return unknown(bits);
    case ValueKind::number: return number(bits, value.number >> low);
    case ValueKind::piece: {
      const Value whole = kept_[value.id];
      return extract(whole, static_cast<unsigned>(value.number) + low, bits);
    }
    case ValueKind::lanes: {
      const unsigned width = kept_[value.id].bits;
      const auto lane = [&](unsigned i) {
        return i < value.number ? kept_[value.id + i] : number(width, 0);
      };
      if (low % width + bits <= width) return extract(lane(low / width), low % width, bits);
      if (low % width != 0 || bits % width != 0) return unknown(bits);
      std::vector<Value> parts;
      for (unsigned i = low / width; i < (low + bits) / width; ++i) parts.push_back(lane(i));
      return join(parts, bits);
    }
    case ValueKind::linear:
      if (low == 0) return linear(bits, form_of(value));
      [[fallthrough]];
    default: return {ValueKind::piece, static_cast<uint8_t>(bits), keep({&value, 1}), low};
  }
}

Value Values::join_two(const Value& low, const Value& high) {
  const unsigned bits = 2U * low.bits;
  if (high.kind == ValueKind::piece && high.number >= low.bits) {
    const Value whole = kept_[high.id];
    const auto start = static_cast<unsigned>(high.number - low.bits);
    const bool is_below =
        low.kind == ValueKind::piece
            ? low.number == start && kept_[low.id] == whole
            : start == 0 && whole.kind == ValueKind::linear && low == extract(whole, 0, low.bits);
    if (is_below) return extract(whole, start, bits);
  }
  if (low.kind == ValueKind::linear && high.is(0)) {
    if (const Value whole = apply_to_linear(Op::zero_extend, bits, {&low, 1}); whole.is_known())
      return whole;
  }
  return {ValueKind::lanes, static_cast<uint8_t>(bits), keep(std::array{low, high}), 2};
}

Value Values::join(std::span<const Value> parts, unsigned bits) {
  const unsigned width = parts[0].bits;
  if (width == bits) return parts[0];
  if (std::ranges::all_of(parts, [](const Value& it) { return it.kind == ValueKind::number; })) {
    uint64_t all = 0;
    for (size_t i = 0; i < parts.size(); ++i) all |= parts[i].number << (i * width);
    return number(bits, all);
  }
  if (width == 1) return {ValueKind::lanes, static_cast<uint8_t>(bits), keep(parts), parts.size()};
  if (std::ranges::none_of(parts, &Value::is_known) || parts.size() * width != bits)
    return unknown(bits);
  const size_t half = parts.size() / 2;
  const Value low = join(parts.first(half), bits / 2);
  return join_two(low, join(parts.subspan(half), bits / 2));
}

/// What needs only some of its arguments. Its width is 0 if nothing applies.
Value Values::simplify(Op op, unsigned bits, std::span<const Value> args) {
  const Value& a = args[0];
  if (op == Op::select) return simplify_select(args);
  if (op == Op::truncate && a.kind != ValueKind::data) return extract(a, 0, bits);
  if (op == Op::zero_extend && a.kind == ValueKind::lanes && kept_[a.id].bits == 1)
    return {a.kind, static_cast<uint8_t>(bits), a.id, a.number};
  if (args.size() != 2) return {};
  const Value& b = args[1];
  if (op == Op::sub && a == b && a.kind == ValueKind::entry) return number(bits, 0);
  if (is_bitwise(op)) {
    const uint64_t neutral = op == Op::bit_and ? low_bits(bits) : 0;
    if (a.is(neutral) || b.is(neutral)) return a.is(neutral) ? b : a;
    const Value absorbing = number(bits, ~neutral);
    if (op != Op::bit_xor && (a == absorbing || b == absorbing)) return absorbing;
    if (a == b && a.is_known()) return op == Op::bit_xor ? number(bits, 0) : a;
  }
  return {};
}

/// The data, if this is its maximum with minus infinity or its minimum with infinity.
Value Values::simplify_select(std::span<const Value> args) {
  const Value& condition = args[0];
  if (condition.kind == ValueKind::number) return args[condition.is(1) ? 1 : 2];
  const int order = infinity_in(args[1]) - infinity_in(args[2]);
  const Value& finite = args[infinity_in(args[1]) == 0 ? 1 : 2];
  if (order == 0 || finite.kind != ValueKind::data || condition.kind != ValueKind::data) return {};
  const Expression& less = expressions[condition.id];
  std::array sides{expression_of(args[1]), expression_of(args[2]), ExpressionId{0}};
  const bool is_minimum = less.args == sides;
  std::swap(sides[0], sides[1]);
  if (!less.is(Op::float_less) || (!is_minimum && less.args != sides)) return {};
  const Value& chosen = args[(order < 0) == is_minimum ? 1 : 2];
  return chosen == finite ? finite : Value();
}

Value Values::apply(Op op, unsigned bits, uint64_t mode, std::span<const Value> args) {
  unsigned kinds = 0;
  for (const Value& arg : args) kinds |= 1U << static_cast<unsigned>(arg.kind);
  const auto has = [&](ValueKind kind) { return (kinds >> static_cast<unsigned>(kind) & 1) != 0; };
  const auto has_only = [&](ValueKind kind) {
    return (kinds & ~(1U << static_cast<unsigned>(kind) |
                      1U << static_cast<unsigned>(ValueKind::number))) == 0;
  };
  if (op == Op::unspecified) return unknown(bits);
  if (keeps_conversions && op == Op::float_from_signed && has_only(ValueKind::number))
    return data(expressions.operation(op, bits, 0, {expression_of(args[0])}));
  if (has_only(ValueKind::number)) {
    const auto at = [&](size_t i) { return i < args.size() ? args[i].number : 0; };
    return number(bits, semantics::evaluate(op, bits, args.back().bits, mode, at(0), at(1), at(2)));
  }
  if (op != Op::float_fma) {
    if (const Value simple = simplify(op, bits, args); simple.bits != 0) return simple;
  }
  if (has_only(ValueKind::linear)) return apply_to_linear(op, bits, args);
  if (has_only(ValueKind::data)) {
    std::array<ExpressionId, 3> operands{};
    for (size_t i = 0; i < args.size(); ++i) operands.at(i) = expression_of(args[i]);
    return data(expressions.operation(op, bits, static_cast<unsigned>(mode), operands));
  }
  // The low half of a sum needs only the low halves, as in `lea eax, [rax + rdx]`.
  const bool carries =
      op == Op::add ||
      (op == Op::shift_left && args[1].kind == ValueKind::number && args[1].number < 8) ||
      op == Op::mul;
  if (!has(ValueKind::lanes) || !(is_bitwise(op) || carries) || bits < 16) return unknown(bits);
  std::array halves{unknown(bits / 2), unknown(bits / 2)};
  for (unsigned half = 0; half < (carries ? 1U : 2U); ++half) {
    std::vector<Value> parts;
    for (const Value& arg : args) parts.push_back(extract(arg, half * bits / 2, bits / 2));
    halves.at(half) = apply(op, bits / 2, mode, parts);
  }
  return join(halves, bits);
}

Value Values::apply_to_linear(Op op, unsigned bits, std::span<const Value> args) {
  const Value& a = args[0];
  const Value& b = args.back();
  const auto sum = [&](const Linear& first, const Value& second, uint64_t factor) {
    const std::optional<Linear> total = add(first, form_of(second), static_cast<int64_t>(factor));
    return total ? linear(bits, *total) : unknown(bits);
  };
  const bool has_number = a.kind == ValueKind::number || b.kind == ValueKind::number;
  const auto [varying, fixed] =
      b.kind == ValueKind::number ? std::pair(a, b.number) : std::pair(b, a.number);
  const bool is_by_number = b.kind == ValueKind::number && b.number < bits;
  switch (op) {
    case Op::add:
      if (!has_number) return sum(form_of(a), b, 1);
      return {ValueKind::linear, varying.bits, varying.id,
              (varying.number + fixed) & low_bits(bits)};
    case Op::sub: return sum(form_of(a), b, UINT64_MAX);
    case Op::bit_not: return sum({-1}, a, UINT64_MAX);
    case Op::mul: return has_number ? sum({}, varying, fixed) : unknown(bits);
    case Op::shift_left: return is_by_number ? sum({}, a, uint64_t{1} << b.number) : unknown(bits);
    case Op::shift_right:
    case Op::shift_right_signed:
      return is_by_number ? shift_right(a, b.number, op != Op::shift_right) : unknown(bits);
    case Op::bit_and: return has_number ? mask(varying, fixed) : unknown(bits);
    case Op::bit_or:
      if (!has_number || fixed > low_bits(bounds.known_bits(form_of(varying))))
        return unknown(bits);
      return {ValueKind::linear, varying.bits, varying.id, varying.number | fixed};
    case Op::zero_extend:
    case Op::sign_extend: {
      const auto exact = bounds.exact(form_of(a), a.bits, op == Op::sign_extend);
      return exact ? sum({static_cast<int64_t>(exact->shift)}, a, 1) : unknown(bits);
    }
    case Op::equal:
    case Op::less_unsigned:
    case Op::less_signed: return compare(op, a, b);
    case Op::float_from_signed:
    case Op::float_from_unsigned: return as_real(a, bits, op == Op::float_from_signed);
    default: return unknown(bits);
  }
}

Value Values::compare(Op op, const Value& a, const Value& b) {
  const Linear x = form_of(a);
  const Linear y = form_of(b);
  const std::optional<Linear> difference = add(x, y, -1);
  if (!difference) return unknown(1);
  if (difference->per_blocks != 0 && difference->base == 0) distance = difference;
  return truth_of(op == Op::equal ? bounds.is_zero(*difference, a.bits)
                                  : bounds.is_less(x, y, a.bits, op == Op::less_signed));
}

void Values::wish_for_bits(const Linear& form, unsigned bits) {
  constexpr unsigned kMostBits = 8;
  const unsigned missing = bits - bounds.known_bits(form);
  if (form.base == 0 && missing <= kMostBits)
    wanted_factor = std::max(wanted_factor, int64_t{1} << missing);
}

Value Values::shift_right(const Value& value, uint64_t count, bool is_signed) {
  const Linear form = form_of(value);
  const std::optional<Bounds::Exact> exact = bounds.exact(form, value.bits, is_signed);
  if (!exact) return unknown(value.bits);
  if (exact->least >> count == exact->greatest >> count)
    return number(value.bits, static_cast<uint64_t>(exact->least >> count));
  if (form.base != 0 || bounds.known_bits(form) < count) {
    wish_for_bits(form, static_cast<unsigned>(count));
    return unknown(value.bits);
  }
  return linear(value.bits, {static_cast<int64_t>((form.constant + exact->shift) >> count),
                             form.per_blocks >> count, form.per_block >> count});
}

Value Values::mask(const Value& value, uint64_t kept) {
  const Linear form = form_of(value);
  const uint64_t known = low_bits(bounds.known_bits(form));
  if (kept <= known) return number(value.bits, value.number & kept);
  uint64_t cleared = ~kept & low_bits(value.bits);
  if (const auto exact = bounds.exact(form, value.bits, false))
    cleared &=
        low_bits(static_cast<unsigned>(std::bit_width(static_cast<uint64_t>(exact->greatest))));
  if (cleared <= known) return {ValueKind::linear, value.bits, value.id, value.number & ~cleared};
  wish_for_bits(form, static_cast<unsigned>(std::bit_width(std::min(kept, cleared))));
  return unknown(value.bits);
}

/// The number of blocks is the sum of 1 over them.
Value Values::as_real(const Value& value, unsigned bits, bool is_signed) {
  const Linear form = form_of(value);
  const std::optional<Bounds::Exact> exact = bounds.exact(form, value.bits, is_signed);
  if (!exact || form.base != 0 || bits < forms.arithmetic_bits()) return unknown(bits);
  const AtomId count = algebra.sums_over_blocks({});
  Polynomial sum{{static_cast<double>(form.constant + exact->shift)},
                 {static_cast<double>(form.per_block), {Factor(count, 1)}},
                 {static_cast<double>(form.per_blocks), {Factor(count + 1, 1)}}};
  collect_terms(sum);
  return data(forms.formula(std::move(sum), Sort::real, bits));
}

}  // namespace supo::tensor_proof
