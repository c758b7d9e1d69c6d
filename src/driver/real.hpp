#pragma once

#include "kernel/commands.hpp"

namespace supo::driver {

/// A C function as a target under --fp real. Throws Error.
kernel::CTarget compile_for_lifting(Target target, const x86::Cpu& cpu);

}  // namespace supo::driver
