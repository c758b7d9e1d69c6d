#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "contract/contract.hpp"
#include "cost/model.hpp"
#include "sandbox/testcase.hpp"
#include "support/process.hpp"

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
  bool is_loop = false;   ///< An exit repeats, and a call is a whole run of that loop.
  /// All its results go to memory. The next call's addresses seldom wait for those.
  bool only_stores = false;

  /// For speed, the mean of the two, unless one of them is clearly slower; for code that only
  /// stores, the throughput.
  [[nodiscard]] Comparison of(Objective objective) const;
};

struct TimingLimits {
  Seconds time{4};  ///< For everything.
  const std::atomic<bool>* cancel = nullptr;
  Seconds usual_time{0.5};  ///< It stops after this, once it has the least number of samples.
};

bool can_run_natively(const x86::Program& program);

/// Times functions or windows natively and interleaved, in a child process. Without testcases, it
/// uses sandbox::generate_timing_inputs(). One entry for each rewrite: empty if it or the target
/// cannot run on this host, faults or does not end, or if the limits stopped the timing.
/// `jumps` are how many each rewrite takes on a call, to get to where it lies and back.
std::vector<std::optional<Measurement>> measure(const x86::Program& target,
                                                std::span<const x86::Program> rewrites,
                                                const contract::Contract& contract,
                                                std::span<const sandbox::Testcase> testcases = {},
                                                const TimingLimits& limits = {},
                                                std::span<const unsigned> jumps = {});

}  // namespace supo::cost
