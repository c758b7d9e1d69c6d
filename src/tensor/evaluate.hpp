// What a specification means, on numbers or on symbols. A Domain has a type Value, and
//
//   Value load(unsigned input, int64_t element);
//   Value apply(const Node& node, Op op, std::span<const Value> args);
//   bool repeats(int64_t position);           // Whether that index stands for one in each block.
//   Value over_blocks(Op op, Value value);    // The reduction of such a value over the blocks.
#pragma once

#include <optional>
#include <span>

#include "tensor/spec.hpp"

namespace supo::tensor {

template <typename Domain>
class Evaluator {
 public:
  using Value = typename Domain::Value;

  Evaluator(const Spec& spec, Domain& domain, int64_t length)
      : spec_(spec), domain_(domain), extents_(spec.extents), tables_(spec.nodes.size()) {
    extents_[kLengthAxis] = length;
    std::vector<unsigned> uses(spec.nodes.size());
    for (const Node& node : spec.nodes) {
      const AxisSet own = node.free | set_of(node.axes);
      for (const NodeId arg : node.args)
        uses[arg] += spec.nodes[arg].free == own && node.op != Op::flatten ? 1 : 2;
    }
    for (NodeId id = 0; id < uses.size(); ++id) {
      const Node& node = spec.nodes[id];
      if (uses[id] > 1 && node.op != Op::load)
        tables_[id] = {axes_in(node.free), Values(spec.points(node.free, length))};
    }
  }

  /// In row-major order.
  std::vector<Value> elements_of(const Result& result) {
    std::vector<Value> elements;
    for_each_point(result.axes, [&] { elements.push_back(at(result.node)); });
    return elements;
  }

 private:
  using Values = std::vector<std::optional<Value>>;
  struct Table {
    std::vector<Axis> axes;
    Values values;
  };

  template <typename Visit>
  void for_each_point(std::span<const Axis> axes, const Visit& visit) {
    if (axes.empty()) return visit();
    int64_t& position = point_[axes[0]];
    const int64_t outside = position;
    for (position = 0; position < extents_[axes[0]]; ++position)
      for_each_point(axes.subspan(1), visit);
    position = outside;
  }

  [[nodiscard]] int64_t value_of(const Offset& offset) const {
    int64_t sum = coefficient(offset, 0);
    for (size_t axis = 1; axis < offset.size(); ++axis) sum += offset[axis] * point_[axis];
    return sum;
  }

  Value at(NodeId id) {
    Table& table = tables_[id];
    if (table.values.empty()) return compute(spec_.nodes[id]);
    int64_t index = 0;
    for (const Axis axis : table.axes) index = index * extents_[axis] + point_[axis];
    std::optional<Value>& known = table.values[index];
    if (!known) known = compute(spec_.nodes[id]);
    return *known;
  }

  Value compute(const Node& node) {
    if (node.op == Op::load) return load(node);
    if (node.op == Op::flatten) return element_of(node);
    if (is_reduction(node.op)) return reduce(node);
    std::array<Value, 5> args{};
    for (size_t i = 0; i < node.args.size(); ++i) args[i] = at(node.args[i]);
    return domain_.apply(node, node.op, std::span(args).first(node.args.size()));
  }

  Value load(const Node& node) {
    const auto& [has_length, inner] = layouts_[node.input];
    const int64_t row =
        has_length ? value_of(node.outer) * extents_[kLengthAxis] + point_[kLengthAxis] : 0;
    return domain_.load(node.input, row * inner + value_of(node.inner));
  }

  Value element_of(const Node& node) {
    const auto outside = point_;
    int64_t rest = value_of(node.inner);
    for (size_t i = node.axes.size(); i-- > 0; rest /= extents_[node.axes[i]])
      point_[node.axes[i]] = rest % extents_[node.axes[i]];
    const Value value = at(node.args[0]);
    point_ = outside;
    return value;
  }

  Value reduce(const Node& node) {
    const bool reduces_length = node.reduces_length();
    const auto combine = [&](const std::optional<Value>& total, const Value& value) {
      return total ? domain_.apply(node, combiner_of(node.op), std::array{*total, value}) : value;
    };
    std::array<std::optional<Value>, 2> totals;
    for_each_point(node.axes, [&] {
      auto& total = totals[reduces_length && domain_.repeats(point_[kLengthAxis]) ? 1 : 0];
      total = combine(total, at(node.args[0]));
    });
    const auto& [once, repeated] = totals;
    return repeated ? combine(once, domain_.over_blocks(node.op, *repeated))
                    : once.value_or(Value());
  }

  static std::vector<std::pair<bool, int64_t>> layouts_of(const Spec& spec) {
    std::vector<std::pair<bool, int64_t>> layouts;
    for (const Array& input : spec.inputs) layouts.emplace_back(input.has_length(), input.inner());
    return layouts;
  }

  const Spec& spec_;
  Domain& domain_;
  std::vector<int64_t> extents_;
  std::vector<Table> tables_;  ///< Of the nodes whose values are needed more than once.
  std::vector<std::pair<bool, int64_t>> layouts_ = layouts_of(spec_);
  std::array<int64_t, 64> point_{};
};

}  // namespace supo::tensor
