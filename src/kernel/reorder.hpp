// A chain over the order of the instructions in a kernel's innermost loops, scored by the clock.
#pragma once

#include <functional>

#include "tensor/spec.hpp"
#include "x86/program.hpp"

namespace supo::kernel {

/// The program itself, unless an order is found that is clearly faster. Each step waits for
/// `goes_on`.
x86::Program reorder(const tensor::Spec& spec, const x86::Program& program, int64_t length,
                     uint64_t seed, const std::function<bool()>& goes_on);

}  // namespace supo::kernel
