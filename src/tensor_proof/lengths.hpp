// The lengths that one run of the proof covers.
#pragma once

#include <cstdint>
#include <optional>

#include "tensor/spec.hpp"

namespace supo::tensor_proof {

/// A first block, any number of middle blocks, and a tail. In the model of an array, one middle
/// block stands for all. With no blocks, the length is just the tail.
struct Lengths {
  int64_t block = 0;
  int64_t tail = 0;

  [[nodiscard]] int64_t in_model() const { return 2 * block + tail; }
  [[nodiscard]] bool is_in_middle(int64_t position) const {
    return position >= block && position < 2 * block;
  }
  [[nodiscard]] bool is_in_middle(const tensor::Array& array, int64_t element) const {
    return block != 0 && array.has_length() && is_in_middle(element / array.inner() % in_model());
  }
};

}  // namespace supo::tensor_proof
