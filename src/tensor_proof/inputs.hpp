// The inputs' elements as unknowns, and the specification's results in terms of those.
#pragma once

#include "tensor_proof/lengths.hpp"
#include "tensor_proof/values.hpp"

namespace supo::tensor_proof {

class Inputs {
 public:
  Inputs(const tensor::Spec& spec, Lengths lengths, Values& values);

  /// Of the array's model.
  Value element(unsigned input, int64_t index) {
    ExpressionId& id = elements_[input][index];
    if (id == 0) id = new_element(input, index);
    return values_.data(id);
  }
  Value length();

  /// The normal form of each element of each result's model.
  std::vector<std::vector<Polynomial>> expected_results();

 private:
  ExpressionId new_element(unsigned input, int64_t index);

  const tensor::Spec& spec_;
  Lengths lengths_;
  Values& values_;
  std::vector<std::vector<ExpressionId>> elements_;
};

inline Sort sort_of(tensor::Type type) { return is_float(type) ? Sort::real : Sort::integer; }

}  // namespace supo::tensor_proof
