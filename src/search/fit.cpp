#include "search/fit.hpp"

#include <algorithm>
#include <bit>

#include "support/bits.hpp"

namespace supo::search {
namespace {

/// One bit of a value, on each testcase.
uint64_t column(Series series, unsigned bit) {
  uint64_t bits = 0;
  for (const sandbox::VectorBytes& value : series)
    bits = bits << 1 | (value[bit / 8] >> bit % 8 & 1);
  return bits;
}

}  // namespace

std::optional<AffineMap> fit_affine(Series input, Series result, size_t bytes) {
  // Gaussian elimination. A row is a result, with its input and a constant 1 above it.
  std::array<uint32_t, 9> rows{};
  const auto reduce = [&](uint32_t row) {
    for (unsigned bit = rows.size(); bit-- > 0;) row ^= (row >> (8 + bit) & 1) != 0 ? rows[bit] : 0;
    return row;
  };
  for (size_t i = 0; i < input.size(); ++i) {
    for (size_t byte = 0; byte < bytes; ++byte) {
      const uint32_t row = reduce(1U << 16 | input[i][byte] << 8 | result[i][byte]);
      if (row > 0xff) rows[std::bit_width(row) - 9] = row;
      if (row != 0 && row <= 0xff) return std::nullopt;
    }
  }
  AffineMap map{.offset = static_cast<uint8_t>(reduce(1U << 16))};
  for (unsigned from = 0; from < 8; ++from) {
    for_each_bit(reduce(0x100U << from) & 0xff,
                 [&](unsigned to) { map.matrix |= uint64_t{1} << (8 * (7 - to) + from); });
  }
  return map;
}

std::optional<uint8_t> fit_truth_table(const std::array<Series, 3>& inputs, Series result,
                                       size_t bytes) {
  unsigned ones = 0;
  unsigned zeros = 0;
  for (size_t i = 0; i < result.size(); ++i) {
    for (size_t at = 0; at < bytes; at += 8) {
      const auto word = [&](Series series) { return load_unaligned<uint64_t>(&series[i][at]); };
      for (unsigned entry = 0; entry < 8; ++entry) {
        uint64_t where = ~uint64_t{0};
        for (unsigned k = 0; k < 3; ++k)
          where &= (entry >> (2 - k) & 1) != 0 ? word(inputs[k]) : ~word(inputs[k]);
        ones |= ((where & word(result)) != 0 ? 1U : 0U) << entry;
        zeros |= ((where & ~word(result)) != 0 ? 1U : 0U) << entry;
      }
      if ((ones & zeros) != 0) return std::nullopt;
    }
  }
  return static_cast<uint8_t>(ones);
}

std::optional<sandbox::VectorBytes> fit_shuffle(Series input, Series result, size_t bytes) {
  constexpr size_t kGroup = 16;
  sandbox::VectorBytes indices{};
  for (size_t to = 0; to < bytes; ++to) {
    const auto comes_from = [&](size_t from) {
      return std::ranges::equal(
          input, result, [&](const auto& in, const auto& out) { return in[from] == out[to]; });
    };
    size_t index = 0;
    while (index < kGroup && !comes_from(to - to % kGroup + index)) ++index;
    if (index == kGroup &&
        std::ranges::any_of(result, [&](const auto& out) { return out[to] != 0; }))
      return std::nullopt;
    indices[to] = static_cast<uint8_t>(index < kGroup ? index : 0x80);
  }
  return indices;
}

std::optional<uint64_t> fit_extract(Series input, Series result, unsigned bits) {
  uint64_t mask = 0;
  unsigned to = 0;
  for (unsigned from = 0; from < bits && column(result, to) != 0; ++from) {
    if (column(input, from) != column(result, to)) continue;
    mask |= uint64_t{1} << from;
    ++to;
  }
  for (; to < bits; ++to) {
    if (column(result, to) != 0) return std::nullopt;
  }
  return mask;
}

std::optional<uint64_t> fit_deposit(Series input, Series result, unsigned bits) {
  uint64_t mask = 0;
  for (unsigned to = 0, from = 0; to < bits; ++to) {
    if (column(result, to) == 0) continue;
    if (column(result, to) != column(input, from++)) return std::nullopt;
    mask |= uint64_t{1} << to;
  }
  return mask;
}

}  // namespace supo::search
