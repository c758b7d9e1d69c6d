#pragma once

#include "record/codec.hpp"
#include "tensor/spec.hpp"

namespace supo::kernel {

/// What is read must still be validated.
void describe_spec(record::Codec& json, tensor::Spec& spec);

/// Such as "f32[16, tokens]".
std::string annotation(const tensor::Spec& spec, const tensor::Array& array);
/// The kernel's prototype in C.
std::string prototype(const tensor::Spec& spec, bool names_parameters = true);
/// One line for each node, such as "%2 = sum %1 over i0".
std::vector<std::string> listing(const tensor::Spec& spec);

}  // namespace supo::kernel
