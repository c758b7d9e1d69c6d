#pragma once

#include <vector>

#include "search/options.hpp"

namespace supo::search {

/// Vector programs for a target whose results are sums of products, if its contract lets them be
/// reassociated; otherwise none. They are made from its normal form, and are yet to be proved.
std::vector<Seed> vectorise(const x86::Program& target, const contract::Contract& contract,
                            const x86::Cpu& cpu);

}  // namespace supo::search
