#include "cost/timer.hpp"

#include <cstring>

#include "cost/timing/race.hpp"
#include "support/process.hpp"

namespace supo::cost {
namespace {

constexpr Seconds kTimeLimit{10};

bool runs_on_host(const x86::Program& program) {
  return x86::host_cpu().features.contains(x86::required_features(program.code));
}

/// Empty if the child fails.
std::vector<Measurement> race_isolated(std::span<const x86::Program> programs,
                                       const contract::Contract& contract,
                                       std::span<const sandbox::Testcase> testcases) {
  const auto job = [&] {
    const std::vector<Measurement> results = timing::race(programs, contract, testcases);
    return std::string(reinterpret_cast<const char*>(results.data()),
                       results.size() * sizeof(Measurement));
  };
  const ProcessResult child = run_isolated(job, {.time = kTimeLimit});
  std::vector<Measurement> results(programs.size() - 1);
  if (!child.succeeded() || child.output.size() != results.size() * sizeof(Measurement)) return {};
  std::memcpy(results.data(), child.output.data(), child.output.size());
  return results;
}

}  // namespace

Comparison Measurement::of(Objective objective) const {
  if (objective == Objective::latency) return latency;
  if (objective == Objective::throughput) return throughput;
  Comparison mean{(latency.target_nanoseconds + throughput.target_nanoseconds) / 2,
                  (latency.rewrite_nanoseconds + throughput.rewrite_nanoseconds) / 2};
  if (mean.rewrite_nanoseconds == 0) return mean;
  mean.speedup = mean.target_nanoseconds / mean.rewrite_nanoseconds;
  mean.noise = (latency.noise * latency.rewrite_nanoseconds +
                throughput.noise * throughput.rewrite_nanoseconds) /
               (2 * mean.rewrite_nanoseconds);
  for (size_t i = 0; i < kPlacements; ++i) {
    mean.target_spread[i] = (latency.target_spread[i] + throughput.target_spread[i]) / 2;
    mean.rewrite_spread[i] = (latency.rewrite_spread[i] + throughput.rewrite_spread[i]) / 2;
  }
  return mean;
}

std::vector<std::optional<Measurement>> measure(const x86::Program& target,
                                                std::span<const x86::Program> rewrites,
                                                const contract::Contract& contract,
                                                std::span<const sandbox::Testcase> testcases) {
  std::vector<std::optional<Measurement>> measurements(rewrites.size());
  std::vector<x86::Program> programs{target};
  std::vector<size_t> positions;
  for (size_t i = 0; i < rewrites.size(); ++i) {
    if (!runs_on_host(rewrites[i])) continue;
    programs.push_back(rewrites[i]);
    positions.push_back(i);
  }
  if (!runs_on_host(target) || positions.empty()) return measurements;

  const std::vector<Measurement> results = race_isolated(programs, contract, testcases);
  for (size_t i = 0; i < positions.size(); ++i) {
    if (!results.empty()) {
      measurements[positions[i]] = results[i];
    } else if (positions.size() > 1) {  // One bad rewrite must not spoil the others.
      const std::vector<Measurement> alone =
          race_isolated(std::array{target, programs[i + 1]}, contract, testcases);
      if (!alone.empty()) measurements[positions[i]] = alone[0];
    }
  }
  return measurements;
}

}  // namespace supo::cost
