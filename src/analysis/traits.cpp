// A compiler emits no dead code, so a write that liveness calls dead has a purpose that the usual
// convention does not show:
//
//     push rcx
//     ...
//     pop rcx           saved: the caller relies on rcx, though System V lets it change
//     xor edx, edx      wiped: rdx held something that must not be left behind
//     ret

#include "analysis/traits.hpp"

#include <bit>

#include "analysis/file_analysis.hpp"
#include "binary/sweep.hpp"

namespace supo::analysis {
namespace {

using binary::PlacedInstruction;
using x86::RegisterFile;
using x86::RegisterSet;

constexpr RegisterSet kScratch = x86::abi::kCallerSaved - RegisterSet::status_flags();

/// A compiler gives up a whole register for a write to any part of it, except that it knows that
/// vzeroupper spares the low parts.
RegisterSet as_compilers_see(RegisterSet written) {
  RegisterSet high_parts = RegisterSet::all(RegisterFile::vector);
  for (unsigned i = 0; i < register_count(RegisterFile::vector); ++i) {
    high_parts -= x86::vector(i, 128);
  }
  return written | (written - high_parts).widened();
}

bool names(const ZydisDecodedOperand& operand, ZydisRegister reg) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.reg.value == reg;
}

bool is_memory(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type == ZYDIS_MEMOP_TYPE_MEM;
}

bool is_synchronising(const PlacedInstruction& instruction) {
  const ZydisMnemonic mnemonic = instruction.info.mnemonic;
  return (instruction.info.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0 ||
         (mnemonic == ZYDIS_MNEMONIC_XCHG && is_memory(instruction.operands[0])) ||
         mnemonic == ZYDIS_MNEMONIC_MFENCE || mnemonic == ZYDIS_MNEMONIC_SFENCE ||
         mnemonic == ZYDIS_MNEMONIC_LFENCE || mnemonic == ZYDIS_MNEMONIC_PAUSE;
}

bool takes_stack_address(const PlacedInstruction& instruction) {
  const ZydisMnemonic mnemonic = instruction.info.mnemonic;
  const auto& operands = instruction.operands;
  if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
      names(operands[0], ZYDIS_REGISTER_RSP) && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
    return false;
  const auto is_rsp = [](const ZydisDecodedOperand& operand) {
    const ZydisRegister reg = operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? operand.reg.value
                              : operand.type == ZYDIS_OPERAND_TYPE_MEMORY && !is_memory(operand)
                                  ? operand.mem.base
                                  : ZYDIS_REGISTER_NONE;
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) == ZYDIS_REGISTER_RSP;
  };
  return mnemonic == ZYDIS_MNEMONIC_ENTER || mnemonic == ZYDIS_MNEMONIC_LEAVE ||
         std::ranges::any_of(
             instruction.all_operands().first(instruction.info.operand_count_visible), is_rsp);
}

class TraitFinder {
 public:
  TraitFinder(const binary::File& file, const binary::Function& function, RegisterSet results)
      : file_(file), function_(function), analysis_(FileAnalysis::of(file)), results_(results) {}

  FunctionTraits find() && {
    const FlowGraph& graph = analysis_->graph;
    const Liveness& liveness = analysis_->liveness();
    for (const binary::Extent& part : file_.parts(function_)) {
      for (NodeId id = graph.node_at(part.start()); id < graph.nodes.size(); ++id) {
        const auto [section, address] = graph.nodes[id].place;
        if (!part.contains(section, address)) break;
        const auto instruction =
            binary::decode_at(file_.object().sections[section].bytes.subspan(address), address);
        traits_.takes_stack_address |= !instruction;
        if (instruction && !graph.nodes[id].is_padding) visit(graph.nodes[id], *instruction);
      }
    }
    if (is_entered_from_outside()) {
      traits_.takes_stack_address = true;
      traits_.lowest_escapes.fill(INT32_MIN);
    }
    const RoutineId routine = graph.routine_at({function_.section, function_.address});
    const Summary whole = liveness.summary(graph.routines[routine].entry);
    traits_.written = as_compilers_see(whole.changes) & x86::abi::kCallerSaved;
    // An argument that is reloaded may be the result, but rax holds no argument.
    const RegisterSet results =
        has_call_ || leaves_file_ ? results_ : results_ - x86::gpr(x86::rax);
    traits_.saved = (restored_ & spilled_ & whole.reads & kScratch).widened() - results.widened();
    // Around a call, one push and one pop only align the stack.
    if (has_call_ && is_one_gpr(traits_.saved)) traits_.saved = {};
    if (restores_flags_) traits_.saved |= RegisterSet::status_flags();
    traits_.reloaded = liveness.restored_by(graph.routines[routine]) | traits_.saved;
    traits_.inputs = (whole.reads & read_ & kScratch) - traits_.saved;
    if (leaves_file_) traits_.unusual_arguments |= unread_ - x86::abi::kArguments;
    traits_.avoids_red_zone = !has_call_ && !realigns_ && !traits_.uses_red_zone && lowered_ > 0 &&
                              lowered_ <= x86::abi::kRedZone;
    return traits_;
  }

 private:
  static bool is_one_gpr(RegisterSet set) {
    return std::has_single_bit(set.indices(RegisterFile::gpr)) &&
           RegisterSet::all(RegisterFile::gpr).contains(set);
  }

  /// Code that jumps into its middle shares its frame, and has not been seen: a cold part that only
  /// a jump table leads to, a window that was moved, or another function.
  [[nodiscard]] bool is_entered_from_outside() const {
    const std::vector<binary::Extent> parts = file_.parts(function_);
    const auto is_foreign = [&](const EntryPoint& way) {
      return way.kind == EntryPoint::Kind::jump && way.place != parts[0].start() &&
             std::ranges::none_of(parts, [&](const binary::Extent& part) {
               return part.contains(way.from.first, way.from.second);
             });
    };
    return std::ranges::any_of(parts, [&](const binary::Extent& part) {
      return std::ranges::any_of(analysis_->graph.entry_points_in(part), is_foreign);
    });
  }

  void visit(const Node& node, const PlacedInstruction& instruction) {
    has_call_ |= node.is_call;
    restores_flags_ |= instruction.info.mnemonic == ZYDIS_MNEMONIC_POPFQ;
    leaves_file_ |= node.leaves_file;
    traits_.synchronises |= is_synchronising(instruction);
    spilled_ |= instruction.spilled_register();
    if (!node.is_call && !instruction.is_direct_transfer() &&
        node.usage->reads != RegisterSet::everything()) {
      read_ |= node.usage->reads;
    }
    for (const ZydisDecodedOperand& operand : instruction.all_operands()) {
      if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
      traits_.widest_register_bytes = std::max(traits_.widest_register_bytes, operand.size / 8U);
      if (ZydisRegisterGetClass(operand.reg.value) == ZYDIS_REGCLASS_XMM)
        traits_.uses_sse |= instruction.info.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    }
    traits_.uses_avx |= instruction.info.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    note_use_at_entry(node, instruction);
    note_tail_call(node);
    note_stack_use(instruction);
    note_escape(instruction);
    traits_.takes_stack_address |= takes_stack_address(instruction);
    note_unread_write(node, instruction);
  }

  /// It follows the path that takes no branch.
  void note_use_at_entry(const Node& node, const PlacedInstruction& instruction) {
    constexpr std::array kUses{ZYDIS_MNEMONIC_CMP, ZYDIS_MNEMONIC_TEST, ZYDIS_MNEMONIC_MOVZX,
                               ZYDIS_MNEMONIC_MOVSX, ZYDIS_MNEMONIC_MOVSXD};
    if (std::ranges::count(kUses, instruction.info.mnemonic) != 0)
      traits_.used_at_entry |= (node.usage->reads & as_at_entry_).widened();
    as_at_entry_ -= node.usage->writes.widened();
    if (node.is_call || node.next == kNoNode) as_at_entry_ = {};
  }

  void note_tail_call(const Node& node) {
    const FlowGraph& graph = analysis_->graph;
    const Liveness& liveness = analysis_->liveness();
    if (node.is_call || node.target == kNoNode || graph.nodes[node.target].routine == node.routine)
      return;
    RegisterSet read = liveness.summary(node.target).reads;
    if (read == RegisterSet::everything()) read = kScratch;
    traits_.unusual_arguments |= read & (x86::abi::kCallerSaved - x86::abi::kArguments);
  }

  /// It reads the instructions in the order of their addresses, which suits a prologue.
  void note_stack_use(const PlacedInstruction& instruction) {
    const ZydisMnemonic mnemonic = instruction.info.mnemonic;
    const auto& operands = instruction.operands;
    if (names(operands[0], ZYDIS_REGISTER_RSP)) {
      const bool is_by_constant = operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
      const int64_t amount = is_by_constant ? operands[1].imm.value.s : 0;
      if (mnemonic == ZYDIS_MNEMONIC_SUB) lowered_ += amount;
      if (mnemonic == ZYDIS_MNEMONIC_ADD) lowered_ += std::max<int64_t>(-amount, 0);
      realigns_ |=
          mnemonic == ZYDIS_MNEMONIC_AND || (mnemonic == ZYDIS_MNEMONIC_SUB && amount == 0);
    }
    if (mnemonic == ZYDIS_MNEMONIC_MOV && names(operands[0], ZYDIS_REGISTER_RBP) &&
        names(operands[1], ZYDIS_REGISTER_RSP)) {
      pushed_below_rbp_ = 0;
    }
    if (mnemonic == ZYDIS_MNEMONIC_PUSH && pushed_below_rbp_) *pushed_below_rbp_ += 8;
    for (size_t i = 0; i < instruction.info.operand_count_visible; ++i) {
      if (operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
      const int64_t depth = -operands[i].mem.disp.value;
      traits_.uses_red_zone |= operands[i].mem.base == ZYDIS_REGISTER_RSP
                                   ? depth > 0
                                   : operands[i].mem.base == ZYDIS_REGISTER_RBP &&
                                         pushed_below_rbp_ && depth > *pushed_below_rbp_ + lowered_;
    }
  }

  /// Arguments that have been pushed make the distance from rsp look longer than it is.
  void note_escape(const PlacedInstruction& instruction) {
    const ZydisMnemonic mnemonic = instruction.info.mnemonic;
    const auto& operands = instruction.operands;
    const bool moves_rsp = names(operands[0], ZYDIS_REGISTER_RSP);
    if (mnemonic == ZYDIS_MNEMONIC_PUSH && lowered_ > 0) pushed_ += 16;
    if (moves_rsp && mnemonic == ZYDIS_MNEMONIC_ADD) pushed_ = 0;
    const bool sets_frame =
        pushed_below_rbp_ == 0 && lowered_ == 0 && names(operands[0], ZYDIS_REGISTER_RBP);
    if (moves_rsp || sets_frame || instruction.info.operand_count_visible != 2) return;

    const bool is_lea = mnemonic == ZYDIS_MNEMONIC_LEA;
    const auto is_from = [&](ZydisRegister reg) {
      return is_lea ? operands[1].mem.base == reg : names(operands[1], reg);
    };
    const int64_t offset = is_lea ? operands[1].mem.disp.value : 0;
    auto& [from_rsp, from_rbp] = traits_.lowest_escapes;
    if (is_from(ZYDIS_REGISTER_RSP)) {
      from_rsp = static_cast<int32_t>(std::min<int64_t>(from_rsp, offset - pushed_));
      from_rbp = INT32_MIN;
    } else if (pushed_below_rbp_ && is_from(ZYDIS_REGISTER_RBP)) {
      from_rbp = static_cast<int32_t>(std::min<int64_t>(from_rbp, offset));
      from_rsp = INT32_MIN;
    }
  }

  void note_unread_write(const Node& node, const PlacedInstruction& instruction) {
    const RegisterSet reads = node.usage->reads;
    const RegisterSet written = node.usage->kills - RegisterSet::status_flags();
    const bool is_move = instruction.info.meta.category == ZYDIS_CATEGORY_DATAXFER;
    const bool makes_constant =
        !node.is_call && instruction.info.mnemonic != ZYDIS_MNEMONIC_VZEROUPPER &&
        std::ranges::none_of(instruction.all_operands(), is_memory) &&
        !instruction.relative_field() && (reads.empty() || (is_move && constants_.contains(reads)));
    constants_ = makes_constant ? constants_ | written : constants_ - node.usage->writes;
    if (node.is_call || node.target != kNoNode || node.next == kNoNode) constants_ = {};

    const Summary after = analysis_->liveness().summary(node.next);
    const RegisterSet unread = written.widened() - after.reads.widened();
    restored_ |= instruction.reloaded_register() & unread & after.passes;
    if (instruction.reloaded_register().empty() && (is_move || makes_constant)) unread_ |= unread;
    const RegisterSet left = (unread & after.passes & kScratch).widened() - results_.widened();
    if (makes_constant && !left.empty()) traits_.wiped |= left | reads.widened();
    // Unoptimised code has dead constants of its own, and wipes only when it is done with its
    // frame.
    const auto is_in_frame = [&](const ZydisDecodedOperand& operand) {
      return pushed_below_rbp_ && is_memory(operand) && operand.mem.base == ZYDIS_REGISTER_RBP;
    };
    if (std::ranges::any_of(instruction.all_operands(), is_in_frame)) {
      is_unoptimised_ |= instruction.spilled_register().overlaps(x86::gpr(x86::rdi)) ||
                         names(instruction.operands[1], ZYDIS_REGISTER_EDI);
      if (is_unoptimised_ && !instruction.reloaded_register().overlaps(x86::abi::kCalleeSaved))
        traits_.wiped = {};
    }
  }

  const binary::File& file_;
  const binary::Function& function_;
  std::shared_ptr<const FileAnalysis> analysis_;
  RegisterSet results_;
  FunctionTraits traits_;

  RegisterSet read_;
  RegisterSet as_at_entry_ = RegisterSet::all(RegisterFile::gpr);
  RegisterSet spilled_;
  RegisterSet restored_;
  RegisterSet unread_;
  RegisterSet constants_;  ///< What holds a constant, so far in the basic block.
  int64_t lowered_ = 0;
  int64_t pushed_ = 0;                       ///< At most, for the call that is being prepared.
  std::optional<int64_t> pushed_below_rbp_;  ///< Once rbp is the frame pointer.
  bool restores_flags_ = false;
  bool is_unoptimised_ = false;
  bool realigns_ = false;
  bool has_call_ = false;
  bool leaves_file_ = false;
};

}  // namespace

FunctionTraits traits_of(const binary::File& file, const binary::Function& function,
                         x86::RegisterSet results) {
  return TraitFinder(file, function, results).find();
}

}  // namespace supo::analysis
