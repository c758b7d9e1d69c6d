#include "kernel/nest.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernel/arithmetic.hpp"

namespace supo::kernel {
namespace {

using Cursors = std::vector<Cursor>;
/// How far a point is from the cursors, along some axes.
using Point = std::map<tensor::Axis, int64_t>;

class NestEmitter {
 public:
  NestEmitter(const NestContext& context, const Nest& nest)
      : context_(context),
        graph_(context.plan.graph),
        nest_(nest),
        b_(context.builder),
        order_(nest.axes) {
    if (nest.schedule.is_interchanged) std::ranges::reverse(order_);
    if (nest.axes.empty()) return;
    // A vector axis is the innermost of its target.
    const size_t others = nest.axes.size() - 1;
    counts_[nest.axes.back()] = nest.vectors();
    if (others > 0) counts_[nest.axes[others - 1 - nest.schedule.row_axis % others]] = nest.rows();
  }

  void emit(const Cursors& cursors) { loop_over_target(0, cursors, {}, 1); }

 private:
  [[nodiscard]] unsigned lane_bits() const { return context_.plan.lane_bits; }
  [[nodiscard]] tensor::Type type() const { return graph_[nest_.value].type; }
  [[nodiscard]] Arithmetic arithmetic(unsigned lanes) const { return {b_, lane_bits(), lanes}; }

  /// The most lanes for which the test holds.
  [[nodiscard]] unsigned widest(const std::function<bool(unsigned)>& suits) const {
    for (unsigned bits = context_.plan.schedule.vector_bits; bits >= 128; bits /= 2) {
      if (suits(bits / lane_bits())) return bits / lane_bits();
    }
    return 1;
  }

  /// Runs the body `count` times, `step` apart.
  void repeat(int64_t count, tensor::Axis axis, int64_t step, Cursors cursors,
              const std::function<void(const Cursors&)>& body) {
    if (count == 1) return body(cursors);
    const auto moves = [&](const Cursor& it) { return it.access->stride(axis) != Stride(); };
    for (Cursor& cursor : cursors) {
      if (moves(cursor)) cursor = context_.addresses.in_register(cursor);
    }
    const mir::Reg left = b_.emit("mov", b_.gpr(32), count);
    b_.do_while([&] {
      body(cursors);
      for (const Cursor& cursor : cursors) context_.addresses.advance(cursor, axis, step);
      b_.emit("sub", left, int64_t{1});
      return "ne";
    });
  }

  /// `block` has the register block's extent along the axes so far.
  void loop_over_target(size_t depth, Cursors cursors, Point block, unsigned lanes) {
    if (depth == order_.size()) return emit_block(cursors, block, lanes);
    const tensor::Axis axis = order_[depth];
    const bool is_vector = axis == nest_.vector_axis;
    for (int64_t left = context_.extents[axis]; left > 0;) {
      const unsigned width = is_vector ? widest([&](unsigned it) { return it <= left; }) : 1;
      const int64_t step =
          std::min<int64_t>(counts_.contains(axis) ? counts_[axis] : 1, left / width) * width;
      block[axis] = step;
      repeat(left / step, axis, step, cursors, [&](const Cursors& inner) {
        loop_over_target(depth + 1, inner, block, is_vector ? width : lanes);
      });
      for (Cursor& cursor : cursors) cursor = cursor.moved(axis, left / step * step);
      left %= step;
    }
  }

  /// With the target's innermost axis fastest, in steps of `lanes`.
  [[nodiscard]] std::vector<Point> points_of(const Point& block, unsigned lanes) const {
    std::vector<Point> points(1);
    for (const tensor::Axis axis : nest_.axes) {
      std::vector<Point> longer;
      for (Point point : points) {
        for (point[axis] = 0; point[axis] < block.at(axis);
             point[axis] += axis == nest_.axes.back() ? lanes : 1)
          longer.push_back(point);
      }
      points = std::move(longer);
    }
    return points;
  }

  mir::Mem address(Cursor cursor, const Point& point) {
    for (const auto& [axis, count] : point) cursor = cursor.moved(axis, count);
    return context_.addresses.of(cursor);
  }

  mir::Reg load(const Cursor& cursor, const Point& point, unsigned lanes, tensor::Axis along) {
    return arithmetic(lanes).load(address(cursor, point), cursor.access->type,
                                  cursor.access->stride(along) == Stride());
  }

  [[nodiscard]] bool is_fusable_product(tensor::NodeId id) const {
    return graph_[id].op == tensor::Op::multiply && is_float(graph_[id].type) &&
           !nest_.operands.contains(id);
  }

  mir::Reg evaluate(tensor::NodeId id, const Cursors& cursors, Point point, unsigned lanes) {
    const tensor::Node& node = graph_[id];
    std::erase_if(point, [&](const auto& it) { return !tensor::has(node.free, it.first); });
    if (const auto known = known_.find({id, point}); known != known_.end()) return known->second;
    const auto arg = [&](tensor::NodeId each) { return evaluate(each, cursors, point, lanes); };
    mir::Reg value;
    if (const auto operand = nest_.operands.find(id); operand != nest_.operands.end()) {
      value = load(cursors[std::distance(nest_.operands.begin(), operand)], point, lanes,
                   nest_.vector_axis.value_or(0));
    } else if (node.op == tensor::Op::constant) {
      value = arithmetic(lanes).constant(node.type, node.value);
    } else if (node.op == tensor::Op::add && is_fusable_product(node.args[1])) {
      const std::array args{arg(graph_[node.args[1]].args[0]), arg(graph_[node.args[1]].args[1]),
                            arg(node.args[0])};
      value = arithmetic(lanes).multiply_add(args[0], args[1], args[2]);
    } else {
      std::vector<mir::Reg> args;
      std::ranges::transform(node.args, std::back_inserter(args), arg);
      value = arithmetic(lanes).apply(node.op, graph_[node.args[0]].type, args,
                                      static_cast<int64_t>(graph_[node.args.back()].value));
    }
    return known_[{id, point}] = value;
  }

  void finish(const Cursors& cursors, const Point& point, unsigned lanes, mir::Reg value) {
    const Cursor& target = cursors[nest_.operands.size()];
    const tensor::Axis along = nest_.axes.empty() ? 0 : nest_.axes.back();
    if (nest_.accumulates) {
      const mir::Reg old = load(target, point, lanes, along);
      value = nest_.scale
                  ? arithmetic(lanes).multiply_add(old, load(cursors.back(), point, lanes, along),
                                                   value)
                  : arithmetic(lanes).apply(combiner_of(nest_.reduction), type(), {old, value});
    }
    arithmetic(lanes).store(address(target, point), nest_.target.type, value);
  }

  void emit_block(const Cursors& cursors, const Point& block, unsigned lanes) {
    known_.clear();
    const std::vector<Point> points = points_of(block, lanes);
    if (nest_.reduced.empty()) {
      for (const Point& point : points)
        finish(cursors, point, lanes, evaluate(nest_.value, cursors, point, lanes));
      return;
    }
    const bool is_across = std::ranges::count(nest_.reduced, nest_.vector_axis) != 0;
    if (is_across)
      lanes = widest([&](unsigned it) { return context_.extents[*nest_.vector_axis] % it == 0; });
    const std::vector<mir::Reg> totals = reduce(cursors, points, lanes);
    if (is_across && lanes > 1) return finish_across_lanes(cursors, block, totals, lanes);
    for (size_t i = 0; i < points.size(); ++i) finish(cursors, points[i], lanes, totals[i]);
  }

  std::vector<mir::Reg> reduce(const Cursors& cursors, const std::vector<Point>& points,
                               unsigned lanes) {
    constexpr size_t kEnoughTotals = 8;
    const tensor::Op op = combiner_of(nest_.reduction);
    const tensor::Axis last = nest_.reduced.back();
    const auto step_of = [&](tensor::Axis axis) {
      return axis == nest_.vector_axis ? int64_t{lanes} : 1;
    };
    int64_t unroll = nest_.schedule.unroll;
    while (context_.extents[last] / step_of(last) % unroll != 0) --unroll;
    // A few totals would each wait for their last addition.
    const size_t copies = points.size() * unroll <= kEnoughTotals ? unroll : 1;
    std::vector<mir::Reg> totals;
    while (totals.size() < points.size() * copies)
      totals.push_back(arithmetic(lanes).constant(type(), op == tensor::Op::add       ? 0
                                                          : op == tensor::Op::maximum ? -HUGE_VAL
                                                                                      : HUGE_VAL));

    const std::vector<tensor::NodeId> terms =
        op == tensor::Op::add && is_fusable_product(nest_.value) ? graph_[nest_.value].args
                                                                 : std::vector{nest_.value};
    const std::function<void(size_t, const Cursors&)> loop = [&](size_t depth,
                                                                 const Cursors& outer) {
      if (depth < nest_.reduced.size()) {
        const tensor::Axis axis = nest_.reduced[depth];
        const int64_t step = step_of(axis) * (axis == last ? unroll : 1);
        return repeat(context_.extents[axis] / step, axis, step, outer,
                      [&](const Cursors& inner) { loop(depth + 1, inner); });
      }
      for (size_t i = 0; i < points.size() * unroll; ++i) {
        if (i % points.size() == 0) known_.clear();
        Point point = points[i % points.size()];
        point[last] = static_cast<int64_t>(i / points.size()) * step_of(last);
        std::vector<mir::Reg> values;
        for (const tensor::NodeId term : terms)
          values.push_back(evaluate(term, outer, point, lanes));
        arithmetic(lanes).accumulate(op, type(), totals[i % totals.size()], values);
      }
    };
    loop(0, cursors);
    for (; totals.size() > points.size(); totals.pop_back())
      arithmetic(lanes).accumulate(op, type(), totals[(totals.size() - 1) % points.size()],
                                   {totals.back()});
    return totals;
  }

  /// The lanes of each total are reduced together, and go through the scratch space to the target.
  void finish_across_lanes(const Cursors& cursors, const Point& block,
                           const std::vector<mir::Reg>& totals, unsigned lanes) {
    const tensor::Type lane = lane_bits() == 64 ? tensor::Type::f64 : type();
    const auto scratch = [&](size_t index) {
      return context_.scratch + static_cast<int64_t>(index * lane_bits() / 8);
    };
    for (size_t first = 0; first < totals.size(); first += lanes) {
      const std::span some =
          std::span(totals).subspan(first, std::min<size_t>(lanes, totals.size() - first));
      arithmetic(lanes).store(scratch(first), lane,
                              arithmetic(lanes).reduce_each(combiner_of(nest_.reduction), type(),
                                                            {some.begin(), some.end()}));
    }
    const unsigned width = widest([&](unsigned it) {
      if (nest_.axes.empty() || it > lanes) return false;
      const tensor::Axis axis = nest_.axes.back();
      return block.at(axis) % it == 0 && nest_.target.stride(axis) == Stride{1} &&
             (!nest_.scale || nest_.scale->stride(axis).fixed <= 1);
    });
    const std::vector<Point> points = points_of(block, width);
    for (size_t i = 0; i < points.size(); ++i)
      finish(cursors, points[i], width, arithmetic(width).load(scratch(i * width), lane, false));
  }

  const NestContext& context_;
  const Graph& graph_;
  const Nest& nest_;
  mir::Builder& b_;
  std::vector<tensor::Axis> order_;
  std::map<tensor::Axis, unsigned> counts_;  ///< Of vectors or elements in the register block.
  std::map<std::pair<tensor::NodeId, Point>, mir::Reg> known_;
};

}  // namespace

void emit_nest(const NestContext& context, const Nest& nest, const std::vector<Cursor>& cursors) {
  NestEmitter(context, nest).emit(cursors);
}

}  // namespace supo::kernel
