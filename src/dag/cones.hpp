#pragma once

#include <unordered_map>

#include "dag/evaluator.hpp"

namespace supo::dag {

/// A value as a function of a few others, its leaves.
using Cone = Evaluator;

/// Cut enumeration, as in technology mapping. `(a + b + 1) >> 1` has the cuts {a + b + 1},
/// {a + b} and {a, b}.
class Cones {
 public:
  explicit Cones(const Graph& graph) : graph_(graph) {}

  /// The small cones with one or two leaves, and that of the value's own arguments. The smallest
  /// come first.
  const std::vector<Cone>& of(Value value);

 private:
  struct Cut {
    std::vector<Value> leaves;
    unsigned size = 0;
  };

  const std::vector<Cut>& cuts(Value value);
  [[nodiscard]] Cone cone(Value root, const std::vector<Value>& leaves) const;

  const Graph& graph_;
  std::unordered_map<Value, std::vector<Cut>> cuts_;
  std::unordered_map<Value, std::vector<Cone>> cones_;
};

}  // namespace supo::dag
