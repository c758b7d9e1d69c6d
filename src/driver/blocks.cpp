#include "driver/blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/flow_graph.hpp"
#include "analysis/referent.hpp"

namespace supo::driver {
namespace {

class BlockCutter {
 public:
  BlockCutter(const binary::File& file, const binary::Function& function)
      : file_(file), graph_(analysis::build_flow_graph(file)) {
    const std::vector<binary::Extent> parts = file.parts(function);
    for (size_t part = 0; part < parts.size(); ++part) {
      add_part(parts[part], part == 0 ? "" : part == 1 ? "cold+" : fmt::format("cold{}+", part));
    }
  }

  std::vector<Block> cut() && {
    std::set<NodeId> leaders;
    for (const NodeId id : order_) {
      for (const auto& [to, edge] : edges_of(id)) {
        if (edge != Edge::next || branches(id)) leaders.insert(to);
      }
    }
    std::vector<Block> blocks;
    std::map<NodeId, size_t> block_of;
    NodeId follower = analysis::kNoNode;
    for (const NodeId id : order_) {
      if (id != follower || leaders.contains(id)) blocks.push_back({labels_.at(id)});
      blocks.back().lines.push_back(text_of(graph_.nodes[id]));
      block_of[id] = blocks.size() - 1;
      follower = graph_.nodes[id].next;
    }
    for (const auto& [id, block] : block_of) {
      for (const auto& [to, edge] : edges_of(id)) {
        if (edge == Edge::next && block_of.at(to) == block) continue;
        blocks[block].successors.emplace(block_of.at(to), edge);
      }
    }
    return blocks;
  }

 private:
  using NodeId = analysis::NodeId;
  using Edge = Block::Edge;

  void add_part(const binary::Extent& part, const std::string& prefix) {
    auto node = std::ranges::lower_bound(graph_.nodes, part.start(), {}, &analysis::Node::place);
    for (; node != graph_.nodes.end() && node->place < binary::Place(part.section, part.end);
         ++node) {
      if (node->is_padding) continue;
      order_.push_back(static_cast<NodeId>(node - graph_.nodes.begin()));
      labels_[order_.back()] = fmt::format("{}{:#x}", prefix, node->place.second - part.begin);
    }
  }

  [[nodiscard]] std::optional<binary::PlacedInstruction> decode(const analysis::Node& node) const {
    const auto [section, address] = node.place;
    return binary::decode_at(file_.object().sections[section].bytes.subspan(address), address);
  }

  [[nodiscard]] bool branches(NodeId id) const {
    const auto instruction = decode(graph_.nodes[id]);
    return instruction && instruction->is_direct_transfer() && !instruction->is_call();
  }

  [[nodiscard]] std::vector<std::pair<NodeId, Edge>> edges_of(NodeId id) const {
    const analysis::Node& node = graph_.nodes[id];
    std::vector<std::pair<NodeId, Edge>> edges{{node.next, Edge::next},
                                               node.is_call
                                                   ? std::pair(node.landing_pad, Edge::exception)
                                                   : std::pair(node.target, Edge::taken)};
    if (node.table != analysis::kNoTable) {
      for (const NodeId to : graph_.tables[node.table]) edges.emplace_back(to, Edge::table);
    }
    std::erase_if(edges, [&](const auto& edge) { return !labels_.contains(edge.first); });
    return edges;
  }

  [[nodiscard]] std::string name_of(const analysis::Referent& referent) const {
    if (referent.symbol != nullptr && !referent.symbol->name.empty()) return referent.symbol->name;
    if (!referent.place) return "";
    const auto [section, address] = *referent.place;
    for (const binary::Function& function : file_.functions()) {
      if (function.section == section && function.address == address) return function.name;
    }
    return fmt::format("{}+{:#x}", file_.object().sections[section].name, address);
  }

  [[nodiscard]] std::string text_of(const analysis::Node& node) const {
    const auto instruction = decode(node);
    if (!instruction) return "(no instruction)";
    const std::string text = to_string(*instruction, node.place.second);
    const std::string name =
        !node.is_call && labels_.contains(node.target)
            ? labels_.at(node.target)
            : name_of(analysis::referent_of(file_.object(), node.place.first, *instruction));
    if (name.empty()) {
      const bool is_lost = node.is_indirect && !node.is_call && node.table == analysis::kNoTable;
      return is_lost ? text + "  # to an unknown place" : text;
    }
    return instruction->is_direct_transfer() ? text.substr(0, text.rfind(' ') + 1) + name
                                             : text + "  # " + name;
  }

  const binary::File& file_;
  analysis::FlowGraph graph_;
  std::vector<NodeId> order_;
  std::map<NodeId, std::string> labels_;  ///< Of all the function's instructions.
};

}  // namespace

std::vector<Block> basic_blocks(const binary::File& file, const binary::Function& function) {
  return BlockCutter(file, function).cut();
}

}  // namespace supo::driver
