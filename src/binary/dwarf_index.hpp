#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <vector>

#include "binary/dwarf_entry.hpp"

namespace supo::binary::dwarf {

/// Finds entries by the addresses of their code, which may overlap.
class AddressIndex {
 public:
  void add(const Entry& entry) {
    Dwarf_Addr base = 0;
    Dwarf_Addr begin = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry.die(), next, &base, &begin, &end)) > 0;) {
      if (begin >= end) continue;
      ranges_.emplace(begin, Range{end, entry});
      longest_ = std::max(longest_, end - begin);
    }
  }

  /// Each once.
  [[nodiscard]] std::vector<Entry> at(Dwarf_Addr address) const {
    std::vector<Entry> found;
    for (auto it = ranges_.lower_bound(address - std::min(address, longest_));
         it != ranges_.end() && it->first <= address; ++it) {
      const auto& [end, entry] = it->second;
      if (address < end && std::ranges::count(found, entry.identity(), &Entry::identity) == 0) {
        found.push_back(entry);
      }
    }
    return found;
  }

 private:
  struct Range {
    Dwarf_Addr end;
    Entry entry;
  };

  std::multimap<Dwarf_Addr, Range> ranges_;
  Dwarf_Addr longest_ = 0;
};

}  // namespace supo::binary::dwarf
