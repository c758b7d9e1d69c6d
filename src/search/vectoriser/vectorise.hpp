#pragma once

#include <vector>

#include "search/options.hpp"

namespace supo::search {

/// Vector programs for a target whose results are sums of products, if its contract lets them be
/// reassociated; otherwise none. They are generated from its normal form, and are not yet proved.
std::vector<x86::Program> vectorise(const x86::Program& target, const contract::Contract& contract,
                                    const x86::Cpu& cpu);

}  // namespace supo::search
