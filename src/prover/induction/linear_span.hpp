#pragma once

#include <map>
#include <optional>

#include "prover/induction/samples.hpp"
#include "support/bits.hpp"

namespace supo::proof {

/// The linear combinations of some columns of numbers, modulo 2 to the `bits`.
class LinearSpan {
 public:
  explicit LinearSpan(unsigned bits) : bits_(bits) {}

  void add(const Values& column);
  /// A coefficient for each column, in the order in which they were added, if there are any that
  /// give `wanted`. A column that earlier ones give already gets none.
  [[nodiscard]] std::optional<Values> solve(const Values& wanted) const;

 private:
  struct Combination {
    Values values;
    Values coefficients;
  };

  /// Gives the first row that no pivot clears, or the number of rows.
  size_t reduce(Combination& combination) const;
  void insert(Combination combination);

  unsigned bits_;
  size_t columns_ = 0;
  std::map<size_t, Combination> pivots_;  ///< By their first row that is not zero.
};

}  // namespace supo::proof
