#pragma once

#include "dag/graph.hpp"

namespace supo::dag {

/// Computes a part of a graph on numbers, many times over.
class Evaluator {
 public:
  /// It goes down as far as `leaves`. Any other variable that it meets becomes a leaf too.
  Evaluator(const Graph& graph, std::span<const Value> roots, std::span<const Value> leaves = {});

  [[nodiscard]] const std::vector<Value>& leaves() const { return leaves_; }
  /// The nodes above the leaves, constants included, each after its arguments.
  [[nodiscard]] const std::vector<Value>& inner() const { return inner_; }
  /// The same for two that compute alike, whatever their leaves are.
  [[nodiscard]] uint64_t structure() const;

  /// Takes the low bits of a number for each leaf, and gives the value of the first root.
  uint64_t operator()(std::span<const uint64_t> inputs) const;
  /// From the last evaluation.
  [[nodiscard]] uint64_t root(size_t index) const { return numbers_[roots_[index]]; }

 private:
  const Graph* graph_;
  std::vector<Value> leaves_;
  std::vector<Value> inner_;
  // These are positions in `numbers_`, which has the leaves and then the inner nodes.
  std::vector<uint32_t> arguments_;
  std::vector<uint32_t> roots_;
  mutable std::vector<uint64_t> numbers_;
};

}  // namespace supo::dag
