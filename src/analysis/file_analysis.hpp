#pragma once

#include <memory>
#include <mutex>

#include "analysis/liveness.hpp"

namespace supo::analysis {

/// The control flow and the liveness of a whole file.
class FileAnalysis {
 public:
  explicit FileAnalysis(FlowGraph flow) : graph(std::move(flow)) {}

  FlowGraph graph;

  /// It is solved when it is first needed.
  [[nodiscard]] const Liveness& liveness() const {
    std::call_once(is_solved_, [&] { liveness_ = std::make_unique<Liveness>(graph); });
    return *liveness_;
  }

  /// Made once, and shared by all copies of the file and all threads.
  static std::shared_ptr<const FileAnalysis> of(const binary::File& file) {
    return std::static_pointer_cast<const FileAnalysis>(file.analysis(
        [&] { return std::make_shared<const FileAnalysis>(build_flow_graph(file)); }));
  }

  /// The instruction that starts there, or that the padding there leads to; or kNoNode.
  [[nodiscard]] NodeId node_after_padding(Place place) const {
    NodeId node = graph.node_at(place);
    while (node != kNoNode && graph.nodes[node].is_padding) {
      place.second += graph.nodes[node].size;
      node = graph.node_at(place);
    }
    return node;
  }

 private:
  mutable std::once_flag is_solved_;
  mutable std::unique_ptr<Liveness> liveness_;
};

}  // namespace supo::analysis
