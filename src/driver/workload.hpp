// `search --workload`: profile, observe, propose, and keep what the program gains by.
#pragma once

#include "driver/search.hpp"
#include "workload/judge.hpp"

namespace supo::driver {

struct HotSpot {
  binary::Function function;
  double share = 0;                ///< Of the program's samples.
  std::vector<std::string> tried;  ///< Such as "12 branches".
  std::vector<std::string> obstacles;
  std::vector<workload::Candidate> candidates;
  Paths records;  ///< Of those that are kept.

  /// The share of the program's time that those which are kept save, as the runs estimate it.
  [[nodiscard]] double gain() const;
};

struct WorkloadResult {
  std::vector<HotSpot> hot_spots;
  double share_in_file = 0;
  std::string_view profiler;
  bool compares_output = false;
  workload::Judgement judgement;
};

/// Throws Error for bad input, and if a patched program's output differs.
WorkloadResult run_workload(const SearchJob& job, const std::string& command,
                            const SearchObserver& observer,
                            const std::function<void(std::string_view)>& on_step);

}  // namespace supo::driver
