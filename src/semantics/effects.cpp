#include "semantics/effects.hpp"

#include <array>
#include <vector>

#include "semantics/lift.hpp"

namespace supo::semantics {
namespace {

using x86::RegisterSet;

void add_write(Effects& effects, RegisterSet written, bool always) {
  effects.writes |= written;
  if (always) effects.kills |= written;
}

void add_node(Effects& effects, const Node& node) {
  const auto flag = static_cast<x86::Flag>(node.immediate);
  switch (node.op) {
    case Op::read: effects.reads |= RegisterSet(node.reg) - effects.kills; break;
    case Op::read_flag: effects.reads |= RegisterSet(flag) - effects.kills; break;
    case Op::write: {
      const bool is_partial = node.reg.file == x86::RegisterFile::vector && node.reg.bits != 128 &&
                              node.reg.bits != 512;
      add_write(effects, node.reg, !is_partial);
      break;
    }
    case Op::write_and_clear: add_write(effects, RegisterSet(node.reg).widened(), true); break;
    case Op::write_flag: add_write(effects, flag, node.args[1] == kNoValue); break;
    case Op::undefine_flag:
      add_write(effects, flag, node.args[0] == kNoValue);
      effects.undefines |= static_cast<uint8_t>(1U << node.immediate);
      break;
    case Op::load:
    case Op::gather: effects.loads = true; break;
    case Op::store:
    case Op::scatter: effects.stores = true; break;
    case Op::fault_if: effects.may_fault = true; break;
    default: break;
  }
}

/// The IR of vzeroupper copies each xmm to itself, which is neither a use nor a change.
Effects clearing_of_upper_parts() {
  RegisterSet upper = RegisterSet::of(x86::RegisterFile::vector, 0xffff);
  for (unsigned i = 0; i < 16; ++i) upper -= x86::vector(i, 128);
  return {.writes = upper, .kills = upper};
}

RegisterSet address_registers(const x86::Address& address, const x86::OperandSpec& spec) {
  RegisterSet set;
  if (address.base != x86::kNoRegister) set |= x86::gpr(address.base);
  if (spec.kind == x86::OperandKind::vector_index) {
    set |= x86::vector(address.index, spec.vector_bits);
  } else if (address.index != x86::kNoRegister) {
    set |= x86::gpr(address.index);
  }
  return set;
}

/// The effects of a form, apart from the choice of registers.
struct Pattern {
  /// As if each were register 0.
  struct Operand {
    RegisterSet reads;
    RegisterSet writes;
    RegisterSet kills;
  };

  Effects implicit;
  std::array<Operand, x86::kMaxOperands> operands;
  /// If not 0, this operand and the one before are not read when they are the same register.
  uint8_t cancelling = 0;
  bool merges = false;  ///< A write mask without zeroing makes it read its destination.
  bool varies = false;  ///< The immediate says which operands are read, so no pattern serves.
};

uint8_t find_cancelling_operands(const x86::Form& form) {
  x86::Instruction sample = x86::example(form);
  const unsigned last = form.operand_count - (form.immediate_operand() != nullptr ? 2U : 1U);
  if (last < 1 || last >= form.operand_count || !form.specs[last].is_register() ||
      form.specs[last] != form.specs[last - 1]) {
    return 0;
  }
  sample.registers[last - 1] = sample.registers[last];
  return effects(sample).reads.overlaps(sample.reg(last)) ? 0 : static_cast<uint8_t>(last);
}

bool merges(const x86::Form& form) {
  if (!form.can_zero) return false;
  x86::Instruction sample = x86::example(form);
  sample.mask = 1;
  return effects(sample).reads.overlaps(sample.reg(0));
}

Pattern pattern_of(const x86::Form& form) {
  x86::Instruction sample = x86::example(form);
  Pattern pattern{.implicit = effects(sample),
                  .cancelling = find_cancelling_operands(form),
                  .merges = merges(form),
                  .varies = form.mnemonic == ZYDIS_MNEMONIC_VPTERNLOGD ||
                            form.mnemonic == ZYDIS_MNEMONIC_VPTERNLOGQ};
  Effects& rest = pattern.implicit;
  if (form.immediate_operand() != nullptr) {
    sample.immediate = 0x69;  // Tries another immediate, in case the example's is a special case.
    rest.reads |= effects(sample).reads;
  }
  const auto take = [&](RegisterSet used, unsigned index) {
    const Pattern::Operand share{(rest.reads & used).renamed(index, 0),
                                 (rest.writes & used).renamed(index, 0),
                                 (rest.kills & used).renamed(index, 0)};
    rest.reads -= used;
    rest.writes -= used;
    rest.kills -= used;
    return share;
  };
  for (unsigned i = 0; i < form.operand_count; ++i) {
    if (form.specs[i].is_register()) {
      pattern.operands[i] = take(RegisterSet(sample.reg(i)).widened(), sample.registers[i]);
    } else if (form.specs[i].has_address()) {
      rest.reads -= address_registers(sample.address, form.specs[i]);
    }
  }
  if (form.must_mask) take(x86::mask(sample.mask), sample.mask);
  return pattern;
}

std::vector<Pattern> all_patterns() {
  std::vector<Pattern> patterns(x86::all_forms().size());
  for (const x86::Form& form : x86::all_forms()) {
    if (is_modelled(form)) patterns[form.id] = pattern_of(form);
  }
  return patterns;
}

}  // namespace

Effects effects(const x86::Instruction& instruction) {
  if (instruction.mnemonic() == ZYDIS_MNEMONIC_VZEROUPPER) return clearing_of_upper_parts();
  thread_local Block block;
  lift(instruction, block);
  Effects result;
  for (const Node& node : block.nodes) add_node(result, node);
  return result;
}

x86::RegisterSet written_by(std::span<const x86::Instruction> code) {
  x86::RegisterSet written;
  for (const x86::Instruction& instruction : code) written |= effects(instruction).writes;
  return written;
}

Effects quick_effects(const x86::Instruction& instruction) {
  static const std::vector<Pattern> patterns = all_patterns();
  const Pattern& pattern = patterns[instruction.form_id];
  if (pattern.varies) return effects(instruction);
  const x86::Form& form = instruction.form();
  const unsigned second = pattern.cancelling;
  const bool cancels =
      second != 0 && instruction.registers[second] == instruction.registers[second - 1];

  Effects result = pattern.implicit;
  for (unsigned i = 0; i < form.operand_count; ++i) {
    const Pattern::Operand& operand = pattern.operands[i];
    const unsigned index = instruction.registers[i];
    if (!cancels || (i != second && i + 1 != second))
      result.reads |= operand.reads.renamed(0, index);
    result.writes |= operand.writes.renamed(0, index);
    result.kills |= operand.kills.renamed(0, index);
    if (form.specs[i].has_address())
      result.reads |= address_registers(instruction.address, form.specs[i]);
  }
  if (instruction.mask != 0) {
    const RegisterSet mask = x86::mask(instruction.mask);
    result.reads |= mask;
    if (!instruction.zeroing && pattern.merges) result.reads |= instruction.reg(0);
    if (result.stores && !form.suppresses_faults) result.loads = true;
    if (form.must_mask) add_write(result, mask, true);
  }
  return result;
}

}  // namespace supo::semantics
