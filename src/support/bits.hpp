#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace supo {

using Bytes = std::vector<uint8_t>;
__extension__ using Uint128 = unsigned __int128;
__extension__ using Int128 = __int128;

/// The lowest `bits` bits set, for 0 to 64.
constexpr uint64_t low_bits(unsigned bits) {
  return bits >= 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1;
}

/// The lowest `bits` bits of `value` as a signed number, for 1 to 64.
constexpr int64_t sign_extend(uint64_t value, unsigned bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

/// Modulo 2 to the 64, by Newton's iteration.
constexpr uint64_t odd_inverse(uint64_t odd) {
  uint64_t inverse = odd;
  for (int step = 0; step < 5; ++step) inverse *= 2 - odd * inverse;
  return inverse;
}

template <typename T>
T load_unaligned(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void store_unaligned(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

/// Calls `visit` with the position of each set bit, lowest first.
template <typename Visit>
constexpr void for_each_bit(uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<unsigned>(std::countr_zero(bits)));
}

inline void append_all(Bytes& bytes, std::span<const uint8_t> more) {
  bytes.insert(bytes.end(), more.begin(), more.end());
}

}  // namespace supo
