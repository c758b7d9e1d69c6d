// Guesses the specification of a C function. It runs the code on symbols at one length, and looks
// for the loops in the expressions that come out:
//
//   x[0] = E(x0) / (0 + E(x0) + ... + E(x36))
//   ...                                            becomes   x[i] = exp(x[i]) / sum(exp(x))
//   x[36] = E(x36) / (0 + E(x0) + ... + E(x36))
//
// None of this is trusted: the code is then proved to compute the specification.
#pragma once

#include "binary/prototype.hpp"
#include "tensor/spec.hpp"
#include "x86/program.hpp"

namespace supo::kernel {

/// Throws Unsupported.
tensor::Spec lift(const binary::Prototype& prototype, const x86::MachineCode& code);

}  // namespace supo::kernel
