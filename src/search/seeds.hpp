#pragma once

#include "search/verifier.hpp"

namespace supo::search {

/// Runs each pass that makes whole programs from the target, in a process of its own. They may
/// start from one of the compilers' `builds` too. None of the results has been tested. Passes that
/// are still running when `cancel` turns true give nothing.
std::vector<Proposal> run_passes(const region::Region& region, const Options& options,
                                 std::span<const Proposal> builds = {},
                                 const std::atomic<bool>* cancel = nullptr);

}  // namespace supo::search
