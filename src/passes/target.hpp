#pragma once

#include <functional>

#include "contract/contract.hpp"
#include "x86/program.hpp"

namespace supo::passes {

/// A window has no frame, so a pass may keep this many live registers in vectors for a while.
inline constexpr unsigned kMostBorrowed = 3;

/// What a register has held each time that a workload came to a loop.
struct UsualValue {
  x86::Register reg;
  Bytes bytes;
};

/// What a pass starts from. What it makes is only a guess, which testcases and the prover judge.
struct Target {
  const x86::Program& program;
  const contract::Contract& contract;
  const x86::Cpu& cpu;
  std::function<bool(x86::Mnemonic)> allows;
  /// A loop that is vectorised takes these to hold, and tests that they do.
  std::vector<UsualValue> usual;

  /// The sizes of vector that integer code can use, in bits, the widest first.
  [[nodiscard]] std::vector<unsigned> vector_sizes() const {
    using enum x86::Feature;
    if (cpu.features.contains({avx512bw, avx512vl})) return {512, 256, 128};
    if (cpu.features.contains({avx2})) return {256, 128};
    return {128};
  }
};

/// Whether the prototype sets its arrays apart: all pointers but one are `restrict`.
inline bool has_separate_arrays(const contract::Contract& contract) {
  unsigned plain = 0;
  for (const contract::Parameter& parameter : contract.parameters)
    plain += parameter.is_pointer && !parameter.is_restrict ? 1 : 0;
  return !contract.parameters.empty() && plain <= 1;
}

using Programs = std::vector<x86::Program>;

}  // namespace supo::passes
