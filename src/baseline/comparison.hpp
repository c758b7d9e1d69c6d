#pragma once

#include "baseline/compilers.hpp"

namespace supo::baseline {

/// A compiler's code, against the result.
struct Baseline {
  std::string name;
  search::Candidate code;  ///< Its timing has the result for its reference.
  bool is_valid = true;    ///< It passes the testcases under the contract, and was not refuted.
  double speedup = 1;      ///< Of the result over it. Exactly 1 within the noise.
};

/// How a result compares with what the compilers make of its source.
struct Comparison {
  Baseline best;                      ///< Of those that are valid, the target among them.
  std::optional<Baseline> plain;      ///< The better compiler's -O3.
  std::optional<Baseline> fast_math;  ///< Likewise with -ffast-math, valid or not.
  std::optional<double> nanoseconds;  ///< The result's, in the same measurement.
  std::vector<std::string> compilers;
  size_t programs = 0;            ///< How many different ones they gave, with the target.
  search::Provenance provenance;  ///< The result's, now that it may turn out to be a compiler's.

  /// Whether the result is measurably slower than code that the user could have had. Only a proof
  /// would show that of -ffast-math.
  [[nodiscard]] bool is_beaten(cost::Objective objective) const {
    constexpr double kClearlySlower = 0.97;
    return objective != cost::Objective::size && best.code.cost.timing &&
           best.speedup < kClearlySlower && best.name.find(kFastMathFlags) == std::string::npos;
  }
};

/// `result` may be the target. Throws Unsupported if the function has no testcases.
Comparison compare(const Compilers& compilers, search::Verifier& verifier,
                   const search::Candidate& result, const std::atomic<bool>* cancel);

}  // namespace supo::baseline
