// What the hot code does on real data. The running program is stopped at random, and the emulator
// goes on from there for a while, with the process's own registers and memory.
#pragma once

#include <map>

#include "passes/target.hpp"
#include "sandbox/testcase.hpp"
#include "workload/command.hpp"

namespace supo::workload {

/// Of one instruction, over all that was emulated.
struct Counts {
  uint64_t runs = 0;
  uint64_t taken = 0;
  uint64_t mispredicted = 0;  ///< By the best of a few simple predictors.
  uint64_t far_loads = 0;     ///< From a cache line that was not used lately, nor follows one.
  uint64_t lowest_load = UINT64_MAX;
  uint64_t highest_load = 0;

  [[nodiscard]] double misprediction() const {
    return static_cast<double>(mispredicted) / static_cast<double>(std::max<uint64_t>(runs, 1));
  }
  /// Whether its loads are likely to miss the caches of the core.
  [[nodiscard]] bool waits_for_memory() const {
    constexpr uint64_t kCacheBytes = 1 << 20;
    return 2 * far_loads > runs && highest_load - lowest_load > kCacheBytes;
  }
};

/// The registers on coming back to the head of a loop, once for each sample.
struct Arrivals {
  unsigned count = 0;
  sandbox::Registers first;
  x86::RegisterSet varying;
};

struct Observation {
  binary::Profile profile;  ///< From the stops themselves.
  std::map<binary::Place, Counts> counts;
  std::map<binary::Place, Arrivals> arrivals;

  [[nodiscard]] Counts at(binary::Place place) const {
    const auto found = counts.find(place);
    return found == counts.end() ? Counts() : found->second;
  }
  /// The small numbers and the vectors that have been the same at each arrival within `code`.
  [[nodiscard]] std::vector<passes::UsualValue> usual_values(const binary::Extent& code) const;
};

/// Runs the command at least once, and then until about `time` has gone. Throws Error.
Observation observe(const Command& command, const binary::File& file, Seconds time,
                    const std::atomic<bool>* cancel);

}  // namespace supo::workload
