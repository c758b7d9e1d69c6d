// Invariants that a model or a person suggests, as C conditions on the registers at the heads of
// the loops. A prime marks the rewrite's:
//
//   rdx' == rcx * rcx
//   eax == sum(ymm1'.d) + ymm2'.d[0]        lanes are b, w, d or q
//   rdi - old(rdi) <= 4 * old(rsi)          `old` is the value at the entry
//
// All is unsigned, and is compared at the width of the first register.
#pragma once

#include "prover/induction/tracked.hpp"

namespace supo::proof {

/// As a term of the node. Throws Unsupported if it is malformed.
Term read_hint(std::string_view hint, const Evidence& evidence);

}  // namespace supo::proof
