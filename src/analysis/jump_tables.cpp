// Finds where a switch may jump. gcc and clang write it in two ways:
//
//     jmp [table+rax*8]          lea rdx, [rip+table]       perhaps long before
//                                movsxd rax, [rdx+rax*4]
//                                add rax, rdx
//                                jmp rax
//
// The check of the index may be far away or absent, so it is not looked for. A table is taken to go
// on for as long as its entries lead to instructions of the function, which can only add targets,
// or until another one begins.
// If the `lea` is not in the jump's own block, the jump may use any table of its function.

#include "analysis/jump_tables.hpp"

#include <elf.h>

#include <algorithm>
#include <set>

#include "analysis/referent.hpp"

namespace supo::analysis {
namespace {

using binary::PlacedInstruction;
using x86::RegisterSet;

enum class Entries : uint8_t { distances = 4, addresses = 8 };

RegisterSet named_by(ZydisRegister reg) {
  const std::optional<x86::Register> known = x86::to_register(reg);
  return known ? RegisterSet(*known) : RegisterSet();
}

/// The two registers that an `add` or a `lea` sums, or none.
std::vector<RegisterSet> summands(const PlacedInstruction& instruction) {
  const auto& operands = instruction.operands;
  if (instruction.info.mnemonic == ZYDIS_MNEMONIC_ADD &&
      operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) {
    return {named_by(operands[0].reg.value), named_by(operands[1].reg.value)};
  }
  if (instruction.info.mnemonic == ZYDIS_MNEMONIC_LEA && operands[1].mem.scale == 1 &&
      operands[1].mem.disp.value == 0) {
    return {named_by(operands[1].mem.base), named_by(operands[1].mem.index)};
  }
  return {};
}

class TableFinder {
 public:
  TableFinder(const binary::Object& object, FlowGraph& graph)
      : object_(object),
        graph_(graph),
        members_(graph.routines.size()),
        is_joined_(graph.nodes.size()),
        is_label_taken_(graph.routines.size()) {
    for (NodeId id = 0; id < graph.nodes.size(); ++id)
      members_[graph.nodes[id].routine].push_back(id);
    for (const EntryPoint& entry : graph.entry_points) {
      if (const NodeId id = graph.node_at(entry.place); id != kNoNode) is_joined_[id] = true;
      if (entry.kind == EntryPoint::Kind::address_taken && !graph.starts.contains(entry.place)) {
        is_label_taken_[graph.routine_at(entry.place)] = true;
      }
    }
    for (const binary::Section& section : object.sections) {
      if (section.is_code() || (section.flags & SHF_ALLOC) == 0) continue;
      for (const binary::ElfRelocation& relocation : section.relocations) note_label(relocation);
    }
  }

  void run() {
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      if (!graph_.nodes[id].is_indirect) continue;
      if (const std::optional<Place> table = table_of_addresses(id)) starts_.insert(*table);
      for (const NodeId source : sources_of_sum(id)) {
        if (source == kNoNode || instruction_at(source).info.mnemonic != ZYDIS_MNEMONIC_LEA)
          continue;
        if (const std::optional<Place> table = data_named_by(source))
          bases_of_jumps_.insert(*table);
      }
    }
    for (routine_ = 0; routine_ < members_.size(); ++routine_) {
      std::vector<NodeId> jumps;
      std::ranges::copy_if(members_[routine_], std::back_inserter(jumps), [&](NodeId id) {
        return graph_.nodes[id].is_indirect && !graph_.nodes[id].is_call;
      });
      if (jumps.empty()) continue;
      read_tables_of_distances();
      for (const NodeId id : jumps) resolve(id);
    }
  }

 private:
  /// Position-independent code has a table of these for a computed goto.
  void note_label(const binary::ElfRelocation& relocation) {
    if (relocation.type != R_X86_64_64 && relocation.type != R_X86_64_RELATIVE) return;
    const std::optional<Place> place = object_.target_of(relocation);
    const NodeId id = place ? graph_.node_at(*place) : kNoNode;
    if (id == kNoNode || graph_.routines[graph_.nodes[id].routine].entry == id) return;
    labels_in_data_[graph_.nodes[id].routine].insert(id);
    is_joined_[id] = true;
  }

  void resolve(NodeId jump) {
    Node& node = graph_.nodes[jump];
    node.table = table_of(jump);
    if (const auto labels = labels_in_data_.find(routine_);
        node.table == kNoTable && labels != labels_in_data_.end() && is_tail_call(jump)) {
      node.table = add_table(labels->second);
      node.leaves_file = true;
    }
    node.is_unknown = node.table == kNoTable;
    graph_.routines[routine_].has_unknown_targets |= node.is_unknown && !is_tail_call(jump);
  }

  /// Whether it goes through a pointer that was not computed, in a routine that names none of its
  /// own labels from which one could be. A pointer in data is an entry point already.
  [[nodiscard]] bool is_tail_call(NodeId jump) const {
    if (names_labels_) return false;
    const ZydisDecodedOperand operand = instruction_at(jump).operands[0];
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return true;
    const NodeId writer = writer_of(named_by(operand.reg.value), jump);
    if (writer == kNoNode) return true;
    const PlacedInstruction load = instruction_at(writer);
    return load.info.mnemonic == ZYDIS_MNEMONIC_MOV &&
           (load.operands[1].type != ZYDIS_OPERAND_TYPE_REGISTER ||
            writer_of(named_by(load.operands[1].reg.value), writer) == kNoNode);
  }

  /// For a jump to the sum of two registers, the writer of each.
  [[nodiscard]] std::vector<NodeId> sources_of_sum(NodeId jump) const {
    const ZydisDecodedOperand operand = instruction_at(jump).operands[0];
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return {};
    const NodeId writer = writer_of(named_by(operand.reg.value), jump);
    if (writer == kNoNode) return {};
    std::vector<NodeId> sources;
    for (const RegisterSet summand : summands(instruction_at(writer))) {
      sources.push_back(writer_of(summand, writer));
    }
    return sources;
  }

  [[nodiscard]] PlacedInstruction instruction_at(NodeId id) const {
    const auto [section, address] = graph_.nodes[id].place;
    return binary::decode_at(object_.sections[section].bytes.subspan(address), address)
        .value_or(PlacedInstruction{});
  }

  [[nodiscard]] std::optional<Place> data_named_by(NodeId id) const {
    const Referent referent =
        referent_of(object_, graph_.nodes[id].place.first, instruction_at(id));
    const bool is_fixed = referent.place && !referent.through_got && !referent.may_be_elsewhere &&
                          object_.is_read_only(referent.place->first);
    return is_fixed ? referent.place : std::nullopt;
  }

  /// The instruction that last writes the register on the only way to `id`, or kNoNode.
  [[nodiscard]] NodeId writer_of(RegisterSet reg, NodeId id) const {
    for (; id > 0 && !is_joined_[id] && graph_.nodes[id - 1].next == id; --id) {
      if (graph_.nodes[id - 1].usage->writes.overlaps(reg)) return id - 1;
    }
    return kNoNode;
  }

  [[nodiscard]] std::optional<Place> entry_at(Place table, uint64_t offset, Entries entries) const {
    const binary::Section& section = object_.sections[table.first];
    const uint64_t at = table.second + offset;
    const auto size = static_cast<uint64_t>(entries);
    if (at >= section.bytes.size() || section.bytes.size() - at < size) return std::nullopt;
    const bool is_distance = entries == Entries::distances;
    const auto relocations = section.relocations_in(at, at + size);
    if (object_.is_linked() && relocations.empty()) {
      return object_.place_at(is_distance ? object_.virtual_address(table) +
                                                load_unaligned<int32_t>(&section.bytes[at])
                                          : load_unaligned<uint64_t>(&section.bytes[at]));
    }
    if (relocations.size() != 1 ||
        relocations[0].type != (is_distance ? R_X86_64_PC32 : R_X86_64_64)) {
      return std::nullopt;
    }
    std::optional<Place> target = object_.target_of(relocations[0]);
    if (target && is_distance) target->second -= offset;
    return target;
  }

  /// A case that cannot happen has no code, so its entry may lead just past the function.
  [[nodiscard]] bool is_just_past_routine(Place place) const {
    const Place before{place.first, place.second - 1};
    return object_.sections[place.first].is_code() &&
           before.second < object_.sections[place.first].size &&
           graph_.routine_at(before) == routine_;
  }

  TableId read_table(Place table, Entries entries) {
    const auto [known, is_new] = tables_.try_emplace({table, entries}, kNoTable);
    if (!is_new) return known->second;
    std::set<NodeId> targets;
    for (uint64_t offset = 0;; offset += static_cast<uint64_t>(entries)) {
      const std::optional<Place> place = entry_at(table, offset, entries);
      if (!place ||
          (offset != 0 && bases_of_jumps_.contains({table.first, table.second + offset}))) {
        break;
      }
      const NodeId id = graph_.node_at(*place);
      const RoutineId owner = id == kNoNode ? routine_ : graph_.nodes[id].routine;
      const bool is_case =
          id != kNoNode && (owner == routine_ || !graph_.routines[owner].is_function);
      const bool is_function = id != kNoNode && graph_.routines[owner].entry == id;
      // In a stripped file, a cold part that only a table leads to passes for a function.
      const bool may_be_cold = id != kNoNode && is_nameless(*place);
      if (offset != 0 && starts_.contains({table.first, table.second + offset}) && !is_case) break;
      if (entries == Entries::addresses && is_function && offset == 0) break;  // Function pointers.
      if (is_case || is_function || may_be_cold) {
        targets.insert(id);
      } else if (!is_just_past_routine(*place)) {
        break;
      }
    }
    if (std::ranges::none_of(targets,
                             [&](NodeId id) { return graph_.nodes[id].routine == routine_; }))
      return kNoTable;
    for (const NodeId id : targets) {
      is_joined_[id] = true;
      graph_.entry_points.push_back({graph_.nodes[id].place, EntryPoint::Kind::table_entry, table});
    }
    return known->second = add_table(targets);
  }

  [[nodiscard]] bool is_nameless(Place place) const {
    const binary::ElfSymbol* symbol = object_.symbol_before(place.first, place.second);
    return symbol != nullptr && symbol->is_invented;
  }

  TableId add_table(const std::set<NodeId>& targets) {
    graph_.tables.emplace_back(targets.begin(), targets.end());
    return static_cast<TableId>(graph_.tables.size() - 1);
  }

  void read_tables_of_distances() {
    tables_.clear();
    loaded_by_.clear();
    bases_ = {};
    std::set<NodeId> all;
    bool takes_label =
        false;  // A computed goto adds a distance to a label, and looks like a switch.
    for (const NodeId id : members_[routine_]) {
      if (instruction_at(id).info.mnemonic != ZYDIS_MNEMONIC_LEA) continue;
      const std::optional<Place> data = data_named_by(id);
      const NodeId label = data ? graph_.node_at(*data) : kNoNode;
      takes_label |= label != kNoNode && graph_.nodes[label].routine == routine_;
      const TableId table = data ? read_table(*data, Entries::distances) : kNoTable;
      if (table == kNoTable) continue;
      loaded_by_[id] = table;
      bases_ |= graph_.nodes[id].usage->writes;
      all.insert(graph_.tables[table].begin(), graph_.tables[table].end());
    }
    any_table_ = all.empty() || takes_label ? kNoTable : add_table(all);
    names_labels_ = !all.empty() || takes_label || is_label_taken_[routine_];
  }

  /// For `jmp [table+rax*8]`, or a jump to a register that was loaded in that way.
  [[nodiscard]] std::optional<Place> table_of_addresses(NodeId jump) const {
    NodeId load = jump;
    ZydisDecodedOperand operand = instruction_at(jump).operands[0];
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      load = writer_of(named_by(operand.reg.value), jump);
      if (load == kNoNode || instruction_at(load).info.mnemonic != ZYDIS_MNEMONIC_MOV)
        return std::nullopt;
      operand = instruction_at(load).operands[1];
    }
    const bool is_indexed = operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
                            operand.mem.base == ZYDIS_REGISTER_NONE &&
                            operand.mem.scale == sizeof(uint64_t);
    return is_indexed ? data_named_by(load) : std::nullopt;
  }

  TableId table_of(NodeId jump) {
    if (const std::optional<Place> table = table_of_addresses(jump))
      return read_table(*table, Entries::addresses);
    const ZydisDecodedOperand operand = instruction_at(jump).operands[0];
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return kNoTable;
    const NodeId writer = writer_of(named_by(operand.reg.value), jump);
    if (writer == kNoNode) return kNoTable;
    TableId table = kNoTable;
    for (const RegisterSet summand : summands(instruction_at(writer))) {
      const NodeId source = writer_of(summand, writer);
      if (const auto loaded = loaded_by_.find(source); loaded != loaded_by_.end())
        return loaded->second;
      if (source == kNoNode && bases_.overlaps(summand)) table = any_table_;
    }
    return table;
  }

  const binary::Object& object_;
  FlowGraph& graph_;
  std::vector<std::vector<NodeId>> members_;  ///< By routine.
  std::vector<bool> is_joined_;               ///< By node: control comes to it from elsewhere too.
  std::set<Place> starts_;                    ///< Of the tables of addresses.
  std::set<Place>
      bases_of_jumps_;  ///< The starts of the tables of distances that are plainly used.
  std::vector<bool> is_label_taken_;  ///< By routine: code holds an address in its middle.
  std::map<RoutineId, std::set<NodeId>> labels_in_data_;

  // Of the routine at hand:
  RoutineId routine_ = 0;
  std::map<std::pair<Place, Entries>, TableId> tables_;
  std::map<NodeId, TableId> loaded_by_;  ///< By the `lea` that takes its address.
  RegisterSet bases_;                    ///< Where those put it.
  TableId any_table_ = kNoTable;
  bool names_labels_ = false;  ///< Directly or in a table.
};

}  // namespace

void add_jump_tables(const binary::Object& object, FlowGraph& graph) {
  TableFinder(object, graph).run();
}

}  // namespace supo::analysis
