// Forward dataflow analysis of the stack pointer and of the callee-saved values:
//
//     push rbp          rsp = entry rsp - 8, and the slot there holds the entry rbp
//     mov rbp, rsp      rbp = entry rsp - 8
//     and rsp, -32      rsp = a new unknown, A
//     push rbx          rsp = A - 8, and the slot there holds the entry rbx
//
// A store through any other pointer is taken to miss the slots, as the stack is private.

#include "binary/frame.hpp"

#include <utility>

#include "x86/encode.hpp"
#include "x86/usage.hpp"
#include "x86/zydis.hpp"

namespace supo::binary {
namespace {

using x86::Instruction;
using x86::OperandKind;
using x86::rbp;
using x86::rsp;
using Known = std::optional<FrameValue>;

constexpr int64_t kSlotBytes = 8;

Known plus(Known value, int64_t amount) { return value ? Known(value->plus(amount)) : value; }

void forget_registers(Frame& frame, x86::RegisterSet registers) {
  for_each_bit(registers.indices(x86::RegisterFile::gpr),
               [&](unsigned index) { frame.registers[index].reset(); });
}

void forget_slots_below(Frame& frame, Known limit) {
  if (!limit) return;
  std::erase_if(frame.slots, [&](const auto& slot) {
    return slot.first.origin == limit->origin && slot.first.offset < limit->offset;
  });
}

/// Works out the frame after one instruction.
class Step {
 public:
  Step(const Frame& before, const Instruction& instruction)
      : before_(before), after_(before), instruction_(instruction), form_(instruction.form()) {}

  Frame run(const x86::RawInstruction& raw, uint32_t new_origin) && {
    const x86::RegisterSet writes = x86::usage_of(raw).writes;
    forget_registers(after_, writes);
    for (const ZydisDecodedOperand& operand : raw.all_operands()) {
      if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && form_.accesses_memory_operand() &&
          operand.visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT &&
          (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) {
        store(address(before_), operand.size / 8, std::nullopt);
      }
    }
    follow_values();
    Known& stack = after_.registers[rsp];
    if (!stack && writes.overlaps(x86::gpr(rsp))) stack = FrameValue{new_origin};
    forget_slots_below(after_, plus(stack, -x86::abi::kRedZone));
    return std::move(after_);
  }

 private:
  void follow_values() {
    const Known stack = before_.registers[rsp];
    const bool has_immediate = form_.immediate_operand() != nullptr;
    const int64_t size = form_.specs[0].bits == 16 && !has_immediate ? 2 : kSlotBytes;
    switch (form_.mnemonic) {
      case ZYDIS_MNEMONIC_MOV: return write(0, read(1), before_);
      case ZYDIS_MNEMONIC_LEA: return write(0, address(before_), before_);
      case ZYDIS_MNEMONIC_INC: return add(1);
      case ZYDIS_MNEMONIC_DEC: return add(-1);
      case ZYDIS_MNEMONIC_ADD:
        if (has_immediate) add(instruction_.immediate);
        return;
      case ZYDIS_MNEMONIC_SUB:
        if (has_immediate) add(-instruction_.immediate);
        return;
      case ZYDIS_MNEMONIC_XCHG: write(0, read(1), before_); return write(1, read(0), before_);
      case ZYDIS_MNEMONIC_PUSH:
        after_.registers[rsp] = plus(stack, -size);
        return store(plus(stack, -size), size, read(0));
      case ZYDIS_MNEMONIC_POP:
        after_.registers[rsp] = plus(stack, size);
        after_.slots = before_.slots;  // The address of `pop [rsp]` comes from the new rsp.
        return write(0, load(stack), after_);
      case ZYDIS_MNEMONIC_LEAVE:
        after_.registers[rsp] = plus(before_.registers[rbp], kSlotBytes);
        after_.registers[rbp] = load(before_.registers[rbp]);
        return;
      default: return;
    }
  }

  void add(int64_t amount) { write(0, plus(read(0), amount), before_); }

  [[nodiscard]] Known address(const Frame& frame) const {
    const x86::Address& address = instruction_.address;
    if (address.base == x86::kNoRegister || address.index != x86::kNoRegister ||
        address.symbol != x86::kNoSymbol) {
      return std::nullopt;
    }
    return plus(frame.registers[address.base], address.displacement);
  }

  [[nodiscard]] Known load(Known from) const {
    const auto slot = from ? before_.slots.find(*from) : before_.slots.end();
    return slot == before_.slots.end() ? Known() : slot->second;
  }

  void store(Known to, int64_t size, Known value) {
    const bool is_stack = to && (to->origin == rsp || to->origin > FrameValue::kReturnAddress);
    if (!is_stack) return;
    after_.slots.erase(after_.slots.upper_bound(to->plus(-kSlotBytes)),
                       after_.slots.lower_bound(to->plus(size)));
    if (value && size == kSlotBytes) after_.slots[*to] = *value;
  }

  [[nodiscard]] Known read(unsigned operand) const {
    const x86::OperandSpec& spec = form_.specs[operand];
    if (spec.bits != 64) return std::nullopt;
    if (spec.kind == OperandKind::memory) return load(address(before_));
    if (spec.kind != OperandKind::gpr) return std::nullopt;
    return before_.registers[instruction_.registers[operand]];
  }

  void write(unsigned operand, Known value, const Frame& for_address) {
    const x86::OperandSpec& spec = form_.specs[operand];
    if (spec.kind == OperandKind::memory) {
      store(address(for_address), spec.bits / 8, value);
    } else {
      after_.registers[instruction_.registers[operand]] = spec.bits == 64 ? value : Known();
    }
  }

  const Frame& before_;
  Frame after_;
  const Instruction& instruction_;
  const x86::Form& form_;
};

/// Keeps in `frame` what `other` agrees with, and says whether that changed it.
bool merge(std::optional<Frame>& frame, const Frame& other) {
  Frame common = frame.value_or(other);
  for (size_t i = 0; i < common.registers.size(); ++i) {
    if (common.registers[i] != other.registers[i]) common.registers[i].reset();
  }
  std::erase_if(common.slots, [&](const auto& slot) {
    const auto found = other.slots.find(slot.first);
    return found == other.slots.end() || found->second != slot.second;
  });
  return std::exchange(frame, common) != common;
}

}  // namespace

Frame entry_frame() {
  Frame frame;
  for (uint32_t i = 0; i < frame.registers.size(); ++i) frame.registers[i] = FrameValue{i};
  frame.slots[{rsp}] = {FrameValue::kReturnAddress};
  return frame;
}

std::vector<std::optional<Frame>> trace_frames(const x86::Program& program) {
  std::vector<std::optional<Frame>> frames(program.code.size());
  std::vector<size_t> pending;
  const auto reach = [&](size_t index, Frame frame) {
    if (index >= frames.size()) return;
    if (program.code[index].form().flow == x86::Flow::call) {
      forget_registers(frame, x86::abi::kCallerSaved);
      forget_slots_below(frame, frame.registers[rsp]);
    }
    if (merge(frames[index], frame)) pending.push_back(index);
  };
  x86::Encoder encoder;
  for (reach(0, entry_frame()); !pending.empty();) {
    const size_t index = pending.back();
    pending.pop_back();
    const Instruction& instruction = program.code[index];
    const x86::Flow flow = instruction.form().flow;
    const Frame before = frames[index].value();
    if (instruction.jumps_within()) reach(static_cast<size_t>(instruction.immediate), before);
    const bool returns =
        flow == x86::Flow::call && !program.symbols.at(instruction.address.symbol).never_returns;
    if (flow == x86::Flow::branch || returns) reach(index + 1, before);
    if (flow != x86::Flow::next) continue;
    const x86::RawInstruction raw = x86::decode_raw(encoder.encode(instruction).span()).value();
    const auto new_origin = static_cast<uint32_t>(FrameValue::kReturnAddress + 1 + index);
    reach(index + 1, Step(before, instruction).run(raw, new_origin));
  }
  return frames;
}

}  // namespace supo::binary
