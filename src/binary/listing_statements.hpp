#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace supo::binary::listing {

struct Statement {
  /// A marker is a line such as `# 12 "f.S"`, from the preprocessor.
  enum class Kind : uint8_t { label, instruction, directive, marker };

  Kind kind = Kind::instruction;
  std::string head;      ///< A label without its colon, a mnemonic, or a directive.
  std::string operands;  ///< With the spaces before them.
  size_t line = 0;
  bool follows_semicolon = false;  ///< Its line starts with one.
};

/// Cuts the text as GNU as would, and drops the comments. It also knows `//`, no-break spaces, and
/// labels that are demangled names.
std::vector<Statement> read_statements(std::string_view text);

std::string write_statements(const std::vector<Statement>& statements);

bool is_symbol_letter(char letter);

/// The length of the string or character in quotes that `text` starts with, or 0.
size_t literal_length(std::string_view text);

/// Such as `ns::f(int)`, `max<int>` or `vtable for A`.
bool looks_demangled(std::string_view text);

/// Whether `word`, in either case, is in a list with spaces around each entry.
bool is_in_list(std::string_view word, std::string_view list);

}  // namespace supo::binary::listing
