#pragma once

#include "contract/contract.hpp"
#include "mir/function.hpp"

namespace supo::mir {

/// A modelled program, with a virtual register for each web of definitions and uses. If all that it
/// does with the stack is to save registers, that is left out, and lowering makes a new frame.
/// Otherwise rsp is one of its inputs, and it keeps its own frame.
Function lift(const x86::Program& program, const contract::Contract& contract,
              x86::Features features);

// The two steps of lift(), for code that is to be added between them.

struct Allocated {
  Function function;              ///< Each physical register is the one that input() gives.
  std::vector<BlockId> block_of;  ///< By instruction.
};
Allocated lift_as_allocated(const x86::Program& program, const contract::Contract& contract,
                            x86::Features features);
Function with_webs(Function function);

}  // namespace supo::mir
