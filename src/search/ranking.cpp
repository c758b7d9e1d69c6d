#include "search/ranking.hpp"

#include <algorithm>

namespace supo::search {
namespace {

/// A smaller gain may come just from where the timer has put the code.
constexpr double kLeastMeasuredSpeedup = 1.02;

}  // namespace

bool is_shorter(const PerformanceCost& a, const PerformanceCost& b) {
  return std::pair(a.instructions, a.bytes) < std::pair(b.instructions, b.bytes);
}

bool dominates(const PerformanceCost& a, const PerformanceCost& b) {
  const auto all = [](const PerformanceCost& cost) {
    return std::array{static_cast<float>(cost.instructions), cost.cycles.latency,
                      cost.cycles.throughput};
  };
  return all(a) != all(b) && std::ranges::equal(all(a), all(b), std::less_equal());
}

double Ranking::speedup(const PerformanceCost& cost) const {
  if (const auto& timing = cost.timing) {
    return timing->is_faster() || timing->is_slower() ? timing->speedup : 1;
  }
  // The estimates leave out the call, so code that does nothing would be infinitely fast.
  constexpr float kLeastCycles = 0.25;
  return std::max(reference.cycles.of(objective), kLeastCycles) /
         std::max(cost.cycles.of(objective), kLeastCycles);
}

bool Ranking::is_better(const PerformanceCost& a, const PerformanceCost& b) const {
  const auto speed = [&](const PerformanceCost& cost) {
    return std::pair(cost.timing && speedup(cost) > 1, speedup(cost));
  };
  if (objective == cost::Objective::size || speed(a) == speed(b)) return is_shorter(a, b);
  return speed(a) > speed(b);
}

bool Ranking::is_gain(const PerformanceCost& cost) const {
  if (objective == cost::Objective::size) return is_better(cost, reference);
  if (cost.timing) return speedup(cost) >= kLeastMeasuredSpeedup;
  return is_better(cost, reference) && speedup(cost) >= least_speedup;
}

double Ranking::saving(const PerformanceCost& cost, double share) const {
  if (objective != cost::Objective::size) return share * (1 - 1 / speedup(cost));
  return static_cast<double>(reference.instructions) - cost.instructions;
}

void Ranking::sort(std::vector<Candidate>& candidates) const {
  std::ranges::stable_sort(candidates, [&](const Candidate& a, const Candidate& b) {
    return is_better(a.cost, b.cost);
  });
  if (candidates.empty() || objective == cost::Objective::size) return;
  const std::optional<cost::Comparison> fastest = candidates[0].cost.timing;
  const auto ties_end = std::ranges::find_if_not(candidates, [&](const Candidate& it) {
    const auto& timing = it.cost.timing;
    return fastest && timing && is_gain(it.cost) &&
           timing->speedup * (1 + std::min(timing->noise, kLeastMeasuredSpeedup - 1)) >=
               fastest->speedup;
  });
  std::ranges::stable_sort(candidates.begin(), ties_end, {}, [](const Candidate& it) {
    return std::pair(x86::required_features(it.program.code).names().size(), it.cost.instructions);
  });
}

}  // namespace supo::search
