#pragma once

#include <vector>

namespace supo {

/// Fewer cannot give a 95% confidence interval.
inline constexpr unsigned kFewestSamples = 6;

/// A median, and an interval that holds the true one with at least 95% confidence.
struct Estimate {
  double median = 1;
  double low = 1;
  double high = 1;
};

/// It assumes nothing about how the samples are distributed. There must be at least kFewestSamples.
Estimate estimate_median(std::vector<double> samples);

}  // namespace supo
