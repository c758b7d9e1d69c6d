#pragma once

#include "kernel/plan.hpp"
#include "x86/program.hpp"

namespace supo::kernel {

/// The widest vectors that kernels use on this processor. Throws Unsupported without AVX2 and FMA.
unsigned widest_vectors(const x86::Cpu& cpu);

/// Throws Unsupported.
x86::Program generate(const Plan& plan, const x86::Cpu& cpu);

}  // namespace supo::kernel
