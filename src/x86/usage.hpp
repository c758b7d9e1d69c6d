#pragma once

#include "x86/registers.hpp"

namespace supo::x86 {

struct RawInstruction;

/// The registers and flags that any instruction touches, modelled or not, going by Zydis's tables.
/// In doubt, a register is read and is not killed.
struct Usage {
  RegisterSet reads;
  RegisterSet writes;  ///< What it may change.
  RegisterSet kills;   ///< What it always replaces.

  auto operator<=>(const Usage&) const = default;
};

Usage usage_of(const RawInstruction& raw);

}  // namespace supo::x86
