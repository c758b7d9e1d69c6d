#pragma once

#include "record/codec.hpp"
#include "tensor/spec.hpp"

namespace supo::kernel {

/// What is read must still be validated.
void describe_spec(record::Codec& json, tensor::Spec& spec);

/// A line for each argument, such as "x: f32[16, tokens]".
std::vector<std::string> annotations(const tensor::Spec& spec, tensor::Scope scope);
/// The kernel's prototype in C.
std::string prototype(const tensor::Spec& spec, tensor::Scope scope = tensor::Scope::whole,
                      bool names_parameters = true);
/// One line for each node, such as "%2 = sum %1 over i0".
std::vector<std::string> listing(const tensor::Spec& spec);

}  // namespace supo::kernel
