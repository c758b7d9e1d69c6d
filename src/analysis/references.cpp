#include "analysis/references.hpp"

#include <elf.h>

#include <algorithm>
#include <set>

#include "analysis/file_analysis.hpp"
#include "binary/dwarf.hpp"
#include "support/text.hpp"

namespace supo::analysis {
namespace {

using binary::Object;
using binary::Section;
using Reference = EntryPoint::Kind;

bool is_named_like(const Section& section, std::string_view starts) {
  return std::ranges::any_of(split(starts, " "), [&](const std::string& start) {
    return section.name.starts_with(start);
  });
}

/// It holds the program's own variables and constants, where a pointer to a function is only that.
bool is_ordinary_data(const Section& section) {
  return is_named_like(section,
                       ".data .rodata .ldata .lrodata .tdata .got .ctors .dtors .init_array "
                       ".fini_array .preinit_array");
}

/// Its format is known, and a patch either keeps it true or has no bearing on it.
bool is_understood(const Section& section) {
  const bool has_contents = section.type == SHT_PROGBITS || section.type == SHT_NOTE ||
                            (section.type >= SHT_LOOS && (section.flags & SHF_LINK_ORDER) != 0);
  return !has_contents || section.is_code() ||
         is_named_like(section,
                       ".eh_frame .gcc_except_table .sframe .debug .zdebug .gdb_index .gnu_debug "
                       ".stab .ctf .BTF .gnu.lto_ .gnu.debuglto_ .llvm.lto .llvmbc .llvmcmd .rustc "
                       ".comment .interp .GCC.command.line .gnu.build.attributes .gnu.warning "
                       ".note.gnu. .note.ABI-tag .note.package .note.supo .supo.");
}

/// Where the tables in a linked file's data may begin and end: wherever something points.
std::set<Place> find_table_bounds(const Object& object, std::span<const Place> named_data) {
  std::set<Place> bounds(named_data.begin(), named_data.end());
  for (const binary::ElfSymbol& symbol : object.symbols) {
    if (object.sections[symbol.section].is_code()) continue;
    bounds.insert({symbol.extent().start(), {symbol.section, symbol.extent().end}});
  }
  for (const Section& section : object.sections) {
    for (const binary::ElfRelocation& relocation : section.relocations) {
      if (const auto place = object.target_of(relocation)) bounds.insert(*place);
    }
  }
  return bounds;
}

/// What a word of data is, if it is taken for a distance from its own address.
enum class Distance : uint8_t {
  to_instruction,
  impossible,  ///< It leads into the middle of an instruction, or to where nothing is loaded.
  other,       ///< It leads to data, or is plainly something else, such as text.
};

/// A linked file does not say which words are distances, and any number may lead to an instruction
/// by chance. But a table has records of one size, so a distance is in a column of its like:
///
///     .long 1f - ., 8,  2f - ., 5000,  3f - ., 16     every second word leads to an instruction
///     .long -4000, -3999, -3998, -3997, -3996 ...     every column has some that lead inside one
///
/// This gives the indices of the words that lead to instructions and are in such a column.
std::set<size_t> find_distances(std::span<const Distance> words) {
  constexpr size_t kMostWordsInRecord = 8;
  // Data that nothing points to may follow a table, and look like a part of it.
  constexpr size_t kDistancesPerImpossible = 4;
  std::set<size_t> found;
  for (size_t stride = 1; stride <= kMostWordsInRecord; ++stride) {
    for (size_t column = 0; column < stride; ++column) {
      std::vector<size_t> distances;
      size_t impossible = 0;
      for (size_t i = column; i < words.size(); i += stride) {
        if (words[i] == Distance::to_instruction) distances.push_back(i);
        if (words[i] == Distance::impossible) ++impossible;
      }
      if (impossible * kDistancesPerImpossible < distances.size())
        found.insert(distances.begin(), distances.end());
    }
  }
  return found;
}

class TableScanner {
 public:
  TableScanner(const Object& object, std::span<const Place> named_data, const FlowGraph& graph)
      : object_(object), graph_(graph) {
    if (object.is_linked()) bounds_ = find_table_bounds(object, named_data);
    for (const EntryPoint& entry : graph.entry_points) {
      if (entry.kind == Reference::table_entry) jump_tables_.insert(entry.from);
    }
    for (uint32_t i = 0; i < object.sections.size(); ++i) {
      if (object.sections[i].is_code()) code_sections_.push_back(i);
    }
  }

  void scan(uint32_t index) {
    const Section& section = object_.sections[index];
    const bool is_ordinary = is_ordinary_data(section);
    for (const binary::ElfRelocation& relocation : section.relocations) {
      const bool is_distance = relocation.type == R_X86_64_PC32 || relocation.type == R_X86_64_PC64;
      if (is_distance || !is_ordinary)
        note(object_.target_of(relocation), {index, relocation.address});
    }
    if (object_.is_linked()) is_ordinary ? scan_ordinary(index) : scan_unknown(index);
  }

  [[nodiscard]] const std::vector<EntryPoint>& found() const { return found_; }

 private:
  static constexpr uint64_t kWord = sizeof(int32_t);

  /// The low half of a 64-bit address or distance gives the same place.
  [[nodiscard]] int32_t number_at(Place word) const {
    return load_unaligned<int32_t>(&object_.sections[word.first].bytes[word.second]);
  }

  [[nodiscard]] uint64_t end_of_distance(Place word) const {
    return object_.virtual_address(word) + number_at(word);
  }

  void scan_unknown(uint32_t index) {
    const Section& section = object_.sections[index];
    for (Place word{index, 0}; word.second + kWord <= section.bytes.size(); ++word.second) {
      note(code_at(static_cast<uint32_t>(number_at(word))), word);
      if (section.address == 0) continue;
      note(code_at(end_of_distance(word)), word);
      note(code_at(section.address + number_at(word)), word);
    }
  }

  void scan_ordinary(uint32_t index) {
    const Section& section = object_.sections[index];
    if (section.address == 0) return;
    for (Place word{index, 0}; word.second + kWord <= section.bytes.size();) {
      const uint64_t begin = word.second;
      const auto bound = bounds_.upper_bound(word);
      const Place end = bound == bounds_.end() ? Place{index + 1, 0} : *bound;
      std::vector<Distance> table;
      for (; word < end && word.second + kWord <= section.bytes.size(); word.second += kWord) {
        table.push_back(classify(word));
      }
      for (const size_t i : find_distances(table)) {
        const Place from{index, begin + i * kWord};
        note(code_at(end_of_distance(from)), from);
      }
    }
  }

  [[nodiscard]] Distance classify(Place word) const {
    if (const std::optional<Place> to = code_at(end_of_distance(word))) {
      if (is_in_jump_table(*to, word)) return Distance::other;
      return graph_.node_at(*to) != kNoNode ? Distance::to_instruction : Distance::impossible;
    }
    constexpr int64_t kLargest = 1 << 20;
    const bool leads_nowhere =
        std::abs(int64_t{number_at(word)}) < kLargest && !object_.place_at(end_of_distance(word));
    return leads_nowhere ? Distance::impossible : Distance::other;
  }

  [[nodiscard]] std::optional<Place> code_at(uint64_t address) const {
    for (const uint32_t index : code_sections_) {
      const Section& section = object_.sections[index];
      if (address - section.address < section.size) return Place{index, address - section.address};
    }
    return std::nullopt;
  }

  /// The distances of a switch count from the start of its table.
  [[nodiscard]] bool is_in_jump_table(Place to, Place from) const {
    const auto after = jump_tables_.upper_bound(from);
    if (after == jump_tables_.begin() || std::prev(after)->first != from.first) return false;
    const Place table = *std::prev(after);
    const uint64_t target = to.second - (from.second - table.second);
    return std::ranges::any_of(graph_.entry_points_in({to.first, target, target + 1}),
                               [&](const EntryPoint& entry) { return entry.from == table; });
  }

  void note(std::optional<Place> to, Place from) {
    if (to && graph_.node_at(*to) != kNoNode && !is_in_jump_table(*to, from)) {
      found_.push_back({*to, Reference::described, from});
    }
  }

  const Object& object_;
  const FlowGraph& graph_;
  std::set<Place> jump_tables_;
  std::set<Place> bounds_;
  std::vector<uint32_t> code_sections_;
  std::vector<EntryPoint> found_;
};

std::span<const Node> nodes_in(const FlowGraph& graph, const binary::Extent& code) {
  const auto from = [&](uint64_t address) {
    return std::ranges::lower_bound(graph.nodes, Place{code.section, address}, {}, &Node::place);
  };
  return {from(code.begin), from(code.end)};
}

/// A bare label may stand before a table as well as before code.
bool may_be_data(const Object& object, const FlowGraph& graph, const binary::Extent& extent) {
  const binary::ElfSymbol* const label = object.symbol_before(extent.section, extent.begin);
  if (label == nullptr || label->address != extent.begin || label->type != STT_NOTYPE ||
      object.unwind_entry_at(extent.start()) != nullptr) {
    return false;
  }
  const auto entries = graph.entry_points_in({extent.section, extent.begin, extent.begin + 1});
  const auto has = [&](Reference kind) {
    return std::ranges::count(entries, kind, &EntryPoint::kind) != 0;
  };
  if (has(Reference::call) || has(Reference::jump)) return false;
  const auto ends = [](const Node& node) {
    return !node.is_padding && node.next == kNoNode && (!node.is_unknown || node.is_indirect);
  };
  return has(Reference::address_taken) || std::ranges::none_of(nodes_in(graph, extent), ends);
}

}  // namespace

void add_references_of_tables(const Object& object, std::span<const Place> named_data,
                              FlowGraph& graph) {
  std::ranges::sort(graph.entry_points);
  TableScanner scanner(object, named_data, graph);
  for (uint32_t index = 0; index < object.sections.size(); ++index) {
    if (!is_understood(object.sections[index])) scanner.scan(index);
  }
  std::ranges::copy(scanner.found(), std::back_inserter(graph.entry_points));
}

std::optional<std::string> find_reason_to_keep(const binary::File& file,
                                               const binary::Function& function) {
  const Object& object = file.object();
  const auto analysis = FileAnalysis::of(file);
  const FlowGraph& graph = analysis->graph;
  const std::vector<binary::Extent> parts = file.parts(function);
  if (may_be_data(object, graph, parts[0])) return "nothing shows that it is code and not a table";

  // A computed goto keeps the addresses of its labels.
  const bool has_computed_jump = std::ranges::any_of(parts, [&](const binary::Extent& part) {
    return std::ranges::any_of(nodes_in(graph, part),
                               [](const Node& node) { return node.is_indirect && !node.is_call; });
  });
  for (const binary::Extent& part : parts) {
    for (const auto& [place, kind, from] : graph.entry_points_in(part)) {
      const Section& source = object.sections[from.first];
      const bool is_inside = place != parts[0].start() && place != from && !has_computed_jump &&
                             graph.node_at(place) != kNoNode;
      const bool matters =
          kind == Reference::accessed || (kind == Reference::address_taken && is_inside) ||
          (kind == Reference::described && (is_inside || !is_ordinary_data(source)));
      if (!matters) continue;
      return fmt::format("{} {} its bytes at {:#x}, which a patch could not keep true",
                         source.is_code() ? "an instruction" : "the section " + source.name,
                         kind == Reference::accessed ? "accesses" : "points to",
                         object.virtual_address(place));
    }
  }
  if (graph.has_foreign_runtime &&
      binary::read_debug_info(file, function).producer.tool == binary::Producer::Tool::foreign) {
    return "its language's runtime has tables that describe its code";
  }
  return std::nullopt;
}

}  // namespace supo::analysis
