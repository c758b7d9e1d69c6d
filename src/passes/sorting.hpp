#pragma once

#include "passes/straight_line.hpp"

namespace supo::passes {

/// A target that only stores or returns order statistics of its inputs, such as a sort or a median.
struct Sort {
  std::vector<dag::Value> inputs;  ///< In the order of memory.
  bool is_signed = false;
  /// Each value that the target ends with, and its rank.
  std::vector<std::pair<dag::Value, size_t>> ranks;
};

/// By samples, so it does not matter how the code sorts. If it does, its stores become
/// unconditional.
std::optional<Sort> find_sort(StraightLine& code, dag::Analysis& analysis);

/// Comparators that do not share an element. Each puts the lesser value first.
using Layer = std::vector<std::pair<size_t, size_t>>;
/// Batcher's merge exchange.
std::vector<Layer> sorting_network(size_t size);

/// The value of each rank, from that network.
std::vector<dag::Value> sorted_values(dag::Graph& graph, const Sort& sort);

}  // namespace supo::passes
