#include "proof/rules/observed.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "proof/symbolic/state.hpp"

namespace supo::proof {

using x86::Flow;
using x86::RegisterSet;

namespace {

std::vector<x86::Flag> flags_in(RegisterSet set) {
  std::vector<x86::Flag> flags;
  for_each_bit(set.flags(), [&](unsigned flag) { flags.push_back(static_cast<x86::Flag>(flag)); });
  return flags;
}

std::vector<unsigned> part_ends(x86::RegisterFile file) {
  if (file == x86::RegisterFile::gpr) return {8, 16, 32, 64};
  if (file == x86::RegisterFile::vector) return {128, 512};
  return {64};
}

/// Neighbouring parts are joined.
std::vector<Part> parts_in(RegisterSet set) {
  std::vector<Part> parts;
  for (const x86::Register whole : whole_registers(set)) {
    unsigned low = 0;
    RegisterSet below;
    bool joins = false;
    for (const unsigned end : part_ends(whole.file)) {
      const x86::Register reg = x86::make_register(whole.file, whole.index, end);
      const bool is_in = set.overlaps(RegisterSet(reg) - below);
      if (is_in && joins) parts.back().reg = reg;
      if (is_in && !joins) parts.push_back({reg, low});
      joins = is_in;
      low = end;
      below = reg;
    }
  }
  return parts;
}

/// Only AMD leaves ZF undefined after these. Code for Intel's processors may rely on it to stay.
bool tests_a_bit(const x86::Instruction& instruction) {
  const x86::Mnemonic mnemonic = instruction.mnemonic();
  return mnemonic == ZYDIS_MNEMONIC_BT || mnemonic == ZYDIS_MNEMONIC_BTC ||
         mnemonic == ZYDIS_MNEMONIC_BTR || mnemonic == ZYDIS_MNEMONIC_BTS;
}

Observed observed_in_function(Flow flow, const contract::Contract& contract) {
  Observed observed;
  RegisterSet preserved = x86::abi::kCalleeSaved;
  if (flow != Flow::call) preserved |= RegisterSet::everything() - contract.clobbers;
  if (flow == Flow::ret) {
    observed.results = contract.outputs;
  } else {
    // The callee of a jump may return with any of the outputs as it found them.
    RegisterSet passed = x86::abi::kArguments;
    if (flow == Flow::jump) passed |= contract.live_out() - preserved;
    observed.results = whole_registers(passed);
    preserved -= passed.widened();
  }
  observed.preserved = whole_registers(preserved);
  observed.flags = flags_in(preserved);
  return observed;
}

}  // namespace

std::string name(Part part) {
  if (part.low == 0) return x86::name(part.reg);
  return fmt::format("{}[{}:{}]", x86::name(x86::whole_register(part.reg.file, part.reg.index)),
                     part.reg.bits - 1, part.low);
}

Observed observed_at(const x86::Program& program, uint32_t instruction,
                     const contract::Contract& contract) {
  const Flow flow = exit_flow(program, instruction);
  if (flow == Flow::trap) return {};
  if (contract.exits.empty()) {
    const x86::SymbolId to =
        flow == Flow::jump ? program.code[instruction].address.symbol : x86::kNoSymbol;
    const bool returns = to != x86::kNoSymbol && program.symbols[to].name == x86::abi::kReturnThunk;
    return observed_in_function(returns ? Flow::ret : flow, contract);
  }
  const contract::Exit* const exit = window_exit(program, instruction, contract);
  const RegisterSet live = exit == nullptr
                               ? RegisterSet::everything()
                               : exit->live | contract.pinned | x86::gpr(x86::rsp) | x86::Flag::df;
  RegisterSet excused = RegisterSet::status_flags();
  if (std::ranges::any_of(program.code, tests_a_bit)) excused -= x86::Flag::zf;
  return {.live = parts_in(live), .flags = flags_in(live), .excused = excused};
}

Flow exit_flow(const x86::Instruction& instruction) {
  return instruction.form().flow == Flow::branch ? Flow::jump : instruction.form().flow;
}

Flow exit_flow(const x86::Program& program, uint32_t instruction) {
  return instruction < program.code.size() ? exit_flow(program.code[instruction]) : Flow::ret;
}

const contract::Exit* window_exit(const x86::Program& program, uint32_t instruction,
                                  const contract::Contract& contract) {
  if (exit_flow(program, instruction) != Flow::jump) return nullptr;
  const x86::SymbolId symbol = program.code[instruction].address.symbol;
  return symbol == x86::kNoSymbol ? nullptr : contract.exit_to(program.symbols[symbol].name);
}

std::string describe_exit(const x86::Program& program, uint32_t instruction) {
  if (instruction >= program.code.size()) return "returns";
  const x86::Instruction& last = program.code[instruction];
  switch (exit_flow(last)) {
    case Flow::trap: return fmt::format("traps with {}", x86::name(last.mnemonic()));
    case Flow::jump: return "jumps to " + program.symbols[last.address.symbol].name;
    case Flow::call: return "calls " + program.symbols[last.address.symbol].name;
    default: return "returns";
  }
}

}  // namespace supo::proof
