#include "binary/symbol_names.hpp"

#include <cxxabi.h>
#define HAVE_DECL_BASENAME 1  // NOLINT(cppcoreguidelines-macro-usage): libiberty asks for it.
#include <libiberty/demangle.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "binary/object.hpp"
#include "support/text.hpp"

namespace supo::binary {
namespace {

using Demangled = std::unique_ptr<char, decltype(&std::free)>;

/// With any suffix, such as ".cold". In the legacy scheme, dots are in the path too.
std::string with_rust_demangled(const std::string& symbol) {
  if (!symbol.starts_with("_R") && !symbol.starts_with("_ZN")) return symbol;
  const size_t hash = symbol.starts_with("_R") ? 0 : symbol.rfind("17h");
  const size_t end = std::min(symbol.find('.', hash), symbol.size());
  const Demangled text(rust_demangle(symbol.substr(0, end).c_str(), 0), std::free);
  return text ? text.get() + symbol.substr(end) : symbol;
}

}  // namespace

std::string demangle(std::string_view symbol) {
  std::string name = with_rust_demangled(std::string(original_name(symbol)));
  if (!name.starts_with("_Z")) return name;
  const Demangled text(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

bool is_rust_symbol(std::string_view symbol) {
  return with_rust_demangled(std::string(symbol)) != symbol;
}

std::string_view without_parameters(std::string_view demangled) {
  std::string_view name = demangled;
  const size_t close = name.rfind(')');
  if (close == std::string_view::npos) return name;
  size_t open = close;
  for (int depth = 1; depth > 0 && open > 0;) {
    --open;
    depth += name[open] == ')' ? 1 : name[open] == '(' ? -1 : 0;
  }
  name = name.substr(0, open);
  // Only a template's name begins with its result type.
  if (!name.ends_with('>') || name.find("operator") != std::string_view::npos) return name;
  int depth = 0;
  for (size_t i = name.size(); i-- > 0;) {
    depth += name[i] == '>' || name[i] == ')' ? 1 : name[i] == '<' || name[i] == '(' ? -1 : 0;
    if (depth == 0 && name[i] == ' ') return name.substr(i + 1);
  }
  return name;
}

std::string plain_path(std::string_view demangled) {
  std::string path;
  demangled = demangled.substr(0, demangled.find(".llvm."));
  int depth = 0;  // Within what is left out.
  for (std::string_view rest = without_parameters(demangled); !rest.empty();
       rest.remove_prefix(1)) {
    const char letter = rest.front();
    if (depth > 0) {
      depth += letter == '<' ? 1 : letter == '>' ? -1 : 0;
    } else if (rest.starts_with(" as ") || rest.starts_with("::<") ||
               (letter == '<' && !path.empty())) {
      depth = 1;
      if (letter == ':') rest.remove_prefix(2);
    } else if (letter != '<' && letter != '>') {
      path += letter;
    }
  }
  return path;
}

std::string stable_name(std::string_view symbol) {
  std::string name = with_rust_demangled(std::string(symbol.substr(0, symbol.find_first_of("#@"))));
  if (name.starts_with('.') || name.find('.') == std::string::npos) return name;
  // f.isra.0, f.lto_priv.12, f.llvm.123. The suffix of a static variable, n.3, tells it from
  // others.
  std::string stable;
  bool follows_kind = false;
  for (const std::string& part : split(name, ".")) {
    const bool is_number = part.find_first_not_of("0123456789") == std::string::npos;
    if (!is_number || !follows_kind) stable += (stable.empty() ? "" : ".") + part;
    follows_kind = !is_number && stable != part;
  }
  return stable;
}

}  // namespace supo::binary
