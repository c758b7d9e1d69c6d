// Inputs that satisfy a contract's preconditions, from the solver where drawing finds none.
#pragma once

#include <optional>
#include <string>

#include "prover/prove.hpp"
#include "sandbox/generate.hpp"

namespace supo::proof {

/// A sentence, if it can be shown that no input satisfies the preconditions. Safe to call from any
/// thread, as is the next; the solver runs in a child process.
std::optional<std::string> find_unsatisfiable(const contract::Contract& contract,
                                              const Limits& limits = {});

/// sandbox::generate_testcases(), also for preconditions that only the solver can satisfy.
sandbox::Generated generate_admitted(const x86::Program& target, const contract::Contract& contract,
                                     size_t count, uint64_t seed,
                                     const std::atomic<bool>* cancel = nullptr);

}  // namespace supo::proof
