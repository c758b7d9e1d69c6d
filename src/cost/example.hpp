#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "contract/contract.hpp"
#include "cost/tolerance.hpp"
#include "sandbox/engine.hpp"

namespace supo::cost {

/// A testcase that is ready to run, and what the target does on it.
struct Example {
  /// Adjacent bytes, outside the private stack, that may be written, and what they must end as.
  struct Stored {
    uint64_t address = 0;
    size_t offset = 0;  ///< In the input's memory.
    Bytes bytes;
    std::vector<Tolerance> floats;  ///< Those among the bytes that need not be exact.
  };

  /// Its memory allows what a rewrite may access, and no more.
  sandbox::Input input;
  sandbox::Outcome expected;
  std::vector<Stored> stored;
  x86::RegisterSet passed = x86::abi::kArguments;  ///< What must be right, if it ends with a jump.
  /// By the index of a vector register that is an output, the floats in it that need not be exact.
  std::vector<std::vector<Tolerance>> floats;

  [[nodiscard]] bool has_floats() const {
    return !floats.empty() ||
           !std::ranges::all_of(stored, [](const Stored& run) { return run.floats.empty(); });
  }
  [[nodiscard]] std::span<const Tolerance> floats_in(x86::Register reg) const {
    if (reg.index >= floats.size() || reg.file != x86::RegisterFile::vector) return {};
    return floats[reg.index];
  }
};

/// Appends the signed error of each finite float, in units in the last place of the target's. False
/// if one is not finite. The example's memory must be as the run left it.
bool add_float_errors(const Example& example, const sandbox::Outcome& outcome,
                      std::vector<double>& errors);

/// Empty if the target does not end deliberately.
std::optional<Example> make_example(const x86::Program& target, const contract::Contract& contract,
                                    const sandbox::Testcase& testcase);

}  // namespace supo::cost
