// Finds the functions of an object. Compilers give each a type and a size; hand-written assembly
// often has only labels, and then the flow of control tells a function from the rest:
//
//     f:     test edi, edi       a function: nothing came before it
//            jz done
//            movd xmm0, [rip+one]
//     done:  ret                 part of f, which reaches it
//     g:     ret                 a function: f does not reach it
//     one:   .long 1             data, as f reads it

#include "binary/functions.hpp"

#include <elf.h>

#include <algorithm>
#include <set>

#include "binary/cold_parts.hpp"
#include "binary/sweep.hpp"
#include "binary/symbol_names.hpp"

namespace supo::binary {
namespace {

/// Lists the functions of one section, in order.
class SectionScanner {
 public:
  SectionScanner(const Object& object, uint32_t index)
      : object_(object), index_(index), section_(object.sections[index]) {
    for (const uint32_t symbol_index : section_.symbols) {
      const ElfSymbol& symbol = object.symbols[symbol_index];
      if (symbol.address == section_.size) continue;
      if (symbol.type == STT_FUNC || symbol.type == STT_NOTYPE) {
        labels_[symbol.address].push_back(&symbol);
      }
      if (symbol.type != STT_NOTYPE || !symbol.is_local) declared_.insert(symbol.address);
    }
  }

  void add_to(std::vector<Function>& functions) {
    uint64_t covered = 0;
    if (declared_.empty() && !labels_.contains(0)) {
      covered = reachable_end(0);
      functions.push_back({.name = section_.name,
                           .demangled = section_.name,
                           .section = index_,
                           .size = covered,
                           .is_local = true});
    }
    for (const auto& [address, symbols] : labels_) {
      if (!declared_.contains(address) && (address < covered || data_.contains(address))) continue;
      functions.push_back(make_function(symbols));
      covered = std::max(covered, address + functions.back().size);
    }
  }

 private:
  Function make_function(std::span<const ElfSymbol* const> symbols) {
    const ElfSymbol& first = *symbols.front();
    Function function{.name = first.name,
                      .demangled = demangle(first.name),
                      .section = index_,
                      .address = first.address,
                      .is_local = first.is_local,
                      .source_file = first.source_file};
    for (const ElfSymbol* symbol : symbols) {
      function.size = std::max(function.size, symbol->size);
      if (symbol != &first) function.aliases.push_back(symbol->name);
    }
    const UnwindEntry* unwind = object_.unwind_entry_at({index_, first.address});
    if (function.size == 0 && object_.is_linked() && unwind != nullptr &&
        unwind->code.begin == first.address) {
      function.size = unwind->code.size();
    }
    if (function.size == 0) function.size = reachable_end(first.address) - first.address;
    return function;
  }

  /// The end of the last instruction that control can reach before the next declared symbol.
  uint64_t reachable_end(uint64_t entry) {
    const auto next = declared_.upper_bound(entry);
    const Extent room{index_, entry, next == declared_.end() ? section_.size : *next};
    uint64_t end = entry;
    std::set<uint64_t> seen;
    for (std::vector<uint64_t> pending{entry}; !pending.empty();) {
      const uint64_t address = pending.back();
      pending.pop_back();
      if (!room.contains(index_, address) || !seen.insert(address).second) continue;
      const auto instruction = decode_at(object_.bytes({index_, address, room.end}), address);
      if (!instruction || (instruction->is_jump() && !instruction->relative_field()))
        return room.end;
      end = std::max(end, instruction->end());
      follow(*instruction, pending);
    }
    return end;
  }

  void follow(const PlacedInstruction& instruction, std::vector<uint64_t>& pending) {
    if (instruction.falls_through()) pending.push_back(instruction.end());
    const auto field = instruction.relative_field();
    if (!field || !section_.relocations_in(instruction.address, instruction.end()).empty()) return;
    const uint64_t target = instruction.end() + field->value;
    if (!instruction.is_direct_transfer()) {
      data_.insert(target);
    } else if (!instruction.is_call()) {
      pending.push_back(target);
    }
  }

  const Object& object_;
  uint32_t index_;
  const Section& section_;
  std::map<uint64_t, std::vector<const ElfSymbol*>> labels_;
  std::set<uint64_t> declared_;  ///< Where a symbol has a type or is global.
  std::set<uint64_t> data_;
};

}  // namespace

std::vector<Extent> FunctionTable::parts(const Function& function) const {
  std::vector<Extent> result{extent_of(function)};
  const auto [first, last] = cold_parts.equal_range(result.front().start());
  for (auto it = first; it != last; ++it) result.push_back(it->second);
  return result;
}

bool FunctionTable::overlaps_code(const Extent& extent) const {
  return std::ranges::any_of(extents, [&](const Extent& code) { return code.overlaps(extent); });
}

FunctionTable find_functions(const Object& object) {
  std::vector<Function> found;
  for (uint32_t i = 0; i < object.sections.size(); ++i) {
    const Section& section = object.sections[i];
    if (section.is_code() && !section.is_plt()) SectionScanner(object, i).add_to(found);
  }
  const std::vector<Ownership> ownership = find_owners(object, found);
  FunctionTable table;
  for (size_t i = 0; i < found.size(); ++i) {
    const Extent extent = extent_of(found[i]);
    table.extents.push_back(extent);
    if (ownership[i].is_fragment) table.fragments.insert(extent.start());
    for (const size_t owner : ownership[i].owners) {
      table.cold_parts.emplace(extent_of(found[owner]).start(), extent);
    }
    if (ownership[i].owners.empty()) table.functions.push_back(found[i]);
  }
  return table;
}

}  // namespace supo::binary
