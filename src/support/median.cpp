#include "support/median.hpp"

#include <algorithm>
#include <cmath>

namespace supo {

/// The number of samples below the true median is that of heads in as many tosses of a coin.
Estimate estimate_median(std::vector<double> samples) {
  constexpr double kRiskOnEachSide = 0.025;
  std::ranges::sort(samples);
  const size_t count = samples.size();
  size_t left_out = 0;
  double log_chance = -std::log(2) * static_cast<double>(count);
  for (double risk = std::exp(log_chance);; ++left_out) {
    log_chance +=
        std::log(static_cast<double>(count - left_out) / static_cast<double>(left_out + 1));
    risk += std::exp(log_chance);
    if (risk > kRiskOnEachSide) break;
  }
  return {(samples[(count - 1) / 2] + samples[count / 2]) / 2, samples[left_out],
          samples[count - 1 - left_out]};
}

}  // namespace supo
