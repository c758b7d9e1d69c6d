// Software fault isolation. Most instructions run as they are. One that has an address borrows a
// register to go through the memory guard, and one that names rsp borrows a register to stand in
// for it:
//
//   add eax, [rsp+8]    mov  [scratch], rbp         call [locate_read]
//                       mov  rbp, [stack_pointer]   mov  rbp, [address]
//                       lea  rbp, [rbp+8]           add  eax, [rbp]
//                       mov  [address], rbp         mov  rbp, [scratch]
//                       mov  [access], 4
#include "sandbox/native/translate.hpp"

#include <algorithm>
#include <cassert>

#include "semantics/effects.hpp"
#include "semantics/lift.hpp"

namespace supo::sandbox::native {
namespace {

namespace ax = asmjit::x86;
using x86::Flow;
using x86::Instruction;
using x86::OperandKind;
using x86::RegisterFile;

constexpr x86::OperandSpec kRegister{OperandKind::gpr, x86::kNoRegister, 64};
constexpr x86::OperandSpec kMemory{OperandKind::memory, x86::kNoRegister, 64};

Instruction make_move(const x86::OperandSpec& to, const x86::OperandSpec& from) {
  return {.form_id = x86::find_form(ZYDIS_MNEMONIC_MOV, x86::Encoding::legacy, {{to, from}})->id};
}

bool is_own_constant(x86::SymbolId symbol) {
  return symbol >= kFirstOwnConstant && symbol != x86::kNoSymbol;
}

/// Whether all that it does to memory is an access to the whole of its operand.
bool has_plain_access(const x86::Form& form) {
  using semantics::Op;
  return std::ranges::all_of(semantics::lift(x86::example(form)).nodes, [&](const auto& node) {
    if (node.op != Op::load && node.op != Op::store) {
      return node.op != Op::gather && node.op != Op::scatter;
    }
    return form.accesses_memory_operand() && node.args[1] == semantics::kNoValue;
  });
}

/// Hands out registers that an instruction does not use. None needs a REX prefix, so all go with
/// ah.
class ScratchRegisters {
 public:
  ScratchRegisters(const Instruction& instruction, const semantics::Effects& effects)
      : free_(kCandidates & ~(effects.reads | effects.writes).indices(RegisterFile::gpr)) {
    for (unsigned i = 0; i < instruction.form().operand_count; ++i) {
      if (instruction.form().specs[i].kind <= OperandKind::high_byte) {
        free_ &= ~(1U << instruction.registers[i]);
      }
    }
  }

  uint8_t take(const Context& context, ax::Assembler& assembler) {
    assert(free_ != 0);
    const auto index = static_cast<uint8_t>(std::bit_width(free_) - 1);
    free_ &= ~(1U << index);
    assembler.mov(at(context.scratch[count_]), ax::gpq(index));
    return taken_[count_++] = index;
  }

  void restore(const Context& context, ax::Assembler& assembler) const {
    for (unsigned i = 0; i < count_; ++i) assembler.mov(ax::gpq(taken_[i]), at(context.scratch[i]));
  }

 private:
  static constexpr uint32_t kCandidates = 0xff & ~(1U << x86::rsp);

  uint32_t free_;
  std::array<uint8_t, 2> taken_{};
  unsigned count_ = 0;
};

/// One bit for each operand that is rsp, or a part of it.
unsigned stack_pointer_operands(const Instruction& instruction) {
  if (std::ranges::count(instruction.registers, x86::rsp) == 0) return 0;
  unsigned operands = 0;
  for (unsigned i = 0; i < instruction.form().operand_count; ++i) {
    if (instruction.form().specs[i].kind == OperandKind::gpr &&
        instruction.registers[i] == x86::rsp) {
      operands |= 1U << i;
    }
  }
  return operands;
}

}  // namespace

Translator::Translator(const Context& context, x86::Features host)
    : context_(context),
      host_(host),
      start_(a_.newLabel()),
      handlings_(x86::all_forms().size()),
      cache_(kCached) {
  a_.bind(start_.as<asmjit::Label>());
}

void Translator::make(const Instruction& instruction, Translation& translation) {
  a_._bufferPtr = a_._bufferData;  // setOffset(0), without its bookkeeping.
  const bool written = write(instruction) && a_.offset() <= translation.bytes.size();
  translation.instruction = instruction;
  translation.size = written ? static_cast<uint8_t>(a_.offset()) : 0;
  translation.ends_in_jump = instruction.jumps_within();
  constexpr size_t kUsualBytes = 16;
  std::memcpy(translation.bytes.data(), a_.bufferData(), kUsualBytes);
  if (translation.size > kUsualBytes)
    std::memcpy(translation.bytes.data(), a_.bufferData(), translation.bytes.size());
}

Translator::Handling Translator::handling_of(const x86::Form& form) {
  Handling& handling = handlings_[form.id];
  if (handling != Handling::unknown) return handling;
  const semantics::Effects effects = semantics::effects(x86::example(form));
  if (!host_.contains(form.features) || !has_plain_access(form) || semantics::is_estimate(form) ||
      (effects.reads | effects.writes).overlaps(x86::gpr(x86::rsp)) ||
      effects.writes.overlaps(x86::Flag::df)) {
    return handling = Handling::refused;
  }
  const bool divides = form.mnemonic == ZYDIS_MNEMONIC_DIV || form.mnemonic == ZYDIS_MNEMONIC_IDIV;
  if (divides) return handling = Handling::division;
  return handling = form.accesses_memory_operand() ? Handling::access : Handling::plain;
}

bool Translator::write(const Instruction& instruction) {
  const x86::Form& form = instruction.form();
  if (form.flow != Flow::next) {
    write_control(instruction);
    return true;
  }
  const Handling handling = handling_of(form);
  if (handling == Handling::refused) return write_stack_operation(instruction);
  const x86::Address& address = instruction.address;
  const bool is_harmless = handling == Handling::plain && address.base != x86::rsp &&
                           address.symbol == x86::kNoSymbol &&
                           stack_pointer_operands(instruction) == 0;
  if (is_harmless) return x86::emit(a_, form, instruction) == asmjit::kErrorOk;
  return write_guarded(instruction);
}

bool Translator::write_stack_operation(const Instruction& instruction) {
  const auto move_stack_pointer = [&](uint8_t from, int32_t by) {
    a_.push(ax::rax);
    if (from == x86::rsp) {
      a_.mov(ax::rax, at(context_.stack_pointer));
      from = x86::rax;
    }
    a_.lea(ax::rax, ax::ptr(ax::gpq(from), by));
    a_.mov(at(context_.stack_pointer), ax::rax);
    a_.pop(ax::rax);
  };
  const auto pop = [&](uint8_t reg, uint8_t top) {
    Instruction load = make_move(kRegister, kMemory);
    load.registers[0] = reg;
    load.address = {.displacement = -8, .base = x86::rsp};
    move_stack_pointer(top, 8);
    return write_guarded(load);
  };
  const x86::Mnemonic mnemonic = instruction.mnemonic();
  if (mnemonic == ZYDIS_MNEMONIC_LEAVE) return pop(x86::rbp, x86::rbp);
  if (instruction.form().specs[0] != kRegister) return false;
  if (mnemonic == ZYDIS_MNEMONIC_POP) return pop(instruction.registers[0], x86::rsp);
  if (mnemonic != ZYDIS_MNEMONIC_PUSH) return false;
  Instruction store = make_move(kMemory, kRegister);
  store.registers[1] = instruction.registers[0];
  store.address = {.displacement = -8, .base = x86::rsp};
  const bool written = write_guarded(store);
  move_stack_pointer(x86::rsp, -8);
  return written;
}

bool Translator::write_guarded(const Instruction& instruction) {
  const x86::Form& form = instruction.form();
  const x86::Address& address = instruction.address;
  const x86::OperandSpec* spec = form.address_operand();
  const semantics::Effects effects = semantics::quick_effects(instruction);
  ScratchRegisters scratches(instruction, effects);

  asmjit::Operand memory;
  if (is_own_constant(address.symbol)) {
    // The engine has checked that the constant exists.
    if (address != x86::Address{.symbol = address.symbol} || !effects.loads || effects.stores) {
      return false;
    }
    const uint64_t place = address_of(&context_.constants[address.symbol - kFirstOwnConstant]);
    memory = x86::to_asmjit({.displacement = static_cast<int32_t>(place)}, *spec);
  } else if (spec != nullptr) {
    if (instruction.mask != 0 && form.suppresses_faults) return false;
    const uint8_t scratch = scratches.take(context_, a_);
    write_address(instruction, scratch);
    if (spec->is_memory()) {
      a_.mov(at(context_.address), ax::gpq(scratch));
      a_.mov(at(context_.access), spec->bits / 8U | (form.alignment - 1U) << 8);
      a_.call(at(effects.stores ? context_.locate_write : context_.locate_read));
      a_.mov(ax::gpq(scratch), at(context_.address));
    }
    memory = x86::to_asmjit({.base = scratch}, *spec);
  }

  Instruction real = instruction;
  const unsigned rsp_operands = stack_pointer_operands(instruction);
  const uint8_t substitute = rsp_operands != 0 ? scratches.take(context_, a_) : x86::kNoRegister;
  for_each_bit(rsp_operands, [&](unsigned operand) { real.registers[operand] = substitute; });
  if (rsp_operands != 0) a_.mov(ax::gpq(substitute), at(context_.stack_pointer));

  const asmjit::Operand* target = spec != nullptr ? &memory : nullptr;
  if (handling_of(form) == Handling::division) write_division_guard(real, target);
  if (x86::emit(a_, form, real, target) != asmjit::kErrorOk) return false;
  if (rsp_operands != 0) a_.mov(at(context_.stack_pointer), ax::gpq(substitute));
  scratches.restore(context_, a_);
  return true;
}

void Translator::write_address(const Instruction& instruction, uint8_t scratch) {
  constexpr x86::OperandSpec kAddress{OperandKind::address};
  const ax::Gp result = ax::gpq(scratch);
  x86::Address address = instruction.address;
  if (address.base == x86::rsp) {
    a_.mov(result, at(context_.stack_pointer));
    address.base = scratch;
  }
  a_.lea(result, x86::to_asmjit(address, kAddress));
  if (address.symbol != x86::kNoSymbol) {
    a_.lea(result, ax::ptr(result, static_cast<int32_t>(symbol_address(address.symbol))));
  }
}

void Translator::write_division_guard(const Instruction& instruction,
                                      const asmjit::Operand* memory) {
  const unsigned bits = instruction.form().specs[0].bits;
  const ax::Mem divisor = at(context_.divisor).cloneResized(bits / 8);
  if (memory == nullptr) {
    a_.mov(divisor, x86::to_asmjit(instruction.reg(0)).as<ax::Gp>());
  } else {
    const auto accumulator = x86::to_asmjit(x86::gpr(x86::rax, bits)).as<ax::Gp>();
    a_.push(ax::rax);
    a_.mov(accumulator, memory->as<ax::Mem>());
    a_.mov(divisor, accumulator);
    a_.pop(ax::rax);
  }
  const bool is_signed = instruction.mnemonic() == ZYDIS_MNEMONIC_IDIV;
  a_.call(at(context_.check_division[division_guard(is_signed, bits)]));
}

void Translator::write_ending(Ending ending, x86::SymbolId destination) {
  a_.mov(at(context_.ending), static_cast<int32_t>(pack_ending(ending, destination)));
  a_.ret();
}

void Translator::write_control(const Instruction& instruction) {
  const x86::Form& form = instruction.form();
  if (form.flow == Flow::ret) return static_cast<void>(a_.ret());
  if (form.flow == Flow::trap) return write_ending(Ending::trapped);
  const bool stays = instruction.jumps_within();
  if (stays && instruction.immediate == 0) {
    a_.long_();
    x86::emit(a_, form, instruction, &start_);
    return;
  }

  // The opposite branch skips what follows. Its opcode differs in the lowest bit.
  if (form.flow == Flow::branch) {
    a_.short_();
    x86::emit(a_, form, instruction, &start_);
  }
  if (stays) {
    a_.call(at(context_.spend_fuel));
    a_.long_().jmp(start_.as<asmjit::Label>());
  } else {
    write_ending(Ending::left, instruction.address.symbol);
  }
  if (form.flow == Flow::branch) {
    a_.bufferData()[0] ^= 1;
    a_.bufferData()[1] = static_cast<uint8_t>(a_.offset() - 2);
  }
}

}  // namespace supo::sandbox::native
