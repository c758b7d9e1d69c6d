// What stands between a caller and the proved kernel. This is trusted.
//
// A function from C gets a guard, since its callers have promised nothing: if the length is out of
// the proof's range, or an array that is written overlaps another, the target's own code runs. A
// specification with rows gets a loop, which runs the kernel on each.
#pragma once

#include <optional>

#include "tensor/spec.hpp"
#include "x86/program.hpp"

namespace supo::kernel {

/// The whole function. That is the kernel itself, if there are no rows and no `target`.
x86::Program wrap(const tensor::Spec& spec, const x86::MachineCode& kernel,
                  const std::optional<x86::MachineCode>& target);

/// What the loop over rows adds to the kernel's stack.
int64_t wrapper_stack_bytes(const tensor::Spec& spec);

}  // namespace supo::kernel
