// The moves of the search over schedules.
#pragma once

#include "kernel/plan.hpp"
#include "support/random.hpp"

namespace supo::kernel {

struct ScheduleSpace {
  unsigned widest_vectors = 256;
  int64_t longest_block = 16;
  int64_t timed_length = 1024;
};

/// Schedules to begin with, at least one of which usually fits the stack.
std::vector<Schedule> first_schedules(const Graph& graph, const ScheduleSpace& space);

/// The plan's schedule, with one random change. Nests are changed as often as they have work.
Schedule mutate(const Graph& graph, const Plan& plan, const ScheduleSpace& space, Random& random);

}  // namespace supo::kernel
