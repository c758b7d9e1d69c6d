#pragma once

#include <algorithm>
#include <span>

#include "driver/cluster/message.hpp"

namespace supo::driver::cluster {

/// What a search of this length allows its last proofs.
inline Seconds time_for_last_proofs(Seconds time) {
  return std::clamp(time / 10, Seconds(1), Seconds(60));
}

/// Gives the programs that came too late for the search a gate of their own. Those that it proves,
/// and that beat the best finalist, go first among the finalists.
void admit_latecomers(search::Result& found, std::span<const search::Seed> programs,
                      const Task& task, const std::atomic<bool>* cancel);

}  // namespace supo::driver::cluster
