#include "dag/evaluator.hpp"

#include <array>
#include <unordered_map>

#include "support/random.hpp"

namespace supo::dag {

Evaluator::Evaluator(const Graph& graph, std::span<const Value> roots,
                     std::span<const Value> leaves)
    : graph_(&graph), leaves_(leaves.begin(), leaves.end()) {
  std::unordered_map<Value, uint32_t> positions;
  for (const Value leaf : leaves) positions[leaf];
  const auto visit = [&](const auto& self, Value value) -> void {
    if (!positions.try_emplace(value).second) return;
    for (const Value arg : value->args) self(self, arg);
    (value->is_variable() ? leaves_ : inner_).push_back(value);
  };
  for (const Value root : roots) visit(visit, root);
  for (const std::vector<Value>* nodes : {&leaves_, &inner_}) {
    for (const Value node : *nodes) {
      positions[node] = static_cast<uint32_t>(numbers_.size());
      numbers_.push_back(0);
    }
  }
  for (const Value node : inner_) {
    for (const Value arg : node->args) arguments_.push_back(positions[arg]);
  }
  for (const Value root : roots) roots_.push_back(positions[root]);
}

uint64_t Evaluator::structure() const {
  uint64_t hash = 0;
  for (const Value leaf : leaves_) hash = mix(hash + leaf->bits);
  for (const Value node : inner_) {
    hash = mix(hash + node->immediate) + node->bits + (static_cast<uint64_t>(node->op) << 8) +
           (static_cast<uint64_t>(node->kind) << 16);
  }
  for (const uint32_t position : arguments_) hash = mix(hash + position);
  return hash;
}

uint64_t Evaluator::operator()(std::span<const uint64_t> inputs) const {
  uint64_t* number = numbers_.data();
  for (size_t i = 0; i < leaves_.size(); ++i) *number++ = inputs[i] & low_bits(leaves_[i]->bits);
  const uint32_t* position = arguments_.data();
  std::array<uint64_t, 64> args;
  for (const Value node : inner_) {
    for (size_t i = 0; i < node->args.size(); ++i) args[i] = numbers_[*position++];
    *number++ = graph_->evaluate(*node, std::span(args).first(node->args.size()));
  }
  return root(0);
}

}  // namespace supo::dag
