#include "kernel/tune.hpp"

#include <algorithm>
#include <cmath>

#include "kernel/generate.hpp"
#include "kernel/native.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"

namespace supo::kernel {
namespace {

constexpr size_t kFinalists = 8;
constexpr double kTemperature = 0.02;
constexpr unsigned kPatience = 150;
constexpr double kQuickTiming = 1e-3;
constexpr size_t kMostInstructions = 20'000;

/// Of the passes' full blocks, where the time goes: one for each operation on a vector or a scalar,
/// and one for each load that a register block does not share.
double count_operations(const Plan& plan, int64_t length) {
  const tensor::Spec& spec = plan.graph.spec();
  double total = 0;
  for (const Phase& phase : plan.phases) {
    for (const Nest& nest : phase.nests) {
      const tensor::AxisSet axes = tensor::set_of(nest.axes) | tensor::set_of(nest.reduced);
      const bool repeats = phase.is_per_block && !tensor::has(axes, tensor::kLengthAxis);
      const double lanes = nest.vector_axis ? plan.schedule.vector_bits / plan.lane_bits : 1;
      total += static_cast<double>(spec.points(axes, length) *
                                   (repeats ? length / plan.schedule.block : 1)) *
               static_cast<double>(1 + nest.operands.size()) / lanes;
    }
  }
  return total;
}

}  // namespace

Tuner::Tuner(const Graph& graph, const x86::Cpu& cpu, const ScheduleSpace& space, uint64_t seed)
    : graph_(graph),
      cpu_(cpu),
      space_(space),
      random_(seed),
      is_measured_(x86::host_cpu().features.contains({x86::Feature::avx2, x86::Feature::fma}) &&
                   widest_vectors(x86::host_cpu()) >= space.widest_vectors),
      inputs_(random_inputs(graph.spec(), is_measured_ ? space.timed_length : 1, 1, 0)) {
  std::string obstacle;
  for (const Schedule& schedule : first_schedules(graph, space)) {
    try {
      keep(score(schedule));
    } catch (const Unsupported& unsupported) {
      obstacle = unsupported.what();
    }
  }
  if (best_.empty()) fail<Unsupported>("{}", obstacle);
  current_ = best();
  current_cost_ = least_cost();
}

Tuner::Scored Tuner::score(const Schedule& schedule) {
  const Plan plan = make_plan(graph_, schedule);
  const x86::Program program = generate(plan, cpu_);
  if (program.code.size() > kMostInstructions) fail<Unsupported>("its code would be too long");
  Scored scored{schedule, encode(program)};
  double& cost = tried_[hash_bytes(scored.code.bytes)];
  if (cost == 0 && !is_measured_) cost = count_operations(plan, space_.timed_length);
  if (cost == 0) {
    const auto times =
        time_kernels(graph_.spec(), inputs_, {scored.code}, space_.timed_length, kQuickTiming);
    cost = times ? times->front() : HUGE_VAL;
  }
  if (std::isinf(cost)) fail<Unsupported>("its code crashed, or took too long");
  scored.cost = cost;
  return scored;
}

void Tuner::keep(Scored scored) {
  if (std::ranges::count(best_, scored.code, &Scored::code) != 0) return;
  const auto place = std::ranges::upper_bound(best_, scored.cost, {}, &Scored::cost);
  if (place == best_.begin()) since_best_ = 0;
  best_.insert(place, std::move(scored));
  if (best_.size() > kFinalists) best_.pop_back();
}

double Tuner::offer(const Schedule& schedule) {
  const std::optional<tensor::Axis> axis = schedule.batch_axis;
  if (axis && (std::ranges::count(batch_axes(graph_), *axis) == 0 ||
               graph_.spec().extents[*axis] % schedule.batch != 0))
    fail<Unsupported>("its batch axis is reduced, or is no multiple of the batch");
  if (schedule.vector_bits > space_.widest_vectors || schedule.block > space_.longest_block ||
      schedule.block % schedule.short_block != 0)
    fail<Unsupported>(
        "it needs at most {} bits, and a block of at most {} that is a multiple of the short one",
        space_.widest_vectors, space_.longest_block);
  Scored scored = score(schedule);
  const double cost = scored.cost;
  if (cost < current_cost_) std::tie(current_, current_cost_) = std::pair(schedule, cost);
  keep(std::move(scored));
  return cost;
}

void Tuner::step() try {
  if (++since_best_ % kPatience == 0) {
    // The clock drifts, and a lucky time would hold the chain for good.
    finalists(16 * kQuickTiming);
    current_ = best();
    current_cost_ = least_cost();
    if (is_measured_) tried_.erase(hash_bytes(best_.front().code.bytes));
  }
  Schedule next = current_;
  do {
    next = mutate(graph_, make_plan(graph_, next), space_, random_);
  } while (random_.one_in(3));
  Scored scored = score(next);
  if (std::log(scored.cost / current_cost_) < -kTemperature * std::log(1 - random_.unit())) {
    current_ = next;
    current_cost_ = scored.cost;
  }
  keep(std::move(scored));
} catch (const Unsupported&) {
  return;  // The move is rejected.
}

std::vector<Schedule> Tuner::finalists(double seconds) {
  std::vector<x86::MachineCode> kernels;
  for (const Scored& scored : best_) kernels.push_back(scored.code);
  const auto times =
      is_measured_ ? time_kernels(graph_.spec(), inputs_, kernels, space_.timed_length, seconds)
                   : std::nullopt;
  for (size_t i = 0; times && i < best_.size(); ++i) best_[i].cost = (*times)[i];
  std::ranges::stable_sort(best_, {}, &Scored::cost);
  std::vector<Schedule> schedules;
  for (const Scored& scored : best_) schedules.push_back(scored.schedule);
  return schedules;
}

}  // namespace supo::kernel
