#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "contract/contract.hpp"
#include "cost/model.hpp"
#include "sandbox/testcase.hpp"

namespace supo::cost {

/// At how many addresses each program is timed.
inline constexpr size_t kPlacements = 16;

/// A rewrite's time against the target's, on this machine.
struct Comparison {
  double target_nanoseconds = 0;  ///< For one call.
  double rewrite_nanoseconds = 0;
  double speedup = 1;
  double noise = 0;  ///< The true speed-up is very likely within `speedup` times 1 +- noise.
  std::array<double, kPlacements> target_spread{};  ///< The median time at each placement.
  std::array<double, kPlacements> rewrite_spread{};

  [[nodiscard]] bool is_faster() const { return speedup * (1 - noise) > 1; }
  [[nodiscard]] bool is_slower() const { return speedup * (1 + noise) < 1; }
};

struct Measurement {
  Comparison latency;     ///< Each call waits for the one before.
  Comparison throughput;  ///< Calls are independent.

  [[nodiscard]] Comparison of(Objective objective) const;
};

/// Times the programs on the testcases, interleaved, in a child process. One entry for each
/// rewrite: empty if it or the target cannot be run on this host.
std::vector<std::optional<Measurement>> measure(const x86::Program& target,
                                                std::span<const x86::Program> rewrites,
                                                const contract::Contract& contract,
                                                std::span<const sandbox::Testcase> testcases);

}  // namespace supo::cost
