#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/word_list.hpp"

namespace supo::llm {

/// In what a compiler writes, every ';' ends a line.
enum class Language : uint8_t { assembly, c, compiled };

struct Token {
  /// A literal is a string or a character, with its quotes. Any other single byte is a `mark`.
  enum class Kind : uint8_t { name, number, literal, mark, end_of_line };

  Kind kind = Kind::mark;
  std::string text;
  bool follows_space = false;
  size_t offset = 0;
};

using Tokens = std::span<const Token>;

/// Drops comments, and never fails. In assembly, a ';' after a space starts a comment, and any
/// other ends a line.
std::vector<Token> tokenize(std::string_view text, Language language);

/// The lines that are not empty, without their ends.
std::vector<Tokens> lines_of(Tokens tokens);
std::string spell(Tokens tokens);

}  // namespace supo::llm
