// The regions in which a conditional move could replace a branch.
#pragma once

#include "contract/outline.hpp"
#include "contract/place.hpp"

namespace supo::workload {

/// From the comparison before the branch, through both arms, up to where they meet. Nothing if they
/// are long, or do not meet.
std::optional<contract::Place> place_of_arms(const binary::Function& function,
                                             contract::Stretch steps, size_t branch);

}  // namespace supo::workload
