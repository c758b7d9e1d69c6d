#pragma once

#include "proof/prove.hpp"
#include "proof/symbolic/run.hpp"

namespace supo::proof::tolerance {

/// What prove() does inside its child process: prove_here(), with tests in its place for the floats
/// under `ulp:N`, and with the deviation if they need not be exact. Throws Unsupported.
Result decide(const x86::Program& target, const x86::Program& rewrite,
              const contract::Contract& contract, const Limits& limits);

/// The condition under which the prover must compare the bytes of a store. Under `ulp:N` they are
/// left to the tests unless they are declared as integers, and no other store overlaps them.
Term must_be_exact(Inputs& inputs, const Run& target, const Run& rewrite, const Extent& store);

}  // namespace supo::proof::tolerance
