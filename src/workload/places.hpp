// Regions that follow a function's control flow, wherever its pieces lie.
#pragma once

#include "contract/outline.hpp"
#include "contract/place.hpp"

namespace supo::workload {

/// From the comparison before the branch, through both arms, up to where they meet. Nothing if they
/// are long, or do not meet.
std::optional<contract::Place> place_of_arms(const binary::Function& function,
                                             contract::Stretch steps, size_t branch);

struct InnerLoop {
  contract::Place alone;  ///< From its head.
  /// With the branches after it, up to where they meet, as for the rest of an unrolled loop.
  std::optional<contract::Place> with_tail;
};

/// The loops that hold no other.
std::vector<InnerLoop> inner_loops(const binary::Function& function, contract::Stretch steps);

}  // namespace supo::workload
