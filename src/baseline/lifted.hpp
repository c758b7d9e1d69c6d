#pragma once

#include "search/verifier.hpp"

namespace supo::baseline {

/// What each installed compiler makes of the region, once that is lifted to C. None of it has been
/// tested. Empty if it cannot be lifted.
std::vector<search::Proposal> compile_lifted(const region::Region& region, const x86::Cpu& cpu,
                                             const std::atomic<bool>* cancel);

}  // namespace supo::baseline
