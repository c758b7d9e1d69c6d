#include "kernel/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernel/dependences.hpp"
#include "support/error.hpp"

namespace supo::kernel {
namespace {

using tensor::Axis;
using tensor::AxisSet;
using tensor::kLengthAxis;
using tensor::NodeId;
using tensor::Op;

constexpr int64_t kMostBufferBytes = 512 << 10;

/// `row` is the elements for each index of the length, or 0 if there is no such axis.
Access access_by_offset(const tensor::Offset& outer, const tensor::Offset& inner, int64_t row) {
  const auto at = [&](size_t place) {
    return Stride{tensor::coefficient(inner, place), tensor::coefficient(outer, place) * row};
  };
  Access access{.start = at(0)};
  for (Axis axis = 1; axis < std::max(outer.size(), inner.size()); ++axis) {
    if (at(axis) != Stride()) access.strides[axis] = at(axis);
  }
  if (row != 0) access.strides[kLengthAxis] = {row};
  return access;
}

bool is_contiguous(const Access& access, Axis axis) {
  return access.stride(axis) == Stride{1} || access.stride(axis) == Stride();
}

class Planner {
 public:
  Planner(const Graph& graph, const Schedule& schedule)
      : plan_{graph, schedule, graph.spec().computes_in(tensor::Type::f64) ? 64U : 32U},
        dependences_(graph, schedule) {}

  Plan plan() && {
    const std::vector<unsigned>& passes = dependences_.passes;
    nests_ = &plan_.before_batches;
    for (NodeId id = 0; schedule_.batch_axis && id < passes.size(); ++id) {
      const AxisSet local = tensor::only(*schedule_.batch_axis) | tensor::only(kLengthAxis);
      if (dependences_.is_stored(id) && passes[id] == 0 && (graph_[id].free & local) == 0)
        require(id);
    }
    for (unsigned pass = 1; pass <= std::ranges::max(passes) + 1; ++pass) add_pass(pass);
    nests_ = &plan_.phases.emplace_back().nests;
    add_results([](const tensor::Result& it) { return !it.array.has_length(); });
    return std::move(plan_);
  }

 private:
  [[nodiscard]] const tensor::Spec& spec() const { return graph_.spec(); }
  [[nodiscard]] bool is_blocked(NodeId id) const {
    return tensor::has(graph_[id].free, kLengthAxis);
  }
  [[nodiscard]] int64_t extent(Axis axis) const {
    return axis == kLengthAxis            ? schedule_.block
           : axis == schedule_.batch_axis ? schedule_.batch
                                          : spec().extents[axis];
  }

  void add_pass(unsigned pass) {
    std::vector<NodeId> reductions;
    for (NodeId id = 0; id < dependences_.passes.size(); ++id) {
      if (dependences_.live[id] && graph_[id].reduces_length() && dependences_.passes[id] == pass)
        reductions.push_back(id);
    }
    std::vector<Nest> once;
    std::vector<Nest> per_block;
    once_ = &once;
    nests_ = &per_block;
    pass_ = pass;
    for (const NodeId id : reductions) add_accumulation(id);
    add_results(
        [&](const tensor::Result& it) { return it.array.has_length() && pass_of(it) == pass; });
    std::erase_if(places_, [&](const auto& it) {
      return is_blocked(it.first) && it.second.memory == Access::Memory::buffer;
    });
    std::erase_if(packed_, [&](const auto& it) { return is_blocked(it.first.first); });
    once_ = nullptr;
    if (per_block.empty()) return;
    plan_.phases.push_back({false, std::move(once)});
    plan_.phases.push_back({true, std::move(per_block)});
  }

  void add_accumulation(NodeId id) {
    const tensor::Node node = graph_[id];
    const auto running = dependences_.running_maxima.find(id);
    Nest nest = reduction_nest(id);
    nest.accumulates = true;
    if (running != dependences_.running_maxima.end()) nest.scale = shrinks_.at(running->second);
    choose_vector_axis(nest);
    places_[id] = nest.target = new_buffer(nest);
    const double identity = node.op == Op::sum ? 0 : node.op == Op::max ? -HUGE_VAL : HUGE_VAL;
    Nest start = map_nest(graph_.constant(node.type, identity), nest.axes);
    start.target = nest.target;
    start.vector_axis = nest.axes.empty() ? std::nullopt : std::optional(nest.axes.back());
    once_->push_back(start);
    if (std::ranges::count(dependences_.running_maxima, id,
                           [](const auto& it) { return it.second; }) == 0)
      return nests_->push_back(std::move(nest));

    const NodeId old = graph_.apply(Op::cast, {id});
    places_[old] = add_map(map_nest(old, nest.axes), *nests_);
    const NodeId shrink = graph_.apply(Op::exp, {graph_.apply(Op::subtract, {old, id})});
    const std::vector<Axis> axes = nest.axes;
    nests_->push_back(std::move(nest));
    shrinks_[id] = add_map(map_nest(shrink, axes), *nests_);
  }

  [[nodiscard]] Access access_of_result(size_t index) const {
    const tensor::Result& result = spec().results[index];
    Access access{Access::Memory::result, index, result.array.type};
    Stride stride{1};
    for (size_t i = result.axes.size(); i-- > 0;) {
      const Axis axis = result.axes[i];
      const int64_t size = spec().extents[axis];
      access.strides[axis] = stride;
      stride = axis == kLengthAxis ? Stride{0, stride.fixed}
                                   : Stride{stride.fixed * size, stride.per_length * size};
    }
    return access;
  }

  /// Arrays that are overwritten wait until nothing needs what they hold.
  [[nodiscard]] unsigned pass_of(const tensor::Result& result) const {
    unsigned pass = dependences_.passes[result.node] + 1;
    for (const tensor::Result& other : spec().results) {
      if (result.overwrites)
        pass = std::max(pass, dependences_.passes[other.node] + (other.array.has_length() ? 1 : 0));
    }
    return pass;
  }

  template <typename Predicate>
  void add_results(const Predicate& is_due) {
    const std::vector<tensor::Result>& results = spec().results;
    for (const tensor::Result& result : results) {
      if (spec().c && results.size() > 1 && is_due(result)) require(result.node);
    }
    for (size_t i = 0; i < results.size(); ++i) {
      if (is_due(results[i])) add_result(i);
    }
  }

  void add_result(size_t index) {
    Nest nest = map_nest(spec().results[index].node, spec().results[index].axes, true);
    nest.target = access_of_result(index);
    std::erase_if(nest.axes, [&](Axis axis) { return spec().extents[axis] == 1; });
    choose_vector_axis(nest);
    nests_->push_back(std::move(nest));
  }

  /// A result of a later pass that has the node's shape, and that holds nothing else.
  std::optional<Access> result_to_reuse(NodeId id) {
    const bool is_final = dependences_.passes[id] < pass_;
    for (size_t i = 0; i < spec().results.size() && schedule_.reuses_result && is_final; ++i) {
      const tensor::Result& result = spec().results[i];
      if (is_blocked(id) && graph_[id].free == tensor::set_of(result.axes) &&
          graph_[id].type == result.array.type && dependences_.passes[result.node] == pass_ &&
          8 * size_of(result.array.type) == plan_.lane_bits && spec().results.size() == 1 &&
          graph_.reached_from({result.node})[id] && reused_.insert(i).second)
        return access_of_result(i);
    }
    return std::nullopt;
  }

  /// Adds the nest that stores the node, unless that has been done.
  const Access& require(NodeId id) {
    if (places_.contains(id)) return places_[id];
    const tensor::Node node = graph_[id];
    std::vector<Nest>& nests = is_blocked(id) || once_ == nullptr ? *nests_ : *once_;
    if (node.op == Op::flatten) return places_[id] = add_flattened(node, nests);
    Nest nest = tensor::is_reduction(node.op) ? reduction_nest(id)
                                              : map_nest(id, tensor::axes_in(node.free));
    if (const std::optional<Access> result = result_to_reuse(id)) {
      nest.target = *result;
      nest.axes = spec().results[result->index].axes;
    }
    return places_[id] = add_map(std::move(nest), nests);
  }

  Access add_flattened(const tensor::Node& node, std::vector<Nest>& nests) {
    std::vector<Axis> axes = node.axes;
    if (is_blocked(node.args[0])) axes.insert(axes.begin(), kLengthAxis);
    Nest nest = map_nest(node.args[0], axes, true);
    nest.target = new_buffer(nest);
    const Access whole = add_map(std::move(nest), nests);
    Access access = access_by_offset({}, node.inner, whole.stride(kLengthAxis).fixed);
    access.index = whole.index;
    access.type = whole.type;
    return access;
  }

  /// Unless the nest has a target, it gets a buffer that suits its vectors.
  Access add_map(Nest nest, std::vector<Nest>& nests) {
    choose_vector_axis(nest);
    if (nest.target.strides.empty()) nest.target = new_buffer(nest);
    return nests.emplace_back(std::move(nest)).target;
  }

  Access new_buffer(Nest& nest) {
    const auto vector = std::ranges::find(nest.axes, nest.vector_axis);
    if (vector != nest.axes.end()) std::rotate(vector, vector + 1, nest.axes.end());
    const tensor::Type type = graph_[nest.value].type;
    Access access{Access::Memory::buffer, plan_.buffers.size(),
                  is_float(type) && plan_.lane_bits == 64 ? tensor::Type::f64 : type};
    int64_t elements = 1;
    for (size_t i = nest.axes.size(); i-- > 0; elements *= extent(nest.axes[i]))
      access.strides[nest.axes[i]] = {elements};
    plan_.buffers.push_back(elements);
    buffer_bytes_ += elements * plan_.lane_bits / 8;
    if (buffer_bytes_ > kMostBufferBytes)
      fail<Unsupported>("it needs more than {} KB of stack", kMostBufferBytes >> 10);
    return access;
  }

  void find_operands(NodeId id, Nest& nest, bool may_be_stored, std::set<NodeId>& seen) {
    if (!seen.insert(id).second) return;
    const tensor::Node node = graph_[id];
    if (may_be_stored && (dependences_.is_stored(id) || places_.contains(id))) {
      nest.operands[id] = require(id);
    } else if (node.op == Op::load) {
      const tensor::Array& input = spec().inputs[node.input];
      Access& access = nest.operands[id] =
          access_by_offset(node.outer, node.inner, input.has_length() ? input.inner() : 0);
      std::tie(access.memory, access.index, access.type) =
          std::tuple(Access::Memory::input, node.input, input.type);
    } else if (node.op == Op::length) {
      nest.operands[id] = {.memory = Access::Memory::length,
                           .type = plan_.lane_bits == 64 ? tensor::Type::f64 : tensor::Type::f32};
    } else {
      for (const NodeId arg : node.args) find_operands(arg, nest, true, seen);
    }
  }

  /// With `copies`, the value itself is read if it is stored.
  Nest map_nest(NodeId value, std::vector<Axis> axes, bool copies = false) {
    Nest nest{.key = value, .value = value, .axes = std::move(axes)};
    std::set<NodeId> seen;
    find_operands(value, nest, copies, seen);
    nest.schedule = schedule_.nests.contains(value) ? schedule_.nests.at(value) : NestSchedule();
    return nest;
  }

  Nest reduction_nest(NodeId id) {
    const tensor::Node node = graph_[id];
    Nest nest = map_nest(node.args[0], tensor::axes_in(node.free), true);
    nest.key = id;
    nest.schedule = schedule_.nests.contains(id) ? schedule_.nests.at(id) : NestSchedule();
    nest.reduced = node.axes;
    nest.reduction = node.op;
    std::ranges::stable_partition(nest.axes, [&](Axis axis) { return !is_read_along(axis); });
    if (nest.schedule.is_transposed) std::ranges::reverse(nest.axes);
    return nest;
  }

  /// Whether neighbouring elements of some array lie along this axis.
  [[nodiscard]] bool is_read_along(Axis axis) const {
    const auto ends_in_it = [&](const tensor::Result& it) {
      return !it.axes.empty() && it.axes.back() == axis;
    };
    const auto steps_by_one = [&](const tensor::Node& it) {
      return tensor::coefficient(it.inner, axis) == 1;
    };
    return axis == kLengthAxis || std::ranges::any_of(spec().results, ends_in_it) ||
           std::ranges::any_of(spec().nodes, steps_by_one);
  }

  /// A copy in which the axis is innermost.
  Access pack(NodeId id, const Access& source, Axis axis) {
    const auto [entry, is_new] = packed_.try_emplace({id, axis});
    if (!is_new) return entry->second;
    Nest nest{
        .key = id, .value = id, .axes = tensor::axes_in(graph_[id].free), .vector_axis = axis};
    nest.operands[id] = source;
    nest.target = new_buffer(nest);
    nest.vector_axis.reset();
    const bool is_running = !is_blocked(id) && source.memory == Access::Memory::buffer;
    (is_blocked(id) || is_running || once_ == nullptr ? nests_ : once_)->push_back(nest);
    const Access copy = entry->second = nest.target;
    if (is_running) packed_.erase(entry);
    return copy;
  }

  /// The schedule's choice may need packing, which pays only where an operand is read many times.
  void choose_vector_axis(Nest& nest) {
    std::vector<Axis> candidates(nest.axes.rbegin(), nest.axes.rend());
    candidates.insert(candidates.end(), nest.reduced.rbegin(), nest.reduced.rend());
    const AxisSet all = tensor::set_of(candidates);
    const auto suits = [&](Axis axis, bool may_pack) {
      const bool is_reduced = std::ranges::count(nest.reduced, axis) != 0;
      if (!is_reduced &&
          (!is_contiguous(nest.target, axis) || (nest.scale && !is_contiguous(*nest.scale, axis))))
        return false;
      return extent(axis) > 1 && std::ranges::all_of(nest.operands, [&](const auto& it) {
               return is_contiguous(it.second, axis) ||
                      (may_pack && graph_[it.first].free != all && !nest.reduced.empty());
             });
    };
    const std::optional<Axis> wanted = nest.schedule.vector_axis;
    if (wanted && tensor::has(all, *wanted) && suits(*wanted, true)) {
      for (auto& [id, access] : nest.operands) {
        if (!is_contiguous(access, *wanted)) access = pack(id, access, *wanted);
      }
      nest.vector_axis = wanted;
      return;
    }
    const int64_t lanes = schedule_.vector_bits / plan_.lane_bits;
    std::ranges::stable_sort(candidates, std::greater(),
                             [&](Axis axis) { return std::min(extent(axis), lanes); });
    const auto found =
        std::ranges::find_if(candidates, [&](Axis axis) { return suits(axis, false); });
    if (found != candidates.end()) nest.vector_axis = *found;
  }

  Plan plan_;
  Graph& graph_ = plan_.graph;
  const Schedule& schedule_ = plan_.schedule;
  Dependences dependences_;
  std::vector<Nest>* nests_ = nullptr;
  std::vector<Nest>* once_ = nullptr;  ///< What comes before the current pass, if there is one.
  unsigned pass_ = 0;
  std::map<NodeId, Access> places_;
  std::map<NodeId, Access> shrinks_;  ///< By running maximum: exp(old - new).
  std::map<std::pair<NodeId, Axis>, Access> packed_;
  std::set<size_t> reused_;
  int64_t buffer_bytes_ = 0;
};

bool reads_overwritten_input(const Plan& plan) {
  std::set<std::optional<unsigned>> overwritten;
  for (const Phase& phase : plan.phases) {
    for (const Nest& nest : phase.nests) {
      for (const auto& [id, access] : nest.operands) {
        if (access.memory == Access::Memory::input && overwritten.contains(access.index))
          return true;
      }
      if (nest.target.memory == Access::Memory::result)
        overwritten.insert(plan.graph.spec().results[nest.target.index].overwrites);
    }
  }
  return false;
}

}  // namespace

std::vector<Axis> batch_axes(const Graph& graph) {
  AxisSet axes = ~tensor::only(kLengthAxis);
  for (const tensor::Result& result : graph.spec().results) axes &= tensor::set_of(result.axes);
  for (const tensor::Node& node : graph.spec().nodes)
    axes &= node.op == Op::flatten ? 0 : ~tensor::set_of(node.axes);
  std::vector<Axis> all = tensor::axes_in(axes);
  std::erase_if(all, [&](Axis axis) { return graph.spec().extents[axis] == 1; });
  return all;
}

Plan make_plan(const Graph& graph, const Schedule& schedule) {
  Plan plan = Planner(graph, schedule).plan();
  if (!reads_overwritten_input(plan)) return plan;
  if (!schedule.reuses_result) fail<Unsupported>("it needs an array after it has overwritten it");
  Schedule without_reuse = schedule;
  without_reuse.reuses_result = false;
  return make_plan(graph, without_reuse);
}

std::vector<std::string> describe(const Plan& plan) {
  const tensor::Spec& spec = plan.graph.spec();
  const Schedule& schedule = plan.schedule;
  const auto name = [&](Axis axis) {
    return axis == kLengthAxis ? spec.length : fmt::format("i{}", axis);
  };
  std::vector<std::string> parts{fmt::format("{}-bit vectors", schedule.vector_bits)};
  if (schedule.batch_axis)
    parts.push_back(
        fmt::format("fused over {}, {} at a time", name(*schedule.batch_axis), schedule.batch));
  const ptrdiff_t passes = std::ranges::count(plan.phases, true, &Phase::is_per_block);
  if (passes > 0)
    parts.push_back(fmt::format("{} {} over {} in blocks of {}", passes,
                                passes == 1 ? "pass" : "passes", spec.length, schedule.block));
  std::vector<std::string> lines{fmt::format("{}", fmt::join(parts, "; "))};
  for (const Phase& phase : plan.phases) {
    for (const Nest& nest : phase.nests) {
      if (nest.reduced.empty()) continue;
      lines.push_back(fmt::format(
          "{}{} over {}: {}, {} x {} in registers", nest.scale ? "online " : "",
          tensor::kOpNames.at(static_cast<size_t>(nest.reduction)), name(nest.reduced.back()),
          nest.vector_axis ? "vectors along " + name(*nest.vector_axis) : "scalar", nest.rows(),
          nest.vectors()));
    }
  }
  return lines;
}

}  // namespace supo::kernel
