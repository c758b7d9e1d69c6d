#pragma once

#include <span>
#include <string>
#include <vector>

#include "sandbox/ending.hpp"
#include "supo/supo.hpp"
#include "x86/cpu.hpp"

namespace supo::driver {

/// A register, a flag or some memory, and what it holds.
struct Value {
  std::string name;
  std::string text;
};

struct Run {
  struct Step {
    uint32_t offset = 0;
    std::string instruction;
    std::vector<Value> changes;
  };

  std::string function;
  sandbox::Ending ending = sandbox::Ending::returned;
  std::string last_instruction;
  std::vector<Value> outputs;  ///< If it returned.
  std::vector<Value> memory;   ///< What was written, the function's own stack aside.
  std::vector<Step> trace;     ///< If it was asked for.
};

/// Calls the function in the emulator. C source is compiled for `cpu`. Throws Error.
Run run_function(const Target& target, std::span<const std::string> arguments, bool trace,
                 const x86::Cpu& cpu = x86::host_cpu());

}  // namespace supo::driver
