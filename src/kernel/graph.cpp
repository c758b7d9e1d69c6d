#include "kernel/graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace supo::kernel {

using tensor::NodeId;
using tensor::Op;

Graph::Graph(const tensor::Spec& original) : spec_(original) {
  spec_.nodes.clear();
  std::vector<NodeId> renamed;
  for (tensor::Node node : original.nodes) {
    for (NodeId& arg : node.args) arg = renamed[arg];
    renamed.push_back(simplify(std::move(node)));
  }
  for (tensor::Result& result : spec_.results) result.node = renamed[result.node];
}

NodeId Graph::add(tensor::Node node) {
  node.free = spec_.free_axes(node);
  const auto [entry, is_new] = ids_.try_emplace(node, spec_.nodes.size());
  if (is_new) spec_.nodes.push_back(std::move(node));
  return entry->second;
}

NodeId Graph::apply(Op op, std::vector<NodeId> args) {
  const tensor::Type type = spec_.nodes[args[0]].type;
  return add({op, type, std::move(args)});
}

NodeId Graph::constant(tensor::Type type, double value) {
  return add({.op = Op::constant, .type = type, .value = value});
}

std::vector<NodeId> Graph::factors(NodeId id) const {
  constexpr size_t kMostFactors = 16;
  std::vector all{id};
  for (size_t i = 0; i < all.size() && all.size() < kMostFactors;) {
    const tensor::Node& node = spec_.nodes[all[i]];
    if (node.op != Op::multiply) {
      ++i;
      continue;
    }
    all[i] = node.args[0];
    all.push_back(node.args[1]);
  }
  return all;
}

NodeId Graph::product(const std::vector<NodeId>& all) {
  return std::accumulate(all.begin() + 1, all.end(), all[0],
                         [&](NodeId a, NodeId b) { return apply(Op::multiply, {a, b}); });
}

/// Whether its reciprocal is finite, unless it is 0.
bool Graph::is_never_tiny(NodeId id) const {
  constexpr double kTiny = 1e-30;
  const tensor::Node& node = spec_.nodes[id];
  const auto is_floor = [&](NodeId arg) {
    return spec_.nodes[arg].op == Op::constant && spec_.nodes[arg].value > kTiny;
  };
  switch (node.op) {
    case Op::constant: return std::abs(node.value) > kTiny;
    case Op::length:
    case Op::sqrt: return true;
    case Op::add:
    case Op::maximum: return std::ranges::any_of(node.args, is_floor);
    case Op::sum: {  // One term of a softmax is 1.
      const tensor::Node& term = spec_.nodes[node.args[0]];
      return term.op == Op::exp && spec_.nodes[term.args[0]].op == Op::subtract &&
             spec_.nodes[spec_.nodes[term.args[0]].args[1]].op == Op::max;
    }
    default: return false;
  }
}

// A mean keeps its division, so that the mean of equal values is that value.
NodeId Graph::simplify(tensor::Node node) {
  if (node.op == Op::divide && (*this)[node.args[1]].free != node.free &&
      (*this)[node.args[0]].op != Op::sum && is_never_tiny(node.args[1])) {
    const tensor::Node divisor = (*this)[node.args[1]];
    const NodeId reciprocal = divisor.op == Op::constant
                                  ? constant(node.type, 1 / divisor.value)
                                  : apply(Op::divide, {constant(node.type, 1), node.args[1]});
    return apply(Op::multiply, {node.args[0], reciprocal});
  }
  if (node.op != Op::sum) return add(std::move(node));
  std::vector<NodeId> inside;
  std::vector<NodeId> outside;
  for (const NodeId factor : factors(node.args[0]))
    (((*this)[factor].free & tensor::set_of(node.axes)) != 0 ? inside : outside).push_back(factor);
  if (inside.empty() || outside.empty()) return add(std::move(node));
  node.args = {product(inside)};
  return apply(Op::multiply, {add(std::move(node)), product(outside)});
}

std::vector<bool> Graph::reached_from(const std::vector<NodeId>& roots) const {
  std::vector<bool> is_reached(spec_.nodes.size());
  for (const NodeId root : roots) is_reached[root] = true;
  for (size_t id = is_reached.size(); id-- > 0;) {
    for (const NodeId arg : spec_.nodes[id].args)
      is_reached[arg] = is_reached[arg] || is_reached[id];
  }
  return is_reached;
}

}  // namespace supo::kernel
