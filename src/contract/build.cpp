// A contract starts from the safe default, and each source of knowledge then narrows it: DWARF,
// overridden by the user's options. Last come the callers, which can only make it stricter.

#include "contract/build.hpp"

#include <algorithm>

#include "analysis/callees.hpp"
#include "analysis/callers.hpp"
#include "binary/dwarf.hpp"
#include "binary/sweep.hpp"
#include "contract/classify.hpp"
#include "contract/declared.hpp"
#include "contract/preconditions.hpp"
#include "contract/signature.hpp"
#include "support/error.hpp"

namespace supo::contract {
namespace {

using binary::CType;
using binary::DebugInfo;
using binary::Prototype;
using x86::Register;
using x86::RegisterFile;
using x86::RegisterSet;
using Convention = DebugInfo::Convention;
using Source = Contract::Source;

constexpr RegisterSet kMicrosoftCalleeSaved =
    RegisterSet::of({x86::rsi, x86::rdi}) | RegisterSet::of(RegisterFile::vector, 0xffc0);

/// gcc does not record `ms_abi`. It shows in a parameter that arrives where System V would not put
/// it, while none arrives in rdi or rsi.
Convention convention_of(const DebugInfo& debug) {
  if (debug.convention != Convention::system_v || !debug.prototype || !debug.parameters_are_exact) {
    return debug.convention;
  }
  const auto parameters = place_parameters(*debug.prototype).value_or(std::vector<Parameter>{});
  bool is_misplaced = false;
  for (const auto& [name, reg] : debug.arrivals) {
    if (reg == x86::gpr(x86::rdi) || reg == x86::gpr(x86::rsi)) return Convention::system_v;
    const auto expected = std::ranges::find(parameters, name, &Parameter::name);
    if (expected == parameters.end() || !expected->reg) continue;
    const bool is_wide_vector = expected->bytes > 16;
    const bool is_there = reg && RegisterSet(*reg).overlaps(*expected->reg);
    is_misplaced |= !is_there && !is_wide_vector;
  }
  return is_misplaced ? Convention::microsoft : Convention::system_v;
}

unsigned widest_register_bytes(const binary::File& file, const binary::Function& function) {
  unsigned bits = 0;
  binary::sweep(file.code(function).bytes, 0, [&](const binary::PlacedInstruction& instruction) {
    for (const ZydisDecodedOperand& operand : instruction.all_operands()) {
      if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
      bits = std::max<unsigned>(bits, operand.size);
    }
  });
  return bits / 8;
}

/// Compiled without AVX or AVX-512, a vector of that width goes in memory or in several registers.
/// DWARF is the same either way, so only the code can tell.
bool is_passed_as_declared(const CType& type, unsigned register_bytes) {
  return type.kind != CType::Kind::vector || type.size <= std::max(register_bytes, 16U);
}

void use_debug_prototype(Contract& contract, const Prototype& prototype, bool parameters_are_exact,
                         unsigned register_bytes) {
  if (!is_passed_as_declared(prototype.result, register_bytes)) {
    if (prototype.result.size == 64) {
      contract.outputs.insert(contract.outputs.end(), {x86::vector(2), x86::vector(3)});
    }
    return;
  }
  use_result(contract, prototype.result, Source::dwarf);
  const auto is_certain = [&](const auto& parameter) {
    return is_passed_as_declared(parameter.type, register_bytes);
  };
  if (parameters_are_exact && std::ranges::all_of(prototype.parameters, is_certain)) {
    use_parameters(contract, prototype);
  }
}

/// The narrowest low part of a register that holds all of it that is in `set`.
Register covering(RegisterFile file, unsigned index, RegisterSet set) {
  const RegisterSet parts = set & x86::whole_register(file, index);
  unsigned bits = file == RegisterFile::gpr ? 8 : file == RegisterFile::vector ? 128 : 64;
  while (!RegisterSet(x86::make_register(file, index, bits)).contains(parts)) bits *= 2;
  return x86::make_register(file, index, bits == 256 ? 512 : bits);
}

void add_output(Contract& contract, Register reg) {
  const auto is_within = [](Register part, Register whole) {
    return part.bits <= whole.bits && RegisterSet(whole).contains(part);
  };
  if (std::ranges::any_of(contract.outputs, [&](Register old) { return is_within(reg, old); }))
    return;
  std::erase_if(contract.outputs, [&](Register old) { return is_within(old, reg); });
  contract.outputs.push_back(reg);
}

void use_callers(Contract& contract, const analysis::CallerConstraints& callers) {
  const RegisterSet kept = (x86::abi::kCallerSaved - callers.may_clobber()).widened();
  contract.clobbers -= kept;
  if (!callers.may_have_private_convention) return;

  const RegisterSet results = callers.live_after_calls & contract.clobbers;
  contract.clobbers -= results & RegisterSet::status_flags();
  for (const RegisterFile file : x86::kRegisterFiles) {
    for_each_bit(results.indices(file),
                 [&](unsigned index) { add_output(contract, covering(file, index, results)); });
  }
}

bool callee_shares_memory(const binary::File& file, const binary::Function& function) {
  try {
    return std::ranges::any_of(analysis::find_callees(file, function).functions,
                               [&](const binary::Function& callee) {
                                 return binary::read_debug_info(file, callee).shares_memory;
                               });
  } catch (const Unsupported&) {
    return false;  // Its calls are not followed.
  }
}

Contract declared_contract(const binary::File& file, const binary::Function& function,
                           const Options& options) {
  const DebugInfo debug = binary::read_debug_info(file, function);
  Contract contract = safe_default();
  contract.keep_accesses = debug.shares_memory || callee_shares_memory(file, function);
  if (debug.prototype) contract.signature = to_string(*debug.prototype);

  const Convention convention = convention_of(debug);
  if (convention != Convention::system_v) {
    if (options.signature) {
      fail<Unsupported>(
          "{}: {} does not use the System V convention, which --signature assumes; use --live-out",
          file.path().string(), function.demangled);
    }
    contract.clobbers = convention == Convention::microsoft
                            ? contract.clobbers - kMicrosoftCalleeSaved
                            : RegisterSet::status_flags();
  } else if (debug.prototype) {
    use_debug_prototype(contract, *debug.prototype, debug.parameters_are_exact,
                        widest_register_bytes(file, function));
  }
  use_options(contract, options);
  return contract;
}

}  // namespace

Contract build(const binary::File& file, const binary::Function& function, const Options& options) {
  Contract contract = declared_contract(file, function, options);
  use_callers(contract, analysis::analyse_callers(file, function));
  return contract;
}

Contract narrow(Contract contract, const binary::File& file, const binary::Function& function) {
  const Contract own = declared_contract(file, function, {});
  contract.clobbers = contract.clobbers & own.clobbers;
  contract.keep_accesses |= own.keep_accesses;
  if (contract.source == Source::safe_default || contract.source == own.source) {
    for (const Register output : own.outputs) add_output(contract, output);
    contract.parameters = own.parameters;
  }
  rebind_formulas(contract);
  // mold makes every symbol local that it does not export, which changes no convention.
  binary::Function as_compiled = function;
  as_compiled.is_local &= !binary::read_debug_info(file, function).is_external;
  use_callers(contract, analysis::analyse_callers(file, as_compiled));
  return contract;
}

}  // namespace supo::contract
