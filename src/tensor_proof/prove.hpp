#pragma once

#include "tensor/spec.hpp"
#include "x86/program.hpp"

namespace supo::tensor_proof {

struct Proof {
  std::string obstacle;  ///< Empty if it is proved.
  int64_t stack_bytes = 0;
  int64_t block = 0;  ///< The induction was over blocks of this length.
};

/// That the code computes the specification over the reals, for every length, and touches nothing
/// but its arrays, its constants and its frame. It may take minutes and gigabytes.
Proof prove(const tensor::Spec& spec, const x86::MachineCode& code, unsigned threads);

/// In words, all that a proof rests on.
std::vector<std::string> assumptions(const tensor::Spec& spec, const x86::MachineCode& code);

}  // namespace supo::tensor_proof
