// Proved rewrites for the branches that the workload mispredicts.
#pragma once

#include "search/options.hpp"
#include "workload/judge.hpp"
#include "workload/observe.hpp"

namespace supo::workload {

/// What became of a function's hot branches that are hard to predict.
struct Conversions {
  std::vector<Candidate> candidates;
  unsigned branches = 0;
  std::map<std::string, unsigned> obstacles;  ///< How many of the others each stopped.
};

struct HotFunction {
  const binary::File& file;
  const binary::Function& function;
  const contract::Options& options;
  double share = 0;  ///< Of the program's time.
};

/// The costliest go first. Those that the time does not reach are left out.
Conversions convert_branches(const HotFunction& hot, const Observation& observation,
                             const search::Options& settings, const std::atomic<bool>* cancel);

}  // namespace supo::workload
