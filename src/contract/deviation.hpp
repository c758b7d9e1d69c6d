#pragma once

#include <optional>
#include <string>
#include <vector>

#include "contract/numerics.hpp"

namespace supo::contract {

/// Lines such as "at most 3 ULP ... on 1000 inputs" and "worst at x = 0.5"; none if it is unset.
std::vector<std::string> describe(const std::optional<Deviation>& deviation);

}  // namespace supo::contract
