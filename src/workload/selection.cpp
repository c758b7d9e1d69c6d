#include "workload/selection.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace supo::workload {
namespace {

constexpr double kUsualNoise = 0.02;
constexpr double kLeastNoise = 0.002;
/// Of a normal distribution, from the median of its absolute values.
constexpr double kDeviationByMedian = 1.4826;
/// Past so many deviations, a pair counts for less (Huber).
constexpr double kOutlier = 1.5;
constexpr unsigned kSweepsToDraw = 4;
constexpr unsigned kSweepsToFit = 100;

double normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.unit()));
  return radius * std::cos(2 * std::numbers::pi * random.unit());
}

double noise_of(std::vector<double> residuals) {
  constexpr size_t kFewest = 8;
  if (residuals.size() < kFewest) return kUsualNoise;
  for (double& residual : residuals) residual = std::abs(residual);
  const auto middle = residuals.begin() + std::ssize(residuals) / 2;
  std::ranges::nth_element(residuals, middle);
  return std::max(kLeastNoise, kDeviationByMedian * *middle);
}

}  // namespace

Selection::Selection(std::vector<double> scales, std::function<bool(size_t, size_t)> conflict,
                     uint64_t seed)
    : scales_(std::move(scales)), conflict_(std::move(conflict)), random_(seed) {}

void Selection::add(const Subset& first, double first_seconds, const Subset& second,
                    double second_seconds) {
  Pair& pair = pairs_.emplace_back();
  pair.gain = std::log(first_seconds / second_seconds);
  for (size_t i = 0; i < scales_.size(); ++i)
    pair.difference.push_back(static_cast<int8_t>((second[i] ? 1 : 0) - (first[i] ? 1 : 0)));
}

void Selection::sweep(std::vector<Gain>& gains, bool is_random) {
  const auto residuals_of = [&](const std::vector<Gain>& fitted) {
    std::vector<double> all;
    for (const Pair& pair : pairs_) {
      double& residual = all.emplace_back(pair.gain);
      for (size_t i = 0; i < fitted.size(); ++i) residual -= pair.difference[i] * fitted[i].mean;
    }
    return all;
  };
  // A draw fits the data no better than the truth does, where the best fit would.
  const double noise = noise_of(residuals_of(drawn_));
  std::vector<double> residuals = residuals_of(gains);
  std::vector<double> weights;
  for (const double residual : residuals)
    weights.push_back(1 / (noise * std::max(noise, std::abs(residual) / kOutlier)));
  for (size_t i = 0; i < gains.size(); ++i) {
    double precision = 1 / (scales_[i] * scales_[i]);
    double sum = 0;
    for (size_t k = 0; k < pairs_.size(); ++k) {
      const int sign = pairs_[k].difference[i];
      precision += weights[k] * sign * sign;
      sum += weights[k] * sign * (residuals[k] + sign * gains[i].mean);
    }
    const double error = 1 / std::sqrt(precision);
    const double mean = sum / precision + (is_random ? error * normal(random_) : 0);
    for (size_t k = 0; k < pairs_.size(); ++k)
      residuals[k] -= pairs_[k].difference[i] * (mean - gains[i].mean);
    gains[i] = {mean, error};
  }
}

Subset Selection::with_gains(const std::vector<double>& gains) const {
  std::vector<size_t> order(gains.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return gains[i]; });
  Subset subset(gains.size());
  for (const size_t i : order)
    subset[i] = gains[i] > 0 && std::ranges::none_of(order, [&](size_t other) {
                  return subset[other] && conflict_(i, other);
                });
  return subset;
}

Subset Selection::draw() {
  for (unsigned i = 0; i < kSweepsToDraw; ++i) sweep(drawn_, true);
  std::vector<double> means;
  std::ranges::transform(drawn_, std::back_inserter(means), &Gain::mean);
  return with_gains(means);
}

std::vector<Selection::Gain> Selection::gains() {
  std::vector<Gain> fitted = drawn_;
  for (unsigned i = 0; i < kSweepsToFit; ++i) sweep(fitted, false);
  return fitted;
}

Subset Selection::best(double errors) {
  std::vector<double> margins;
  for (const Gain& gain : gains()) margins.push_back(gain.mean - errors * gain.error);
  return with_gains(margins);
}

}  // namespace supo::workload
