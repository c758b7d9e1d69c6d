#include "kernel/moves.hpp"

#include <algorithm>
#include <cmath>

#include "kernel/dependences.hpp"

namespace supo::kernel {
namespace {

constexpr std::array<int64_t, 10> kBlocks{4, 8, 12, 16, 24, 32, 48, 64, 128, 256};
constexpr std::array<unsigned, 10> kCounts{1, 2, 3, 4, 5, 6, 8, 12, 16, 24};

int64_t pick_divisor(int64_t whole, int64_t most, Random& random) {
  std::vector<int64_t> divisors;
  for (int64_t i = 1; i <= std::min(whole, most); ++i) {
    if (whole % i == 0) divisors.push_back(i);
  }
  return random.pick(divisors);
}

void set_block(Schedule& schedule, int64_t block) {
  schedule.block = block;
  schedule.short_block = block > 16 && block % 16 == 0 ? 16 : block > 8 && block % 8 == 0 ? 8 : 4;
}

const Nest& pick_nest(const Plan& plan, int64_t length, Random& random) {
  std::vector<std::pair<double, const Nest*>> sums;
  double total = 0;
  for (const Phase& phase : plan.phases) {
    for (const Nest& nest : phase.nests) {
      const auto points = plan.graph.spec().points(
          tensor::set_of(nest.axes) | tensor::set_of(nest.reduced), length);
      sums.emplace_back(total += std::sqrt(static_cast<double>(points)), &nest);
    }
  }
  return *std::ranges::lower_bound(sums, total * random.unit(), {}, [](const auto& it) {
            return it.first;
          })->second;
}

void mutate_nest(const Nest& nest, unsigned registers, NestSchedule& schedule, Random& random) {
  const auto fill_registers = [&] {
    schedule.vectors = kCounts.at(random.below(6));
    schedule.rows = std::max((registers - 1 - schedule.vectors) / schedule.vectors, 1U);
    if (random.one_in(2)) schedule.rows = std::bit_floor(schedule.rows);
  };
  std::vector<tensor::Axis> axes = nest.axes;
  axes.insert(axes.end(), nest.reduced.begin(), nest.reduced.end());
  switch (random.below(8)) {
    case 0:
      if (!axes.empty()) schedule.vector_axis = random.pick(axes);
      return fill_registers();
    case 1: return fill_registers();
    case 2: schedule.vectors = random.pick(kCounts); return;
    case 3: schedule.rows = random.pick(kCounts); return;
    case 4: schedule.unroll = 1U << random.below(5); return;
    case 5: schedule.is_interchanged = !schedule.is_interchanged; return;
    case 6: schedule.is_transposed = !schedule.is_transposed; return;
    default: schedule.row_axis = nest.axes.size() > 2 ? random.below(nest.axes.size() - 1) : 0;
  }
}

void mutate_whole(const Graph& graph, const ScheduleSpace& space, Schedule& schedule,
                  Random& random) {
  const std::vector<tensor::Axis> axes = batch_axes(graph);
  const auto node = static_cast<tensor::NodeId>(random.below(graph.spec().nodes.size()));
  switch (random.below(9)) {
    case 0:
    case 1: return set_block(schedule, std::min(random.pick(kBlocks), space.longest_block));
    case 2:
    case 3:
      schedule.batch_axis =
          axes.empty() || random.one_in(4) ? std::nullopt : std::optional(random.pick(axes));
      schedule.batch = schedule.batch_axis
                           ? pick_divisor(graph.spec().extents[*schedule.batch_axis], 64, random)
                           : 1;
      return;
    case 4: schedule.is_online = !schedule.is_online; return;
    case 5: schedule.reuses_result = !schedule.reuses_result; return;
    case 6: schedule.vector_bits = random.one_in(2) ? 256 : space.widest_vectors; return;
    default:
      // What is broadcast stays stored, since the prover knows a long sum by its many uses.
      if (schedule.toggled.erase(node) == 0 && is_elementwise(graph[node]) &&
          !Dependences(graph, {}).is_stored(node))
        schedule.toggled.insert(node);
  }
}

}  // namespace

std::vector<Schedule> first_schedules(const Graph& graph, const ScheduleSpace& space) {
  Schedule plain{.vector_bits = space.widest_vectors};
  set_block(plain, space.longest_block);
  std::vector all{plain};
  for (const tensor::Axis axis : batch_axes(graph)) all.emplace_back(plain).batch_axis = axis;
  for (size_t i = all.size(); i-- > 0;) {
    Schedule other = all[i];
    other.is_online = false;
    all.push_back(other);
    set_block(other, kBlocks[0]);
    const Dependences usual(graph, other);
    for (tensor::NodeId id = 0; id < graph.spec().nodes.size(); ++id) {
      if (usual.is_stored(id) && is_elementwise(graph[id])) other.toggled.insert(id);
    }
    all.push_back(other);
  }
  return all;
}

Schedule mutate(const Graph& graph, const Plan& plan, const ScheduleSpace& space, Random& random) {
  Schedule schedule = plan.schedule;
  if (random.one_in(3)) {
    mutate_whole(graph, space, schedule, random);
  } else {
    const Nest& nest = pick_nest(plan, space.timed_length, random);
    mutate_nest(nest, schedule.vector_bits == 512 ? 32 : 16, schedule.nests[nest.key], random);
  }
  return schedule;
}

}  // namespace supo::kernel
