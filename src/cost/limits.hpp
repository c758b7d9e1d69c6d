#pragma once

#include <optional>
#include <span>

#include "sandbox/testcase.hpp"
#include "x86/cpu.hpp"

namespace supo::cost {

/// The fewest cycles between independent calls that a program's data and arithmetic allow, if
/// nothing else cost anything. It bounds this algorithm, not the function: another may need less.
struct Limits {
  uint64_t loaded_bytes = 0;  ///< Each counts once. The stack and constants do not count.
  uint64_t stored_bytes = 0;
  /// On single numbers. If there is any floating point, integer operations do not count.
  uint64_t operations = 0;
  bool is_floating = false;

  float load_cycles = 0;
  float store_cycles = 0;
  float arithmetic_cycles = 0;  ///< In full vectors of the best width, with every product fused.

  [[nodiscard]] float cycles() const;
};

/// For a straight-line `program`. It is taken to need no more than `reference` does, which computes
/// the same and may loop. Nothing if it jumps, or if it neither accesses memory nor calculates.
std::optional<Limits> find_limits(const x86::Program& program, const x86::Program& reference,
                                  std::span<const sandbox::Testcase> testcases,
                                  const x86::Cpu& cpu);

}  // namespace supo::cost
