// A specification that is being rewritten. Equal nodes are one.
#pragma once

#include <map>

#include "tensor/spec.hpp"

namespace supo::kernel {

class Graph {
 public:
  /// Takes out of each sum the factors that it does not range over, and multiplies by a reciprocal
  /// where many values have one divisor that is never tiny.
  explicit Graph(const tensor::Spec& original);

  [[nodiscard]] const tensor::Spec& spec() const { return spec_; }
  [[nodiscard]] const tensor::Node& operator[](tensor::NodeId id) const { return spec_.nodes[id]; }

  tensor::NodeId add(tensor::Node node);
  tensor::NodeId apply(tensor::Op op, std::vector<tensor::NodeId> args);
  tensor::NodeId constant(tensor::Type type, double value);

  /// Those of a product, or else the node itself.
  [[nodiscard]] std::vector<tensor::NodeId> factors(tensor::NodeId id) const;
  /// By node, whether any of the roots depends on it.
  [[nodiscard]] std::vector<bool> reached_from(const std::vector<tensor::NodeId>& roots) const;

 private:
  [[nodiscard]] bool is_never_tiny(tensor::NodeId id) const;
  tensor::NodeId simplify(tensor::Node node);
  tensor::NodeId product(const std::vector<tensor::NodeId>& all);

  tensor::Spec spec_;
  std::map<tensor::Node, tensor::NodeId> ids_;
};

}  // namespace supo::kernel
