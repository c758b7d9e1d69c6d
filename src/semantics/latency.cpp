#include "semantics/latency.hpp"

#include <algorithm>

#include "semantics/lift.hpp"

namespace supo::semantics {

bool has_variable_latency(Op op) {
  return (op >= Op::div_unsigned && op <= Op::rem_signed) || op == Op::deposit_bits ||
         op == Op::extract_bits || is_float(op);
}

bool is_iterative(x86::Mnemonic mnemonic) {
  return mnemonic == ZYDIS_MNEMONIC_BSF || mnemonic == ZYDIS_MNEMONIC_BSR ||
         mnemonic == ZYDIS_MNEMONIC_RCL || mnemonic == ZYDIS_MNEMONIC_RCR ||
         mnemonic == ZYDIS_MNEMONIC_VPCONFLICTD || mnemonic == ZYDIS_MNEMONIC_VPCONFLICTQ;
}

bool has_variable_latency(const x86::Form& form) {
  return is_iterative(form.mnemonic) ||
         std::ranges::any_of(lift(x86::example(form)).nodes, [](const Node& node) {
           return has_variable_latency(node.op) || node.op == Op::gather || node.op == Op::scatter;
         });
}

}  // namespace supo::semantics
