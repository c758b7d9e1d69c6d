#include "kernel/dependences.hpp"

#include <algorithm>

namespace supo::kernel {
namespace {

/// The maximum m over the length, if the sum's terms have one factor exp(x - m), and all else in
/// them is known before the pass of m.
std::optional<tensor::NodeId> find_running_maximum(const Graph& graph,
                                                   const std::vector<unsigned>& passes,
                                                   const tensor::Node& sum) {
  using tensor::Op;
  std::vector<tensor::NodeId> factors = graph.factors(sum.args[0]);
  std::ranges::sort(factors, std::greater(), [&](tensor::NodeId id) { return passes[id]; });
  const tensor::Node& weight = graph[factors[0]];
  if (sum.op != Op::sum || weight.op != Op::exp || graph[weight.args[0]].op != Op::subtract)
    return std::nullopt;
  const auto [score, top] = std::pair(graph[weight.args[0]].args[0], graph[weight.args[0]].args[1]);
  const bool is_alone = factors.size() == 1 || passes[factors[1]] < passes[top];
  if (graph[top].op != Op::max || !graph[top].reduces_length() || graph[top].args[0] != score ||
      !is_alone || (graph[top].free & tensor::set_of(sum.axes)) != 0)
    return std::nullopt;
  return top;
}

bool is_costly(tensor::Op op) {
  return (op >= tensor::Op::sqrt && op <= tensor::Op::tanh) || op == tensor::Op::divide;
}

}  // namespace

bool is_elementwise(const tensor::Node& node) {
  return node.op >= tensor::Op::cast && node.op <= tensor::Op::choose;
}

Dependences::Dependences(const Graph& graph, const Schedule& schedule) {
  const std::vector<tensor::Node>& nodes = graph.spec().nodes;
  std::vector<tensor::NodeId> roots;
  for (const tensor::Result& result : graph.spec().results) roots.push_back(result.node);
  live = graph.reached_from(roots);
  std::vector<std::set<tensor::NodeId>> users(nodes.size());
  std::vector<bool> is_broadcast(nodes.size());
  for (tensor::NodeId id = 0; id < nodes.size(); ++id) {
    unsigned latest = 0;
    for (const tensor::NodeId arg : nodes[id].args) {
      latest = std::max(latest, passes[arg]);
      if (live[id]) users[arg].insert(id);
      if (live[id] && is_elementwise(nodes[id]) && nodes[arg].free != nodes[id].free)
        is_broadcast[arg] = true;
    }
    const auto top = nodes[id].reduces_length() && schedule.is_online
                         ? find_running_maximum(graph, passes, nodes[id])
                         : std::nullopt;
    if (top) running_maxima[id] = *top;
    passes.push_back(latest + (nodes[id].reduces_length() && !top ? 1 : 0));
  }
  for (tensor::NodeId id = 0; id < nodes.size(); ++id) {
    const tensor::Node& node = nodes[id];
    const bool is_worth_it = is_broadcast[id] || (users[id].size() > 1 && is_costly(node.op));
    stored.push_back(
        live[id] &&
        (is_elementwise(node) ? is_worth_it != schedule.toggled.contains(id) : !node.axes.empty()));
  }
}

}  // namespace supo::kernel
