#pragma once

#include <span>

#include "x86/instruction.hpp"

namespace supo::semantics {

/// What a modelled instruction does to registers, flags and memory, as read from its IR.
struct Effects {
  x86::RegisterSet reads;
  x86::RegisterSet writes;  ///< What it may change.
  x86::RegisterSet kills;   ///< What it always replaces.
  uint8_t undefines = 0;    ///< One bit for each Flag that it may leave undefined.
  bool loads = false;
  bool stores = false;
  bool may_fault = false;  ///< By division or alignment.

  bool operator==(const Effects&) const = default;
};

/// Exact, by lifting the instruction.
Effects effects(const x86::Instruction& instruction);

/// What any of the instructions may change.
x86::RegisterSet written_by(std::span<const x86::Instruction> code);

/// From a table by form, in a few nanoseconds. It can miss what an unusual immediate does, so it
/// serves the search and the cost model, never a proof.
Effects quick_effects(const x86::Instruction& instruction);

}  // namespace supo::semantics
