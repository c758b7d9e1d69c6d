#pragma once

#include "passes/counted_loop.hpp"

namespace supo::passes {

/// The conditions under which a store of these rounds may change what they load or store elsewhere.
std::vector<dag::Value> overlap_tests(const contract::Contract& contract, dag::Analysis& analysis,
                                      CountedLoop& loop, const Rounds& rounds);

}  // namespace supo::passes
