// A specification, evaluated on numbers.
#pragma once

#include "tensor/spec.hpp"

namespace supo::kernel {

/// The elements of each of some arrays.
using Numbers = std::vector<std::vector<double>>;

/// In double precision, or else in the precision of each node's type.
Numbers evaluate(const tensor::Spec& spec, const Numbers& inputs, int64_t length, bool is_exact);

}  // namespace supo::kernel
