// Floating-point numbers as bits, of four or eight bytes, and the distances between them.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "support/bits.hpp"

namespace supo::sandbox {

struct Float {
  /// Between a number and a NaN, or a finite number and an infinity.
  static constexpr uint64_t kUnrelated = UINT64_MAX;

  uint64_t bits = 0;
  unsigned bytes = 4;

  static Float load(const void* from, unsigned bytes) {
    return {bytes == 4 ? load_unaligned<uint32_t>(from) : load_unaligned<uint64_t>(from), bytes};
  }
  static Float nearest(double value, unsigned bytes) {
    return {bytes == 4 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                       : std::bit_cast<uint64_t>(value),
            bytes};
  }
  static Float of_rank(int64_t rank, unsigned bytes) {
    const auto bits = static_cast<uint64_t>(rank);
    return {rank < 0 ? -bits | uint64_t{1} << (8 * bytes - 1) : bits, bytes};
  }
  static Float infinity(unsigned bytes) {
    return {bytes == 4 ? 0x7f80'0000 : uint64_t{0x7ff} << 52, bytes};
  }

  [[nodiscard]] double value() const {
    return bytes == 4 ? static_cast<double>(std::bit_cast<float>(static_cast<uint32_t>(bits)))
                      : std::bit_cast<double>(bits);
  }
  [[nodiscard]] uint64_t magnitude() const { return bits & low_bits(8 * bytes - 1); }
  [[nodiscard]] bool is_finite() const { return magnitude() < infinity(bytes).bits; }
  [[nodiscard]] bool is_nan() const { return magnitude() > infinity(bytes).bits; }
  /// Neighbouring numbers have neighbouring ranks, and both zeros have the rank 0.
  [[nodiscard]] int64_t rank() const {
    const auto size = static_cast<int64_t>(magnitude());
    return bits == magnitude() ? size : -size;
  }
};

/// `high` - `low`, which may not fit a signed number.
inline uint64_t ranks_between(int64_t low, int64_t high) {
  return static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
}

/// In units in the last place. One NaN is as good as another.
inline uint64_t ulps_between(Float a, Float b) {
  if (!a.is_finite() || !b.is_finite()) {
    return a.bits == b.bits || (a.is_nan() && b.is_nan()) ? 0 : Float::kUnrelated;
  }
  return a.rank() < b.rank() ? ranks_between(a.rank(), b.rank())
                             : ranks_between(b.rank(), a.rank());
}

}  // namespace supo::sandbox
