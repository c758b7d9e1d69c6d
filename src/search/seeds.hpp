#pragma once

#include "search/verifier.hpp"

namespace supo::search {

/// Runs each pass that makes whole programs from the target, in a process of its own. None of them
/// has been tested. Passes that are still running when `cancel` turns true give nothing.
std::vector<Proposal> run_passes(const region::Region& region, const Options& options,
                                 const std::atomic<bool>* cancel = nullptr);

}  // namespace supo::search
