#pragma once

#include "contract/contract.hpp"
#include "x86/program.hpp"

namespace supo::dag {

/// What is live around each instruction of a region's code.
struct Liveness {
  /// `at_return` is what counts at a `ret`.
  Liveness(const x86::Program& program, const contract::Contract& contract,
           x86::RegisterSet at_return);

  std::vector<x86::RegisterSet> before;
  std::vector<x86::RegisterSet> after;
  std::vector<x86::RegisterSet> leaving;  ///< Where the instruction leaves the region, if it does.
};

x86::RegisterSet outputs_of(const contract::Contract& contract);

/// Whether it may return, trap or jump out of the program.
inline bool is_exit(const x86::Instruction& instruction) {
  return instruction.form().flow != x86::Flow::next && !instruction.jumps_within();
}

}  // namespace supo::dag
