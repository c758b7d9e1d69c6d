#pragma once

#include <map>
#include <span>
#include <vector>

#include "binary/dwarf_entry.hpp"
#include "x86/program.hpp"

namespace supo::binary::dwarf {

/// The global variables of each unit, read once.
class Globals {
 public:
  const std::vector<Entry>& of(const Entry& unit);

 private:
  std::map<const void*, std::vector<Entry>> by_unit_;
};

/// Whether anything volatile or atomic can be reached from the function's parameters and locals, or
/// from the globals among `symbols`. Throws Unsupported.
bool shares_memory(const Entry& function, std::span<const x86::Symbol> symbols, Globals& globals);

}  // namespace supo::binary::dwarf
