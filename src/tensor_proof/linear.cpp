#include "tensor_proof/linear.hpp"

#include <algorithm>
#include <bit>

namespace supo::tensor_proof {
namespace {

constexpr int64_t kGreatestAddress = int64_t{1} << 57;

}  // namespace

std::optional<Linear> add(const Linear& a, const Linear& b, int64_t factor) {
  if (a.base != 0 && b.base != 0 && a.base != b.base) return std::nullopt;
  const auto sum = [&](int64_t Linear::* part) {
    return static_cast<int64_t>(static_cast<uint64_t>(a.*part) +
                                static_cast<uint64_t>(factor) * static_cast<uint64_t>(b.*part));
  };
  const int64_t per_base = sum(&Linear::per_base);
  return Linear{sum(&Linear::constant), sum(&Linear::per_blocks), sum(&Linear::per_block), per_base,
                per_base == 0 ? 0 : std::max(a.base, b.base)};
}

// A linear function is least and greatest at corners.
std::pair<Int128, Int128> Bounds::range(const Linear& form) const {
  const auto at = [&](int64_t blocks, int64_t block) {
    return form.constant + Int128{form.per_blocks} * blocks + Int128{form.per_block} * block;
  };
  const int64_t fewest = std::max<int64_t>(least_blocks_, is_in_block ? 1 : 0);
  const auto [least, greatest] =
      std::minmax({at(fewest, 0), at(fewest, std::max<int64_t>(fewest - 1, 0)), at(most_blocks_, 0),
                   at(most_blocks_, most_blocks_ - 1)});
  const auto [low, high] = std::minmax(
      {Int128{form.per_base} * bases_[form.base].least, Int128{form.per_base} * kGreatestAddress});
  return {least + low, greatest + high};
}

std::optional<Bounds::Exact> Bounds::exact(const Linear& form, unsigned bits,
                                           bool is_signed) const {
  const auto [least, greatest] = range(form);
  const Int128 bias = is_signed ? Int128{1} << (bits - 1) : 0;
  const Int128 wraps = (least + bias) >> bits;
  if (wraps != (greatest + bias) >> bits) return std::nullopt;
  const Int128 shift = -wraps * (Int128{1} << bits);
  return Exact{shift, least + shift, greatest + shift};
}

std::optional<bool> Bounds::is_less(const Linear& a, const Linear& b, unsigned bits,
                                    bool is_signed) const {
  const std::optional<Exact> x = exact(a, bits, is_signed);
  const std::optional<Exact> y = exact(b, bits, is_signed);
  Linear difference{.base = std::max(a.base, b.base)};
  if (!x || !y || !add(a, b) ||
      __builtin_sub_overflow(a.per_blocks, b.per_blocks, &difference.per_blocks) ||
      __builtin_sub_overflow(a.per_block, b.per_block, &difference.per_block) ||
      __builtin_sub_overflow(a.per_base, b.per_base, &difference.per_base))
    return std::nullopt;
  const Int128 rest = x->shift + a.constant - y->shift - b.constant;
  const auto [least, greatest] = range(difference);
  if (greatest + rest < 0) return true;
  return least + rest >= 0 ? std::optional(false) : std::nullopt;
}

std::optional<bool> Bounds::is_zero(const Linear& form, unsigned bits) const {
  const uint64_t low =
      static_cast<uint64_t>(form.constant) & low_bits(std::min(bits, known_bits(form)));
  if (low != 0 || known_bits(form) >= bits) return low == 0;
  const std::optional<Exact> value = exact(form, bits, false);
  return value && value->least > 0 ? std::optional(false) : std::nullopt;
}

unsigned Bounds::known_bits(const Linear& form) const {
  return static_cast<unsigned>(
      std::countr_zero(static_cast<uint64_t>(form.per_blocks | form.per_block) |
                       static_cast<uint64_t>(form.per_base) * bases_[form.base].alignment));
}

}  // namespace supo::tensor_proof
