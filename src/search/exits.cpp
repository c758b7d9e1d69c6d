#include "search/exits.hpp"

#include <algorithm>

#include "search/line.hpp"

namespace supo::search {
namespace {

using x86::Instruction;
using x86::RegisterFile;
using x86::RegisterSet;

/// Unset if control never reaches it.
std::optional<region::Exit> end_of(const region::Region& region) {
  for (const region::Exit& exit : region.exits()) {
    if (exit.is_end) return exit;
  }
  return std::nullopt;
}

/// The least low part of a register that holds all of it that is live.
x86::Register live_part(RegisterFile file, unsigned index, RegisterSet live) {
  x86::Register reg = x86::whole_register(file, index);
  live &= reg;
  for (const unsigned bits : {128U, 32U, 16U, 8U}) {
    const x86::Register part = x86::make_register(file, index, bits);
    const bool exists = file == (bits == 128 ? RegisterFile::vector : RegisterFile::gpr);
    if (exists && RegisterSet(part).contains(live)) reg = part;
  }
  return reg;
}

}  // namespace

x86::Program with_return(x86::Program program, const region::Region& region) {
  if (region.contract.exit_to(contract::kWindowEnd) == nullptr) return program;
  const auto goes_to_end = [&](const Instruction& instruction) {
    return leaves(instruction) &&
           program.symbols[instruction.address.symbol].name == contract::kWindowEnd;
  };
  std::vector<Instruction>& code = program.code;
  if (std::ranges::none_of(code, goes_to_end)) return program;
  if (code.back().form().flow == x86::Flow::jump && goes_to_end(code.back())) code.pop_back();
  for (Instruction& instruction : code) {
    if (!goes_to_end(instruction)) continue;
    instruction = {.immediate = static_cast<int64_t>(code.size()), .form_id = instruction.form_id};
  }
  code.push_back(make_return());
  program.offsets.resize(code.size());
  return program;
}

x86::Program with_exit_jump(x86::Program program, const region::Region& region) {
  // Without an end to jump to, a ret stays, and the prover refuses it.
  const std::optional<region::Exit> end = end_of(region);
  if (!end || end->symbol == x86::kNoSymbol) return program;
  const x86::Form& jump =
      *x86::find_form(ZYDIS_MNEMONIC_JMP, x86::Encoding::legacy, {{{x86::OperandKind::label}}});
  for (Instruction& instruction : program.code) {
    if (instruction.form().flow != x86::Flow::ret) continue;
    instruction = {.address = {.symbol = end->symbol}, .form_id = jump.id};
  }
  return program;
}

contract::Contract contract_at_return(const region::Region& region) {
  contract::Contract contract = region.contract;
  const std::optional<region::Exit> end = end_of(region);
  if (end && end->symbol == x86::kNoSymbol) return contract;
  const RegisterSet written = semantics::written_by(region.body.program.code);
  const RegisterSet live = end ? end->live : RegisterSet();
  contract.clobbers = RegisterSet::everything() - live.widened();
  for (const RegisterFile file : x86::kRegisterFiles) {
    for_each_bit(live.indices(file) & written.indices(file), [&](unsigned index) {
      contract.outputs.push_back(live_part(file, index, live));
      contract.clobbers |= x86::whole_register(file, index);
    });
  }
  return contract;
}

std::vector<RegisterSet> live_at_jumps(const region::Region& region) {
  std::vector<RegisterSet> live;
  for (const region::Exit& exit : region.exits()) {
    if (exit.symbol == x86::kNoSymbol) continue;
    live.resize(region.body.program.symbols.size());
    live[exit.symbol] = exit.live;
  }
  return live;
}

}  // namespace supo::search
