// Lifting by renaming into webs. Each physical register first becomes one virtual register, which
// split_webs() then divides. The liveness of the parts of registers shows whether a partial write
// depends on the old value:
//
//     xor eax, eax          %2 = xor
//     cmp edi, esi          cmp %0, %1
//     setb al               %2 = setb %2      since the rest of eax is live
//     ret                   ret %2:rax

#include "mir/lift.hpp"

#include <algorithm>

#include "binary/frame.hpp"
#include "mir/forms.hpp"
#include "mir/liveness.hpp"
#include "semantics/effects.hpp"

namespace supo::mir {
namespace {

using x86::Flow;
using x86::RegisterFile;
using x86::RegisterSet;

class ProgramLifter {
 public:
  ProgramLifter(const x86::Program& program, const contract::Contract& contract,
                x86::Features features)
      : program_(program),
        contract_(contract),
        code_(program.code),
        function_(features | x86::required_features(program.code)),
        effects_(code_.size()),
        live_after_(code_.size()),
        is_dropped_(code_.size()) {
    function_.program = {.symbols = program.symbols,
                         .has_endbr = program.has_endbr,
                         .traps_after_returns = program.traps_after_returns};
    for (const RegisterFile file : x86::kRegisterFiles) {
      first_ids_[static_cast<size_t>(file)] = static_cast<RegId>(function_.registers.size());
      for (unsigned index = 0; index < register_count(file); ++index)
        function_.registers[function_.input(whole_register(file, index)).id].physical = index;
    }
    for (size_t i = 0; i < code_.size(); ++i) {
      effects_[i] = semantics::effects(code_[i]);
      changed_ |= effects_[i].writes;
      has_avx_ |= is_avx(code_[i]);
    }
  }

  Allocated run() && {
    drop_saves();
    find_liveness();
    drop_vzeroupper();
    make_blocks();
    return {std::move(function_), std::move(block_of_)};
  }

 private:
  [[nodiscard]] bool leaves(size_t i) const {
    return code_[i].form().flow != Flow::next && !code_[i].jumps_within();
  }

  /// A call that does not return sees the frame, which must then stay as it is.
  void drop_saves() {
    if (!contract_.owns_frame || !changed_.overlaps(x86::gpr(x86::rsp))) return;
    const std::vector<std::optional<binary::Frame>> frames = binary::trace_frames(program_);
    std::vector<bool> is_save(code_.size());
    RegisterSet saved = x86::gpr(x86::rsp);
    for (size_t i = 0; i < code_.size(); ++i) {
      const x86::Form& form = code_[i].form();
      if (form.flow == Flow::call) return;
      if (!(effects_[i].reads | effects_[i].writes).overlaps(x86::gpr(x86::rsp))) continue;
      const x86::Register reg = code_[i].reg(0);
      is_save[i] = (form.mnemonic == ZYDIS_MNEMONIC_PUSH || form.mnemonic == ZYDIS_MNEMONIC_POP) &&
                   form.specs[0].is_register() &&
                   !(contract_.inputs | contract_.clobbers).overlaps(reg) && frames[i + 1] &&
                   frames[i + 1]->registers[reg.index] == binary::FrameValue{reg.index};
      if (!is_save[i]) return;
      saved |= reg;
    }
    is_dropped_ = is_save;
    changed_ -= saved;
  }

  /// What an exit is given. SSE code leaves the upper halves alone, whichever registers it gets.
  [[nodiscard]] RegisterSet outputs(size_t exit) const {
    return (live_at_exit(code_[exit], program_, contract_) | x86::gpr(x86::rsp)) &
           (has_avx_ ? changed_.widened() : changed_.widened() - kUpperHalves);
  }

  void find_liveness() {
    const cfg::Graph graph = cfg::graph_of(code_);
    std::vector<RegisterSet> before(graph.size());
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (cfg::Node i = code_.size(); i-- > 0;) {
        if (leaves(i)) live_after_[i] = outputs(i);
        for (const cfg::Node next : graph.successors(i)) live_after_[i] |= before[next];
        const RegisterSet live = is_dropped_[i]
                                     ? live_after_[i]
                                     : (live_after_[i] - effects_[i].kills) | effects_[i].reads;
        has_changed |= std::exchange(before[i], live) != live;
      }
    }
  }

  /// Lowering puts it back at the exits. It stays where something reads the zeros.
  void drop_vzeroupper() {
    bool is_wide = false;
    bool clears = false;
    for (size_t i = 0; i < code_.size(); ++i) {
      is_wide |= code_[i].form().vector_bits() > 128;
      if (code_[i].mnemonic() != ZYDIS_MNEMONIC_VZEROUPPER) continue;
      clears = true;
      is_dropped_[i] = !live_after_[i].overlaps(effects_[i].kills);
    }
    function_.wants_vzeroupper = clears || !is_wide;
  }

  void make_blocks() {
    std::vector<std::optional<BlockId>> labels(code_.size());
    labels[0] = function_.add_block();
    for (const size_t target : x86::jump_targets(code_)) labels[target] = function_.add_block();
    std::vector<BlockId> side_exits;
    for (size_t i = 0; i < code_.size(); ++i) {
      const Flow before = i == 0 ? Flow::next : code_[i - 1].form().flow;
      if (before != Flow::next && !labels[i]) labels[i] = function_.add_block();
      if (labels[i]) {
        if (before == Flow::next || before == Flow::branch) last_block().next = labels[i];
        function_.layout.push_back(*labels[i]);
      }
      block_of_.push_back(function_.layout.back());
      if (is_dropped_[i]) continue;
      Instruction instruction = leaves(i) ? lift_exit(i) : lift_instruction(i);
      const Flow flow = code_[i].form().flow;
      std::optional<BlockId> target;
      if (code_[i].jumps_within()) {
        target = labels[static_cast<size_t>(code_[i].immediate)];
      } else if (flow == Flow::branch) {
        target = side_exits.emplace_back(function_.add_block());
        instruction.machine.form_id = forms_named("jmp")[0]->id;
        function_.blocks.back().code.push_back(instruction);
      }
      if (target) instruction = {{.immediate = *target, .form_id = code_[i].form_id}};
      if (target && flow == Flow::jump) {
        last_block().next = target;
      } else {
        last_block().code.push_back(std::move(instruction));
      }
    }
    function_.layout.insert(function_.layout.end(), side_exits.begin(), side_exits.end());
  }

  Block& last_block() { return function_.blocks[function_.layout.back()]; }

  [[nodiscard]] RegId id_of(RegisterFile file, unsigned index) const {
    return first_ids_[static_cast<size_t>(file)] + index;
  }

  [[nodiscard]] uint16_t bits_of(RegisterSet parts, RegisterFile file, unsigned index) const {
    const unsigned widest = file == RegisterFile::vector ? function_.widest(file) : 64;
    return static_cast<uint16_t>(std::min(extent(parts, file, index), widest));
  }

  [[nodiscard]] Instruction lift_exit(size_t i) const {
    Instruction exit{code_[i]};
    const RegisterSet live = outputs(i);
    for (const RegisterFile file : x86::kRegisterFiles) {
      for_each_bit(live.indices(file), [&](uint8_t index) {
        exit.operands.push_back(
            {.fixed = index, .bits = bits_of(live, file, index), .use = id_of(file, index)});
      });
    }
    return exit;
  }

  [[nodiscard]] Instruction lift_instruction(size_t i) const {
    Instruction instruction{code_[i]};
    for (const Role& role : roles_of(code_[i])) {
      const auto [file, index, bits, is_high_byte] = role.reg;
      Operand operand{role.field, role.is_fixed ? index : x86::kNoRegister};
      if (role.is_read && effects_[i].reads.overlaps(role.reg))
        operand.bits = is_high_byte ? 16 : bits;
      if (role.is_written) {
        operand.def = id_of(file, index);
        operand.bits =
            std::max(operand.bits, bits_of(live_after_[i] - effects_[i].kills, file, index));
      }
      if (operand.bits == 0 && role.field >= Operand::base && !role.is_written) operand.bits = bits;
      if (operand.bits != 0) operand.use = id_of(file, index);
      if (operand.bits != 0 || role.is_written) instruction.operands.push_back(operand);
    }
    return instruction;
  }

  const x86::Program& program_;
  const contract::Contract& contract_;
  const std::vector<x86::Instruction>& code_;
  Function function_;
  std::array<RegId, 3> first_ids_{};  ///< By RegisterFile.
  RegisterSet changed_;
  bool has_avx_ = false;
  std::vector<semantics::Effects> effects_;
  std::vector<RegisterSet> live_after_;
  std::vector<bool> is_dropped_;
  std::vector<BlockId> block_of_;
};

}  // namespace

Function lift(const x86::Program& program, const contract::Contract& contract,
              x86::Features features) {
  return with_webs(lift_as_allocated(program, contract, features).function);
}

Allocated lift_as_allocated(const x86::Program& program, const contract::Contract& contract,
                            x86::Features features) {
  return ProgramLifter(program, contract, features).run();
}

Function with_webs(Function function) {
  split_webs(function);
  const std::vector<uint16_t> bits = used_bits(function);
  for (RegId id = 0; id < bits.size(); ++id) {
    if (bits[id] != 0) function.registers[id].bits = bits[id];
  }
  return function;
}

}  // namespace supo::mir
