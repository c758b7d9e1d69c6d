// What a schedule decides of the graph: which nodes are stored, and in which pass over the length.
#pragma once

#include "kernel/graph.hpp"
#include "kernel/schedule.hpp"

namespace supo::kernel {

struct Dependences {
  Dependences(const Graph& graph, const Schedule& schedule);

  [[nodiscard]] bool is_stored(tensor::NodeId id) const { return id < stored.size() && stored[id]; }

  std::vector<bool> live;
  std::vector<bool> stored;
  /// How many passes must end before it is known. A reduction over the length is made in its own.
  std::vector<unsigned> passes;
  /// For a sum that shares the pass of a maximum, that maximum.
  std::map<tensor::NodeId, tensor::NodeId> running_maxima;
};

/// Whether it may be either stored or computed where it is needed.
bool is_elementwise(const tensor::Node& node);

}  // namespace supo::kernel
