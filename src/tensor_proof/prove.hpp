#pragma once

#include "tensor/spec.hpp"
#include "tensor_proof/code.hpp"
#include "x86/program.hpp"

namespace supo::tensor_proof {

struct Proof {
  std::string obstacle;  ///< Empty if it is proved.
  int64_t stack_bytes = 0;
};

/// That the code computes the specification over the reals, for every length, and touches nothing
/// but its arrays, its constants and its frame. It may take minutes and gigabytes.
Proof prove(const tensor::Spec& spec, const x86::MachineCode& code, unsigned threads,
            Role role = Role::kernel);

/// In words, all that a proof rests on. A guard tests the length and the overlap, so that they need
/// not be assumed.
std::vector<std::string> assumptions(const tensor::Spec& spec, const x86::MachineCode& code,
                                     bool is_guarded = false);

}  // namespace supo::tensor_proof
