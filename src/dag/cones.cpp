#include "dag/cones.hpp"

#include <algorithm>

namespace supo::dag {
namespace {

constexpr size_t kMostLeaves = 2;
constexpr size_t kMostCuts = 28;
/// In nodes, where one that is used twice counts twice, and a change of width not at all.
constexpr unsigned kLargestCone = 24;

}  // namespace

const std::vector<Cones::Cut>& Cones::cuts(Value value) {
  if (const auto known = cuts_.find(value); known != cuts_.end()) return known->second;
  if (value->is_constant()) return cuts_[value] = {{}};
  std::vector<Cut> merged;
  if (!value->is_variable()) merged.push_back({{}, value->is_resize() ? 0U : 1U});
  for (const Value arg : value->args) {
    std::vector<Cut> wider;
    for (const Cut& theirs : cuts(arg)) {
      for (const Cut& ours : merged) {
        Cut both{{}, ours.size + theirs.size};
        std::ranges::set_union(ours.leaves, theirs.leaves, std::back_inserter(both.leaves), {},
                               &Node::id, &Node::id);
        if (both.leaves.size() <= kMostLeaves && both.size <= kLargestCone &&
            std::ranges::count(wider, both.leaves, &Cut::leaves) == 0) {
          wider.push_back(std::move(both));
        }
      }
    }
    merged = std::move(wider);
  }
  std::ranges::stable_sort(merged, {}, &Cut::size);
  merged.resize(std::min(merged.size(), kMostCuts));
  merged.insert(merged.begin(), {{value}});
  return cuts_[value] = std::move(merged);
}

/// The leaves are in the order of their first use, so that cones of one structure agree on it.
Cone Cones::cone(Value root, const std::vector<Value>& leaves) const {
  std::vector<Value> ordered;
  const Cone unordered(graph_, {&root, 1}, leaves);
  for (const Value node : unordered.inner()) {
    for (const Value arg : node->args) {
      if (std::ranges::count(leaves, arg) != 0 && std::ranges::count(ordered, arg) == 0)
        ordered.push_back(arg);
    }
  }
  return {graph_, {&root, 1}, ordered};
}

const std::vector<Cone>& Cones::of(Value value) {
  const auto [known, is_new] = cones_.try_emplace(value);
  if (!is_new || value->args.empty()) return known->second;
  if (value->args.size() == 3 && semantics::is_float(value->op))
    known->second.push_back(cone(value, value->args));
  for (const Cut& cut : std::span(cuts(value)).subspan(1))
    known->second.push_back(cone(value, cut.leaves));
  return known->second;
}

}  // namespace supo::dag
