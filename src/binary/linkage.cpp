#include "binary/linkage.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "binary/names.hpp"
#include "binary/object.hpp"

namespace supo::binary {
namespace {

ElfSymbol symbol_of(const File& file, const Function& function) {
  const std::vector<ElfSymbol>& symbols = file.object().symbols;
  const auto found = std::ranges::find(symbols, function.name, &ElfSymbol::name);
  ElfSymbol symbol = found == symbols.end() ? ElfSymbol() : *found;
  if (function.is_local) symbol.visibility = STV_HIDDEN;
  return symbol;
}

std::string visibility_directive(const ElfSymbol& symbol, std::string_view label) {
  constexpr std::array kDirectives{"", "internal", "hidden", "protected"};
  if (symbol.visibility == STV_DEFAULT) return "";
  return fmt::format("\t.{} {}\n", kDirectives.at(symbol.visibility), label);
}

/// A file does not record the alignment that was requested, so this is an upper bound.
int log_alignment(const File& file, const Function& function) {
  constexpr int kCacheLine = 6;  // Hot code is never placed worse than it was.
  const uint64_t of_section = file.object().sections[function.section].alignment;
  return std::max(kCacheLine,
                  std::countr_zero(function.address | std::max<uint64_t>(of_section, 1)));
}

}  // namespace

bool is_private(const File& file, const Function& function) {
  const uint8_t visibility = symbol_of(file, function).visibility;
  return visibility == STV_HIDDEN || visibility == STV_INTERNAL;
}

std::string with_linkage(std::string assembly, const Object& object, const File& file,
                         const Function& function) {
  constexpr std::string_view kPlain = "\n\t.p2align 4\n\t.globl ";
  const size_t begin = assembly.find(kPlain);
  const size_t label_begin = begin + kPlain.size();
  const size_t end = assembly.find('\n', label_begin);
  const std::string label = assembly.substr(label_begin, end - label_begin);

  const ElfSymbol own = symbol_of(file, function);
  std::string text =
      fmt::format("\n\t.p2align {}\n\t.{} {}\n{}", log_alignment(file, function),
                  own.is_weak ? "weak" : "globl", label, visibility_directive(own, label));
  const std::vector<ElfSymbol>& known = file.object().symbols;
  for (const ElfSymbol& used : object.symbols) {
    if (used.section != 0 || used.is_local) continue;
    const auto original = std::ranges::find(known, used.name, &ElfSymbol::name);
    if (original != known.end()) text += visibility_directive(*original, quote_symbol(used.name));
  }
  return assembly.replace(begin, end + 1 - begin, text);
}

}  // namespace supo::binary
