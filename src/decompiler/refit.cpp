// Register allocation, once more. The compiler's code is lifted to virtual registers, and each
// access to a register's symbol becomes a copy:
//
//   mov rcx, [rip+supo.in.r9]        %2 = mov %1       with %1 in r9 at the entry
//   lea rax, [rcx+rcx*2]             %3 = lea [%2+%2*2]
//   mov [rip+supo.out.r9], rax       %4 = mov %3
//   jmp exit0                        jmp exit0         with %4 in r9
#include "decompiler/refit.hpp"

#include <algorithm>
#include <map>

#include "dag/liveness.hpp"
#include "decompiler/decompile.hpp"
#include "mir/forms.hpp"
#include "mir/lift.hpp"
#include "mir/lower.hpp"
#include "semantics/effects.hpp"
#include "support/error.hpp"

namespace supo::decompiler {
namespace {

using x86::RegisterSet;

constexpr std::string_view kInput = "supo.in.";
constexpr std::string_view kOutput = "supo.out.";

bool is_register_symbol(std::string_view name) {
  return name.starts_with(kInput) || name.starts_with(kOutput);
}

const x86::Symbol* symbol_named(std::string_view name, const region::Region& region) {
  const std::vector<x86::Symbol>& symbols = region.body.program.symbols;
  for (size_t id = 0; id < symbols.size(); ++id) {
    if (name == fmt::format("{}{}", kSymbolPrefix, id)) return &symbols[id];
  }
  return nullptr;
}

void drop_register_symbols(x86::Program& program) {
  for (size_t id = program.symbols.size(); id-- > 0;) {
    if (!is_register_symbol(program.symbols[id].name)) continue;
    program.symbols.erase(program.symbols.begin() + static_cast<ptrdiff_t>(id));
    for (x86::Instruction& instruction : program.code) {
      x86::SymbolId& symbol = instruction.address.symbol;
      if (symbol != x86::kNoSymbol && symbol > id) --symbol;
    }
  }
}

/// Code that leaves by a jump never restores what it has saved.
void drop_saves(x86::Program& program) {
  for (size_t i = program.code.size(); i-- > 0;) {
    if (program.code[i].mnemonic() != ZYDIS_MNEMONIC_PUSH) continue;
    program.code.erase(program.code.begin() + static_cast<ptrdiff_t>(i));
    for (x86::Instruction& jump : program.code) {
      if (jump.jumps_within() && static_cast<size_t>(jump.immediate) > i) --jump.immediate;
    }
  }
}

/// The contract that the compiler has kept to.
contract::Contract as_compiled(const region::Region& region, bool names_registers) {
  contract::Contract contract = region.contract;
  const RegisterSet written = semantics::written_by(region.body.program.code);
  std::erase_if(contract.outputs,
                [&](x86::Register it) { return names_registers || !written.overlaps(it); });
  for (contract::Exit& exit : contract.exits) exit.live = {};
  contract.clobbers = x86::abi::kCallerSaved;
  contract.pinned = {};
  return contract;
}

void bind_registers(mir::Function& function) {
  std::map<std::string, mir::Operand> outputs;
  for (mir::Block& block : function.blocks) {
    for (mir::Instruction& instruction : block.code) {
      const x86::SymbolId id = instruction.machine.address.symbol;
      if (id == x86::kNoSymbol || !is_register_symbol(function.program.symbols[id].name)) continue;
      const std::string& symbol = function.program.symbols[id].name;
      std::optional<x86::Register> reg = x86::parse_register(symbol.substr(symbol.rfind('.') + 1));
      if (!reg || instruction.operands.size() != 1 ||
          function.registers[instruction.operands[0].reg()].file != reg->file) {
        fail<Unsupported>("'{}' is no register of that kind", symbol.substr(symbol.rfind('.') + 1));
      }
      const mir::Operand own = instruction.operands[0];
      reg->bits = instruction.machine.form().specs.at(own.field).bits;
      if (symbol.starts_with(kInput)) {
        instruction = make_move(function, own.def, function.input(*reg).id, reg->bits);
        continue;
      }
      const auto [output, is_new] = outputs.try_emplace(symbol);
      if (is_new)
        output->second = {.fixed = reg->index,
                          .bits = reg->bits,
                          .use = function.add_register(reg->file, reg->bits).id};
      instruction = make_move(function, output->second.use, own.use, reg->bits);
    }
  }
  // At an exit for which the code gives it no value, a register keeps the one that it came with.
  for (const auto& [symbol, output] : outputs) {
    const mir::Reg old = function.input(
        make_register(function.registers[output.use].file, output.fixed, output.bits));
    function.blocks[0].code.push_back(make_move(function, output.use, old.id, output.bits));
    for (mir::Block& block : function.blocks) {
      if (!block.code.empty() && block.code.back().is_exit())
        block.code.back().operands.push_back(output);
    }
  }
}

}  // namespace

bool is_lifted_name(std::string_view name, const region::Region& region) {
  return is_register_symbol(name) || symbol_named(name, region) != nullptr;
}

x86::Program refit(x86::Program compiled, const region::Region& region, x86::Features features) {
  const contract::Contract& contract = region.contract;
  for (x86::Symbol& symbol : compiled.symbols) {
    if (const x86::Symbol* const own = symbol_named(symbol.name, region)) symbol = *own;
  }
  const bool names_registers =
      !region.is_whole() || std::ranges::any_of(compiled.symbols, [](const auto& it) {
        return is_register_symbol(it.name);
      });
  const RegisterSet written = semantics::written_by(compiled.code);
  const contract::Contract kept = as_compiled(region, names_registers);
  const RegisterSet needed = contract.live_out() - dag::outputs_of(kept).widened();
  if (!names_registers && !needed.overlaps(written & x86::abi::kCallerSaved)) return compiled;

  if (!contract.owns_frame) drop_saves(compiled);
  mir::Function function = mir::lift(compiled, kept, features);
  bind_registers(function);
  x86::Program program = mir::lower(std::move(function), contract);
  drop_register_symbols(program);
  return program;
}

}  // namespace supo::decompiler
