#include "contract/outline.hpp"

#include <elf.h>

#include <algorithm>
#include <utility>

#include "analysis/loops.hpp"
#include "analysis/references.hpp"
#include "analysis/referent.hpp"
#include "binary/extract.hpp"
#include "binary/unwind_rules.hpp"
#include "semantics/lift.hpp"
#include "support/error.hpp"

namespace supo::contract {
namespace {

using analysis::Node;
using analysis::NodeId;
using binary::Extent;
using binary::PlacedInstruction;
using x86::RegisterSet;

constexpr uint8_t kRet = 0xc3;

bool decodes(x86::MachineCode code) {
  code.bytes.push_back(kRet);
  try {
    semantics::decode_modelled(code);
    return true;
  } catch (const Unsupported&) {
    return false;
  }
}

/// `or [rsp], 0` changes nothing, but -fstack-clash-protection needs it to touch the page.
bool is_stack_probe(const PlacedInstruction& instruction) {
  const auto& operands = instruction.operands;
  return (instruction.info.mnemonic == ZYDIS_MNEMONIC_OR ||
          instruction.info.mnemonic == ZYDIS_MNEMONIC_XOR) &&
         operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
         operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.u == 0;
}

bool uses_mxcsr(const PlacedInstruction& instruction) {
  const ZydisMnemonic mnemonic = instruction.info.mnemonic;
  return mnemonic == ZYDIS_MNEMONIC_LDMXCSR || mnemonic == ZYDIS_MNEMONIC_VLDMXCSR ||
         mnemonic == ZYDIS_MNEMONIC_STMXCSR || mnemonic == ZYDIS_MNEMONIC_VSTMXCSR;
}

bool reads_canary(const PlacedInstruction& instruction) {
  return std::ranges::any_of(instruction.all_operands(), [](const ZydisDecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.segment == ZYDIS_REGISTER_FS &&
           operand.mem.base == ZYDIS_REGISTER_NONE &&
           operand.mem.disp.value == x86::abi::kCanaryOffset;
  });
}

/// clang's speculative load hardening hands its masks on in the top bits of rsp. They are zero
/// unless a branch was mispredicted, so a proof would find them needless.
bool hardens_loads(const PlacedInstruction& instruction) {
  return instruction.info.mnemonic == ZYDIS_MNEMONIC_OR &&
         instruction.operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
         instruction.operands[0].reg.value == ZYDIS_REGISTER_RSP;
}

/// It matters in a way that registers and memory do not show. Tracers plant probes on a short nop.
bool is_marker(const PlacedInstruction& instruction) {
  const ZydisMnemonic mnemonic = instruction.info.mnemonic;
  return mnemonic == ZYDIS_MNEMONIC_ENDBR64 || mnemonic == ZYDIS_MNEMONIC_VZEROUPPER ||
         is_stack_probe(instruction) || (instruction.is_padding() && instruction.info.length == 1);
}

bool begins_linker_sequence(const binary::ElfRelocation& relocation) {
  return relocation.type == R_X86_64_TLSGD || relocation.type == R_X86_64_TLSLD;
}

class Outliner {
 public:
  Outliner(const binary::File& file, const binary::Function& function)
      : object_(file.object()),
        extent_(binary::extent_of(function)),
        outline_{analysis::FileAnalysis::of(file)},
        graph_(outline_.analysis->graph) {}

  Outline build() && {
    if (extent_.size() == 0) return std::move(outline_);
    outline_.routine = graph_.routine_at(extent_.start());
    loops_ = analysis::find_loops(graph_, outline_.routine);
    outline_.loops = loops_.count;
    has_unknown_entries_ = has_unknown_entries();
    add_steps();
    add_unwind_rules();
    if (uses_mxcsr_) exclude_floating_point();
    for (Step& step : outline_.steps) {
      if (hardens_loads_ && step.obstacle == Obstacle::none) step.obstacle = Obstacle::hardening;
    }
    return std::move(outline_);
  }

 private:
  void add_steps() {
    uint64_t covered = extent_.begin;
    for (NodeId id = graph_.node_at(extent_.start()); id < graph_.nodes.size(); ++id) {
      const Node& node = graph_.nodes[id];
      const auto [section, address] = node.place;
      if (!extent_.contains(section, address)) break;
      if (address < covered) {
        outline_.steps.back().obstacle = Obstacle::overlap;
      } else {
        outline_.steps.push_back(step_at(id));
      }
      covered = std::max(covered, address + node.size);
      outline_.steps.back().code.end = covered;
      outline_.written |= node.usage->writes;
    }
  }

  Step step_at(NodeId id) {
    const Node& node = graph_.nodes[id];
    const auto [section, address] = node.place;
    Step step{.code = {section, address, address + node.size}, .is_padding = node.is_padding};
    const auto instruction = binary::decode_at(object_.bytes(step.code), address);
    if (!instruction) {
      step.obstacle = Obstacle::not_modelled;
      return step;
    }
    uses_mxcsr_ |= uses_mxcsr(*instruction);
    hardens_loads_ |= hardens_loads(*instruction);
    step.reads = node.usage->reads;
    step.writes = node.usage->writes;
    step.accesses_memory =
        std::ranges::any_of(instruction->all_operands(), [](const ZydisDecodedOperand& it) {
          return it.type == ZYDIS_OPERAND_TYPE_MEMORY && it.mem.type != ZYDIS_MEMOP_TYPE_AGEN;
        });
    step.falls_through = instruction->falls_through();
    if (instruction->is_direct_transfer() && !node.is_call) {
      step.distance = instruction->relative_field().value_or(PlacedInstruction::Field());
      step.destination = step.code.end + step.distance.value;
    }
    const auto depth = loops_.depths.find(id);
    if (depth != loops_.depths.end()) step.loop_depth = depth->second;
    step.obstacle = obstacle_of(node, *instruction, step);
    if (depth == loops_.depths.end() && !node.is_padding && step.obstacle == Obstacle::none) {
      step.obstacle = Obstacle::unreachable;
    }
    add_entries(step);
    return step;
  }

  Obstacle obstacle_of(const Node& node, const PlacedInstruction& instruction, const Step& step) {
    const auto relocations =
        object_.sections[extent_.section].relocations_in(step.code.begin, step.code.end);
    in_linker_sequence_ =
        !node.is_call &&
        (in_linker_sequence_ || std::ranges::any_of(relocations, begins_linker_sequence));
    // The instruction after the canary's load stores it, and no window may learn what it holds.
    const bool follows_canary =
        std::exchange(follows_canary_, reads_canary(instruction) || names_guard(instruction));
    if (node.is_call) return Obstacle::call;
    if (follows_canary || follows_canary_) return Obstacle::hardening;
    if (in_linker_sequence_) return Obstacle::linker_sequence;
    if (node.routine != outline_.routine || step.code.end > extent_.end) return Obstacle::overlap;
    if (is_marker(instruction)) return Obstacle::marker;
    if (step.destination ? !relocations.empty() || !stays_in_routine(node, *step.destination)
                         : !step.falls_through) {
      return Obstacle::way_out;
    }
    if (node.usage->writes.overlaps(x86::gpr(x86::rsp))) return Obstacle::frame;
    // Hand-written code may have set DF, which a proof takes to be clear.
    if (node.is_unknown || (node.usage->reads | node.usage->writes).overlaps(x86::Flag::df) ||
        !decodes(alone(step))) {
      return Obstacle::not_modelled;
    }
    return has_unknown_entries_ ? Obstacle::unknown_targets : Obstacle::none;
  }

  [[nodiscard]] bool names_guard(const PlacedInstruction& instruction) const {
    const binary::ElfSymbol* const symbol =
        analysis::referent_of(object_, extent_.section, instruction).symbol;
    return symbol != nullptr && symbol->name.starts_with("__stack_chk_guard");
  }

  /// A fragment may be the cold part of whatever jumps to it.
  [[nodiscard]] bool has_unknown_entries() const {
    const analysis::Routine& routine = graph_.routines[outline_.routine];
    const auto is_from_unknown = [&](const analysis::EntryPoint& entry) {
      return entry.kind == analysis::EntryPoint::Kind::jump &&
             graph_.routines[graph_.routine_at(entry.from)].has_unknown_targets;
    };
    return routine.has_unknown_targets ||
           (!routine.is_function &&
            std::ranges::any_of(graph_.entry_points_in(extent_), is_from_unknown));
  }

  [[nodiscard]] bool stays_in_routine(const Node& jump, uint64_t destination) const {
    if (jump.leaves_file || jump.target == analysis::kNoNode) return false;
    const Node& target = graph_.nodes[jump.target];
    return target.routine == jump.routine && target.place.first == extent_.section &&
           (object_.is_linked() || extent_.contains(extent_.section, destination));
  }

  /// The instruction as a program. A jump goes to its end.
  [[nodiscard]] x86::MachineCode alone(const Step& step) const {
    x86::MachineCode code = binary::extract_stretch(object_, step.code).code;
    std::fill_n(code.bytes.begin() + step.distance.offset, step.distance.size, 0);
    return code;
  }

  /// A proof takes MXCSR to be at its default and unread, which this function contradicts.
  void exclude_floating_point() {
    const auto is_float = [](const semantics::Node& node) { return semantics::is_float(node.op); };
    for (Step& step : outline_.steps) {
      if (step.obstacle != Obstacle::none || step.is_padding) continue;
      x86::MachineCode code = alone(step);
      code.bytes.push_back(kRet);
      if (std::ranges::any_of(semantics::lift(semantics::decode_modelled(code).code[0]).nodes,
                              is_float)) {
        step.obstacle = Obstacle::not_modelled;
      }
    }
  }

  void add_entries(Step& step) const {
    for (const auto& [place, kind, from] : graph_.entry_points_in(step.code)) {
      if (place != step.code.start()) step.obstacle = Obstacle::overlap;
      if (kind != analysis::EntryPoint::Kind::jump || !extent_.contains(from.first, from.second)) {
        step.must_lead = true;
      } else if (from < place) {
        step.first_source = std::min(step.first_source, from.second);
      } else {
        const uint64_t end = from.second + graph_.nodes[graph_.node_at(from)].size;
        step.last_source_end = std::max(step.last_source_end, end);
      }
    }
  }

  void add_unwind_rules() {
    const RegisterSet without_rules = (x86::abi::kCalleeSaved - outline_.written.widened()) |
                                      graph_.routines[outline_.routine].frame_pointers;
    const binary::UnwindEntry* entry = nullptr;
    std::vector<binary::UnwindRow> rows;
    for (Step& step : outline_.steps) {
      if (const auto* own = object_.unwind_entry_at(step.code.start()); own != entry) {
        entry = own;
        rows = rows_of(entry);
        step.must_lead = true;
      }
      const auto row = std::ranges::partition_point(
          rows, [&](const binary::UnwindRow& each) { return each.code.end <= step.code.begin; });
      bool changes_rules = false;
      step.pinned = without_rules;
      if (row != rows.end()) {
        step.pinned = row->needed;
        step.must_lead |= row->code.begin == step.code.begin;
        changes_rules = row->code.end < step.code.end + (step.destination ? 0 : 1);
      }
      step.pinned -= RegisterSet(x86::gpr(x86::rsp)) | x86::Flag::df;
      if (step.obstacle == Obstacle::none && (changes_rules || step.writes.overlaps(step.pinned))) {
        step.obstacle = Obstacle::frame;
      }
    }
  }

  /// Rules that cannot be read may change anywhere, so each byte gets a row.
  [[nodiscard]] std::vector<binary::UnwindRow> rows_of(const binary::UnwindEntry* entry) const {
    if (entry == nullptr) return {};
    if (auto rows = binary::read_unwind_rows(object_, *entry)) return std::move(*rows);
    std::vector<binary::UnwindRow> rows;
    for (uint64_t at = entry->code.begin; at < entry->code.end; ++at) {
      rows.push_back({{entry->code.section, at, at + 1}, RegisterSet::everything()});
    }
    return rows;
  }

  const binary::Object& object_;
  Extent extent_;
  Outline outline_;
  const analysis::FlowGraph& graph_;
  analysis::Loops loops_;
  bool uses_mxcsr_ = false;
  bool hardens_loads_ = false;
  bool follows_canary_ = false;
  bool has_unknown_entries_ = false;
  bool in_linker_sequence_ = false;  ///< It ends with the call to __tls_get_addr.
};

}  // namespace

std::string_view describe(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::none: break;
    case Obstacle::call: return "a call";
    case Obstacle::way_out: return "a return, trap, tail call or indirect jump";
    case Obstacle::frame: return "a change of the stack frame";
    case Obstacle::marker: return "an endbr64, vzeroupper or probe site";
    case Obstacle::not_modelled: return "an instruction that is not modelled";
    case Obstacle::linker_sequence: return "a thread-local access that the linker rewrites";
    case Obstacle::overlap: return "code that overlaps other code";
    case Obstacle::unreachable: return "code that nothing is known to reach";
    case Obstacle::unknown_targets: return "code that a jump of unknown target may enter";
    case Obstacle::referenced: return "a function that a table describes, or that may be data";
    case Obstacle::hardening: return "a stack protector or speculative load hardening";
  }
  return {};
}

Outline outline_of(const binary::File& file, const binary::Function& function) {
  Outline outline = Outliner(file, function).build();
  if (analysis::find_reason_to_keep(file, function)) {
    for (Step& step : outline.steps) step.obstacle = Obstacle::referenced;
  }
  return outline;
}

unsigned count_instructions(Stretch stretch) {
  return static_cast<unsigned>(std::ranges::count(stretch, false, &Step::is_padding));
}

}  // namespace supo::contract
