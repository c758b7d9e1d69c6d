#include "dag/ranges.hpp"

#include <algorithm>

#include "support/random.hpp"

namespace supo::dag {
namespace {

constexpr size_t kSamples = 256;

/// The values of `bits` bits from `least` up that are congruent to those of `exact`.
Interval wrapped(Interval exact, unsigned bits, Int128 least) {
  const Int128 turns = (exact.low - least) >> bits;
  if ((exact.high - least) >> bits != turns) return {least, least + low_bits(bits)};
  const Int128 shift = turns * (Int128{1} << bits);
  return {exact.low - shift, exact.high - shift};
}

Range range_of(unsigned bits, Interval exact, uint64_t ones = ~uint64_t{0}) {
  ones &= low_bits(bits);
  Interval plain = wrapped(exact, bits, 0);
  if (ones < plain.high && ones < exact.span()) exact = plain = {0, ones};
  ones &= low_bits(std::bit_width(static_cast<uint64_t>(plain.high)));
  return {plain, wrapped(exact, bits, -(Int128{1} << (bits - 1))), ones};
}

Range with_ones(unsigned bits, uint64_t ones) {
  return range_of(bits, {0, ones & low_bits(bits)}, ones);
}

Range hull(unsigned bits, const Range& a, const Range& b) {
  const auto both = [&](Interval Range::* view) {
    return range_of(
        bits, {std::min((a.*view).low, (b.*view).low), std::max((a.*view).high, (b.*view).high)},
        a.ones | b.ones);
  };
  return std::min(
      both(&Range::as_unsigned), both(&Range::as_signed),
      [](const Range& x, const Range& y) { return x.interval().span() < y.interval().span(); });
}

uint64_t above_zeros(unsigned zeros) { return ~low_bits(zeros); }

Range product(unsigned bits, const Range& a, const Range& b) {
  const uint64_t ones = above_zeros(std::countr_zero(a.ones) + std::countr_zero(b.ones));
  const auto nearest = [](const Range& it) {
    return it.as_signed.span() <= it.as_unsigned.span() ? it.as_signed : it.as_unsigned;
  };
  const Interval x = nearest(a);
  const Interval y = nearest(b);
  if (!x.fits_signed(63) || !y.fits_signed(63)) return with_ones(bits, ones);
  const auto [low, high] =
      std::minmax({x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
  return range_of(bits, {low, high}, ones);
}

/// Whether a function made of these has its extremes where the samples are.
bool is_piecewise_linear(Value node) {
  constexpr std::array kOperations{Op::add,     Op::sub,         Op::select,       Op::equal,
                                   Op::bit_not, Op::less_signed, Op::less_unsigned};
  const bool is_sign = node->is(Op::shift_right_signed) && node->args[1]->equals(node->bits - 1);
  return node->is_constant() || node->is_resize() || node->bits == 1 || is_sign ||
         std::ranges::any_of(kOperations, [&](Op op) { return node->is(op); }) ||
         (node->is(Op::bit_xor) && std::ranges::any_of(node->args, [](Value arg) {
            return arg->is(Op::shift_right_signed);
          }));
}

uint64_t draw(Value leaf, const Range& range, std::span<const uint64_t> constants, Random& random) {
  const Interval& within = range.interval();
  const uint64_t sign = uint64_t{1} << (leaf->bits - 1);
  uint64_t number = random.next();
  switch (random.below(9)) {
    case 0: number = static_cast<uint64_t>(random.one_in(2) ? within.low : within.high); break;
    case 1: number = random.below(5) - 2; break;
    case 2: number = (uint64_t{1} << random.below(leaf->bits)) - random.below(2); break;
    case 3: number = sign_extend(number, 1 + random.below(leaf->bits)); break;
    case 4: number = (number | low_bits(11) << (leaf->bits - 1) >> 11); break;  // A NaN.
    case 5: number = sign - random.below(2); break;
    case 6: number = constants.empty() ? number : random.pick(constants); break;
    default: break;
  }
  const Int128 offset = (number - static_cast<uint64_t>(within.low)) & low_bits(leaf->bits);
  return static_cast<uint64_t>(within.low + offset % (within.span() + 1)) & range.ones;
}

}  // namespace

std::vector<uint64_t> constants_near(const Cone& cone) {
  std::vector<uint64_t> numbers;
  for (const Value node : cone.inner()) {
    if (!node->is_constant()) continue;
    const auto number = static_cast<uint64_t>(sign_extend(node->immediate, node->bits));
    for (const uint64_t near : {number, number - 1, number + 1, -number}) {
      if (std::ranges::count(numbers, near) == 0) numbers.push_back(near);
    }
  }
  return numbers;
}

const Range& Ranges::of(Value value) {
  if (const auto known = ranges_.find(value); known != ranges_.end()) return known->second;
  Range range = compute(value);
  if (value->is(Op::select) || (value->is(Op::sub) && value->args[0]->is(Op::bit_xor)))
    range = narrowed_by_samples(value, range);
  return ranges_[value] = range;
}

Range Ranges::compute(Value value) {
  const unsigned bits = value->bits;
  uint64_t ones = 0;
  switch (value->kind) {
    case Node::Kind::constant:
      return range_of(bits, {value->immediate, value->immediate}, value->immediate);
    case Node::Kind::variable: return with_ones(bits, ~uint64_t{0});
    case Node::Kind::concat:
      for (size_t i = value->args.size(); i-- > 0;)
        ones = ones << value->args[i]->bits | of(value->args[i]).ones;
      return with_ones(bits, ones);
    case Node::Kind::lookup:
      for (uint64_t offset = 0; offset < graph_.table(*value).size(); offset += bits / 8)
        ones |= graph_.evaluate(*value, {&offset, 1});
      return with_ones(bits, ones);
    case Node::Kind::operation: break;
  }
  return of_operation(value);
}

Range Ranges::of_operation(Value value) {
  const unsigned bits = value->bits;
  const Range a = of(value->args[0]);
  const Range b = of(value->args.back());
  const Interval &x = a.interval(), &y = b.interval();
  const uint64_t aligned = above_zeros(std::countr_zero(a.ones | b.ones));
  const bool is_by_constant = value->args.back()->is_constant() && b.ones < bits;
  switch (value->op) {
    case Op::add:
      return range_of(bits, {x.low + y.low, x.high + y.high},
                      (a.ones & b.ones) == 0 ? a.ones | b.ones : aligned);
    case Op::sub: return range_of(bits, {x.low - y.high, x.high - y.low}, aligned);
    case Op::bit_not: return range_of(bits, {-1 - x.high, -1 - x.low});
    case Op::mul: return product(bits, a, b);
    case Op::bit_and: return with_ones(bits, a.ones & b.ones);
    case Op::bit_or:
    case Op::bit_xor: return with_ones(bits, a.ones | b.ones);
    case Op::shift_left:
      if (!is_by_constant) break;
      if (!x.fits_signed(63)) return with_ones(bits, a.ones << b.ones);
      return range_of(bits, {x.low * (Int128{1} << b.ones), x.high * (Int128{1} << b.ones)},
                      a.ones << b.ones);
    case Op::shift_right:
      if (!is_by_constant) return range_of(bits, {0, a.as_unsigned.high});
      return range_of(bits, {a.as_unsigned.low >> b.ones, a.as_unsigned.high >> b.ones},
                      a.ones >> b.ones);
    case Op::shift_right_signed:
      if (!is_by_constant) break;
      return range_of(bits, {a.as_signed.low >> b.ones, a.as_signed.high >> b.ones});
    case Op::mul_high_unsigned:
      return range_of(bits, {0, static_cast<Int128>(static_cast<Uint128>(a.as_unsigned.high) *
                                                        static_cast<Uint128>(b.as_unsigned.high) >>
                                                    bits)});
    case Op::select: return hull(bits, of(value->args[1]), b);
    case Op::zero_extend: return range_of(bits, a.as_unsigned, a.ones);
    case Op::sign_extend:
      return range_of(bits, a.as_signed, sign_extend(a.ones, value->args[0]->bits));
    case Op::truncate: return range_of(bits, x, a.ones);
    case Op::count_ones: return range_of(bits, {0, std::popcount(a.ones)});
    case Op::leading_zeros:
    case Op::trailing_zeros: return range_of(bits, {0, bits});
    default: break;
  }
  return with_ones(bits, ~uint64_t{0});
}

Range Ranges::narrowed_by_samples(Value value, Range range) {
  for (const Cone& cone : cones_.of(value)) {
    if (!std::ranges::all_of(cone.inner(), is_piecewise_linear)) continue;
    std::optional<Range> seen;
    for (const Sample& sample : samples(cone)) {
      const Range one = range_of(value->bits, {sample.root, sample.root});
      seen = hull(value->bits, seen.value_or(one), one);
    }
    if (!seen || seen->interval().span() >= range.interval().span() / 3 * 2) continue;
    range = range_of(value->bits, seen->interval(), range.ones);
  }
  return range;
}

uint64_t Ranges::key(const Cone& cone) {
  uint64_t hash = cone.structure();
  for (const Value leaf : cone.leaves()) {
    const Range& range = of(leaf);
    hash = mix(mix(mix(hash + range.ones) + static_cast<uint64_t>(range.interval().low)) +
               static_cast<uint64_t>(range.interval().high));
  }
  return hash;
}

const std::vector<Sample>& Ranges::samples(const Cone& cone) {
  const auto [known, is_new] = samples_.try_emplace(key(cone));
  if (!is_new) return known->second;
  Random random(1);
  const std::vector<uint64_t> constants = constants_near(cone);
  const std::vector<Value>& leaves = cone.leaves();
  known->second.resize(kSamples);
  for (size_t n = 0; n < kSamples; ++n) {
    Sample& sample = known->second[n];
    for (size_t i = 0; i < leaves.size(); ++i) {
      const Range& range = of(leaves[i]);
      const Interval& within = range.interval();
      uint64_t& number = sample.leaves.at(i);
      number = draw(leaves[i], range, constants, random);
      const uint64_t same = sample.leaves[0] & range.ones;
      if (n % 6 == 5 &&
          ((same - static_cast<uint64_t>(within.low)) & low_bits(leaves[i]->bits)) <= within.span())
        number = same;
      // The last few are the corners.
      if (n + 8 >= kSamples)
        number = static_cast<uint64_t>((n >> i & 1) != 0 ? within.low : within.high) & range.ones;
      if (leaves.size() == 1 && within.span() < kSamples)
        number = static_cast<uint64_t>(within.low + n % (within.span() + 1)) & range.ones;
    }
    sample.root = cone(sample.leaves);
  }
  return known->second;
}

}  // namespace supo::dag
