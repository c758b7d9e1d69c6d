#pragma once

#include <array>

#include "dag/cones.hpp"

namespace supo::dag {

/// Of whole numbers, with both ends.
struct Interval {
  Int128 low = 0;
  Int128 high = 0;

  [[nodiscard]] Int128 span() const { return high - low; }
  [[nodiscard]] bool fits_unsigned(unsigned bits) const { return low >= 0 && high >> bits == 0; }
  [[nodiscard]] bool fits_signed(unsigned bits) const {
    return low >= -(Int128{1} << (bits - 1)) && high < Int128{1} << (bits - 1);
  }
};

/// What a value can be, read in either way.
struct Range {
  Interval as_unsigned;
  Interval as_signed;
  uint64_t ones = 0;  ///< The bits that may be set.

  [[nodiscard]] bool is_signed() const { return as_signed.span() < as_unsigned.span(); }
  /// The tighter of the two.
  [[nodiscard]] const Interval& interval() const { return is_signed() ? as_signed : as_unsigned; }
};

/// Numbers for the leaves of a cone, and what its root then is.
struct Sample {
  std::array<uint64_t, 3> leaves{};
  uint64_t root = 0;
};

/// Interval analysis, with known zeros. Intervals cannot see that `x < 0 ? -x : x` is never
/// negative, so the range of such a choice is read off samples.
class Ranges {
 public:
  explicit Ranges(Graph& graph, Cones& cones) : graph_(graph), cones_(cones) {}

  const Range& of(Value value);

  /// Within the leaves' ranges. Many are at their ends, or beside the cone's constants.
  const std::vector<Sample>& samples(const Cone& cone);
  /// The same for cones that have the same samples.
  uint64_t key(const Cone& cone);

 private:
  Range compute(Value value);
  Range of_operation(Value value);
  Range narrowed_by_samples(Value value, Range range);

  Graph& graph_;
  Cones& cones_;
  std::unordered_map<Value, Range> ranges_;
  std::unordered_map<uint64_t, std::vector<Sample>> samples_;
};

/// Those of the cone, sign-extended, each with its two neighbours.
std::vector<uint64_t> constants_near(const Cone& cone);

}  // namespace supo::dag
