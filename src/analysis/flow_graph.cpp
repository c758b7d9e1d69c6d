// Decodes a whole file into a graph. Decoding goes on from every symbol, every jump's target and
// the end of every instruction, so code that only a jump table or an exception reaches is in it:
//
//     f:  call g            target: g, next: the jump
//         jmp rax           unknown, unless its table is found
//         jmp puts          nothing leads here, but it is a node all the same, and leaves the file
//         nop               padding: no node leads to it, and it leads nowhere
//     g:  ret

#include "analysis/flow_graph.hpp"

#include <elf.h>

#include <algorithm>
#include <utility>

#include "analysis/entry_points.hpp"
#include "analysis/jump_tables.hpp"
#include "analysis/neighbourhood.hpp"
#include "analysis/references.hpp"
#include "analysis/referent.hpp"
#include "binary/eh_frame.hpp"
#include "binary/producer.hpp"

namespace supo::analysis {
namespace {

using binary::ElfSymbol;
using binary::PlacedInstruction;
using x86::RegisterSet;
using Entry = EntryPoint::Kind;

constexpr size_t kLargeCode = size_t{2} << 20;
constexpr size_t kFewBytesPerInstruction = 3;

RegisterSet frame_pointer_set_by(const PlacedInstruction& instruction) {
  const auto names = [&](size_t operand, ZydisRegister reg) {
    return instruction.operands[operand].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           instruction.operands[operand].reg.value == reg;
  };
  const bool sets = instruction.info.mnemonic == ZYDIS_MNEMONIC_MOV &&
                    names(0, ZYDIS_REGISTER_RBP) && names(1, ZYDIS_REGISTER_RSP);
  return sets ? x86::gpr(x86::rbp) : RegisterSet();
}

/// These keep every register, and compilers know it.
bool is_profiler_hook(const ElfSymbol* symbol) {
  return symbol != nullptr && (symbol->name.ends_with("mcount") || symbol->name == "__fentry__");
}

Import import_of(const ElfSymbol& symbol) {
  if (symbol.takes_only_integers()) return Import::of_integers;
  if (symbol.takes_only_floats()) return Import::of_floats;
  // The vector maths library has conventions of its own.
  return symbol.is_glibcs && !symbol.name.starts_with("_ZGV") ? Import::of_glibc : Import::unknown;
}

class GraphBuilder {
 public:
  explicit GraphBuilder(const binary::File& file)
      : object_(file.object()), got_addresses_(got_addresses(object_)) {
    for (const binary::Section& section : object_.sections) {
      node_ids_.emplace_back(section.is_code() ? section.size : 0, kNoNode);
    }
    for (const binary::Function& function : file.functions()) {
      add_routine(file.parts(function));
      graph_.routines.back().is_function = !file.is_fragment(function);
      const binary::UnwindEntry* unwind = object_.unwind_entry_at(entries_.back());
      graph_.routines.back().is_frameless_fragment = file.is_fragment(function) &&
                                                     unwind != nullptr &&
                                                     !binary::starts_within_frame(object_, *unwind);
    }
    for (const binary::Function& gap : file.unnamed_code()) add_routine(file.parts(gap));
    size_t code_bytes = 0;
    for (const std::vector<NodeId>& ids : node_ids_) code_bytes += ids.size();
    if (const auto& focus = file.focus(); focus && code_bytes > kLargeCode) {
      near_ = neighbourhood_of(object_, graph_, {focus->section, focus->address});
    } else {
      graph_.nodes.reserve(code_bytes / kFewBytesPerInstruction);
    }
  }

  FlowGraph build() && {
    for (RoutineId id = 0; id < graph_.routines.size(); ++id) {
      graph_.routines[id].entry = node_at(entries_[id]);
    }
    for (const auto& [place, routine] : graph_.starts) node_at(place);
    decode_pending();
    for (const binary::UnwindEntry& entry : object_.unwind_entries) add_landing_pads(entry);
    sort_nodes();
    std::ranges::sort(graph_.entry_points);
    add_jump_tables(object_, graph_);
    add_entry_points_of_data(object_, graph_);
    add_references_of_tables(object_, named_data_, graph_);
    std::ranges::sort(graph_.entry_points);
    drop_padding();
    graph_.has_foreign_runtime = binary::has_foreign_runtime(object_);
    return std::move(graph_);
  }

 private:
  void add_routine(const std::vector<binary::Extent>& parts) {
    for (const binary::Extent& part : parts) {
      graph_.starts.emplace(Place{part.section, part.begin}, graph_.routines.size());
    }
    graph_.routines.emplace_back();
    entries_.emplace_back(parts.front().section, parts.front().begin);
  }

  [[nodiscard]] std::optional<Place> in_code(Place place) const {
    return place.second < node_ids_[place.first].size() ? std::optional(place) : std::nullopt;
  }

  [[nodiscard]] bool is_far(Place place) const {
    return !near_.empty() && !near_.contains(graph_.routine_at(place));
  }

  NodeId node_at(Place place) {
    if (!in_code(place)) return kNoNode;
    NodeId& id = node_ids_[place.first][place.second];
    if (id == kNoNode) {
      id = static_cast<NodeId>(graph_.nodes.size());
      graph_.nodes.push_back({.place = place, .routine = graph_.routine_at(place)});
      pending_.push_back(id);
    }
    return id;
  }

  Node decode(NodeId id) {
    Node node = graph_.nodes[id];
    usage_ = {};
    if (is_far(node.place)) {
      usage_.writes = x86::abi::kCallerSaved - x86::abi::kMicrosoftCalleeSaved;
      node.leaves_file = true;
      return node;
    }
    const auto [section, address] = node.place;
    const auto instruction =
        binary::decode_at(object_.sections[section].bytes.subspan(address), address);
    const Place after{section, instruction ? instruction->end() : address + 1};
    if (instruction) {
      node.size = instruction->info.length;
      node.is_padding = instruction->is_padding();
      describe(node, *instruction);
    } else {
      node.is_unknown = true;
    }
    if (in_code(after) && graph_.routine_at(after) == node.routine) node_at(after);
    return node;
  }

  void describe(Node& node, const PlacedInstruction& instruction) {
    usage_ = x86::usage_of(instruction);
    node.is_call = instruction.is_call();
    node.is_return = instruction.is_return();
    node.is_unknown = instruction.info.meta.category == ZYDIS_CATEGORY_RET && !node.is_return;
    // Unoptimised code spills arguments and reloads them as results all the time.
    const RegisterSet ignored = instruction.info.meta.category == ZYDIS_CATEGORY_DATAXFER
                                    ? x86::abi::kResults
                                    : RegisterSet();
    graph_.routines[node.routine].spilled |= instruction.spilled_register() - ignored;
    graph_.routines[node.routine].reloaded |= instruction.reloaded_register() - ignored;
    graph_.routines[node.routine].frame_pointers |= frame_pointer_set_by(instruction);

    Referent referent = referent_of(object_, node.place.first, instruction);
    if (referent.place && !in_code(*referent.place)) named_data_.push_back(*referent.place);
    if (referent.place) referent.place = in_code(*referent.place);
    for (const Place& place : computed_places(object_, got_addresses_, instruction)) {
      note(place, Entry::address_taken, node);
      if (!in_code(place)) named_data_.push_back(place);
      if (graph_.starts.contains(place)) {
        graph_.routines[node.routine].addresses_taken.push_back(graph_.routine_at(place));
      }
    }
    graph_.loads_mxcsr |= instruction.info.mnemonic == ZYDIS_MNEMONIC_LDMXCSR ||
                          instruction.info.mnemonic == ZYDIS_MNEMONIC_VLDMXCSR;
    const bool transfers =
        node.is_call || instruction.is_jump() || instruction.is_direct_transfer();
    if (instruction.is_direct_transfer() || (transfers && referent.through_got)) {
      go_to(node, referent);
    } else if (transfers) {
      node.is_indirect = true;
      (node.is_call ? node.leaves_file : node.is_unknown) = true;
    } else if (referent.place) {
      graph_.routines[node.routine].addresses_taken.push_back(graph_.routine_at(*referent.place));
      const bool accesses = instruction.fixed_access_bytes() != 0 && !referent.through_got;
      note(*referent.place, accesses ? Entry::accessed : Entry::address_taken, node);
    }

    const bool is_last_call =
        node.is_call && referent.symbol != nullptr && referent.symbol->never_returns();
    if (!instruction.falls_through() || is_last_call) return;
    if (node.is_call) note({node.place.first, instruction.end()}, Entry::return_address, node);
    node.next = node_at({node.place.first, instruction.end()});
    node.is_unknown |= node.next == kNoNode && !node.is_call && !instruction.is_padding();
  }

  void go_to(Node& node, const Referent& referent) {
    const ElfSymbol* symbol = referent.symbol;
    if (symbol != nullptr && symbol->name == x86::abi::kReturnThunk && !node.is_call) {
      node.is_return = true;
      return;
    }
    if (referent.place) note(*referent.place, node.is_call ? Entry::call : Entry::jump, node);
    if (symbol != nullptr && symbol->never_returns()) {
      usage_.reads |= x86::abi::kArguments;
      return;
    }
    if (referent.place) node.target = node_at(*referent.place);
    node.leaves_file = referent.may_be_elsewhere || (symbol != nullptr && !referent.place);
    // A call into the middle of a function is a trick, such as a retpoline.
    const bool is_lost = symbol != nullptr && symbol->is_local && symbol->type != STT_GNU_IFUNC;
    node.is_unknown = (symbol != nullptr && symbol->is_thunk()) ||
                      (referent.place ? node.is_call && !graph_.starts.contains(*referent.place)
                                      : !node.leaves_file || is_lost);
    if (!referent.place && !node.is_unknown && !is_profiler_hook(symbol)) {
      usage_.writes |= x86::abi::kCallerSaved - x86::abi::kMicrosoftCalleeSaved;
    }
    if (object_.is_linked() && !referent.place && symbol != nullptr && !is_profiler_hook(symbol))
      node.import = import_of(*symbol);
    if (node.import != Import::unknown) usage_.writes |= x86::abi::kCallerSaved;
  }

  void note(Place place, Entry kind, const Node& from) {
    if (in_code(place)) graph_.entry_points.push_back({place, kind, from.place});
  }

  void decode_pending() {
    while (!pending_.empty()) {
      const NodeId id = pending_.back();
      pending_.pop_back();
      const Node node = decode(id);  // This adds nodes.
      graph_.nodes[id] = node;
      graph_.nodes[id].usage = &*graph_.usages->insert(usage_).first;
    }
  }

  void add_landing_pads(const binary::UnwindEntry& entry) {
    if (in_code(entry.code.start()) && is_far(entry.code.start())) return;
    const auto sites = binary::read_call_sites(object_, entry);
    if (!sites) {
      graph_.routines[graph_.routine_at(entry.code.start())].has_unknown_targets = true;
      for_each_node(entry.code, [](Node& node) { node.is_unknown |= node.is_call; });
      return;
    }
    for (const auto& [code, pad] : *sites) {
      if (!pad || !in_code(*pad)) continue;
      const NodeId id = node_at(*pad);
      decode_pending();
      graph_.entry_points.push_back({*pad, Entry::landing_pad, code.start()});
      // With -fnon-call-exceptions, not only a call can throw.
      for_each_node(code, [&](Node& node) { node.landing_pad = id; });
    }
  }

  template <typename Visit>
  void for_each_node(const binary::Extent& code, Visit visit) {
    for (const NodeId id : std::span(node_ids_[code.section]).subspan(code.begin, code.size())) {
      if (id != kNoNode) visit(graph_.nodes[id]);
    }
  }

  template <typename Change>
  void change_edges(Change change) {
    for (Node& node : graph_.nodes) {
      for (NodeId* edge : {&node.next, &node.target, &node.landing_pad}) change(*edge);
    }
    for (std::vector<NodeId>& table : graph_.tables) std::ranges::for_each(table, change);
    for (Routine& routine : graph_.routines) change(routine.entry);
  }

  void sort_nodes() {
    std::vector<NodeId> new_ids(graph_.nodes.size());
    NodeId count = 0;
    for (const std::vector<NodeId>& ids : std::exchange(node_ids_, {})) {
      for (const NodeId id : ids) {
        if (id != kNoNode) new_ids[id] = count++;
      }
    }
    std::ranges::sort(graph_.nodes, {}, &Node::place);
    change_edges([&](NodeId& id) { id = id == kNoNode ? id : new_ids[id]; });
  }

  void drop_padding() {
    const auto skip = [&](NodeId& id) {
      if (id != kNoNode && graph_.nodes[id].is_padding) id = graph_.nodes[id].next;
    };
    // From the last to the first, so that a long run of padding is walked only once.
    std::for_each(graph_.nodes.rbegin(), graph_.nodes.rend(), [&](Node& node) { skip(node.next); });
    change_edges(skip);
    for (std::vector<NodeId>& table : graph_.tables) std::erase(table, kNoNode);
    for (Node& node : graph_.nodes) {
      if (node.is_padding) node.next = node.landing_pad = kNoNode;
    }
  }

  const binary::Object& object_;
  std::vector<uint64_t> got_addresses_;
  std::vector<Place> named_data_;
  FlowGraph graph_;
  std::vector<std::vector<NodeId>> node_ids_;  ///< By section and address.
  std::vector<NodeId> pending_;
  std::set<RoutineId> near_;    ///< The routines to decode. Empty for all.
  x86::Usage usage_;            ///< Of the node that is being decoded.
  std::vector<Place> entries_;  ///< By routine.
};

}  // namespace

NodeId FlowGraph::node_at(Place place) const {
  const auto found = std::ranges::lower_bound(nodes, place, {}, &Node::place);
  return found != nodes.end() && found->place == place ? static_cast<NodeId>(found - nodes.begin())
                                                       : kNoNode;
}

std::span<const EntryPoint> FlowGraph::entry_points_in(const binary::Extent& extent) const {
  const auto from = [&](uint64_t address) {
    return std::ranges::lower_bound(entry_points, Place{extent.section, address}, {},
                                    &EntryPoint::place);
  };
  return {from(extent.begin), from(extent.end)};
}

FlowGraph build_flow_graph(const binary::File& file) { return GraphBuilder(file).build(); }

}  // namespace supo::analysis
