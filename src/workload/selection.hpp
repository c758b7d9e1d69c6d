// Finds which rewrites help, from runs of the whole program. One rewrite's gain is often far below
// the noise of a run, so each run has many, and the logarithm of its time is fitted as
//
//     noise - (the sum of the gains of the rewrites that it has).
//
// Runs come in pairs, whose difference has no drift. The rewrites of each run are those that gain
// under one draw from the posterior (Thompson sampling), so the runs go to what is still in doubt.
#pragma once

#include <functional>
#include <vector>

#include "support/random.hpp"

namespace supo::workload {

using Subset = std::vector<bool>;

class Selection {
 public:
  /// `scales` say how large each gain may well be, as a share of the time.
  Selection(std::vector<double> scales, std::function<bool(size_t, size_t)> conflict,
            uint64_t seed);

  Subset draw();
  void add(const Subset& first, double first_seconds, const Subset& second, double second_seconds);

  struct Gain {
    double mean = 0;
    double error = 0;  ///< One standard deviation.
  };
  std::vector<Gain> gains();
  /// Those whose gains exceed so many errors, and which do not conflict.
  Subset best(double errors);

 private:
  struct Pair {
    std::vector<int8_t>
        difference;  ///< 1 if only the second run has the rewrite, and -1 for the first.
    double gain = 0;
  };

  /// One round of Gibbs sampling, or without `is_random` of coordinate descent.
  void sweep(std::vector<Gain>& gains, bool is_random);
  [[nodiscard]] Subset with_gains(const std::vector<double>& gains) const;

  std::vector<double> scales_;
  std::function<bool(size_t, size_t)> conflict_;
  Random random_;
  std::vector<Pair> pairs_;
  std::vector<Gain> drawn_{scales_.size()};
};

}  // namespace supo::workload
