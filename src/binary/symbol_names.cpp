#include "binary/symbol_names.hpp"

#include <cxxabi.h>
#define HAVE_DECL_BASENAME 1  // NOLINT(cppcoreguidelines-macro-usage): libiberty asks for it.
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>

#include "binary/object.hpp"
#include "support/text.hpp"

namespace supo::binary {
namespace {

using Demangled = std::unique_ptr<char, decltype(&std::free)>;

Demangled as_rust(const std::string& symbol) {
  const bool is_mangled = symbol.starts_with("_R") || symbol.starts_with("_ZN");
  return {is_mangled ? rust_demangle(symbol.c_str(), 0) : nullptr, std::free};
}

}  // namespace

std::string demangle(std::string_view symbol) {
  std::string name(original_name(symbol));
  Demangled text = as_rust(name);
  if (!text && name.starts_with("_Z"))
    text.reset(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr));
  return text ? text.get() : name;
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
  const std::string name(symbol.substr(0, symbol.find_first_of("#@")));
  if (const Demangled text = as_rust(name)) return text.get();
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
