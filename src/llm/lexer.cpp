#include "llm/lexer.hpp"

#include <algorithm>

namespace supo::llm {
namespace {

using enum Token::Kind;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

size_t comment_length(std::string_view rest, Language language, bool follows_space) {
  if (rest.starts_with("/*")) return std::min(rest.find("*/", 2), rest.size() - 2) + 2;
  const bool is_remark =
      rest[0] == '#' || (rest[0] == ';' && follows_space && language == Language::assembly);
  if (rest.starts_with("//") || (language != Language::c && is_remark)) {
    return std::min(rest.find('\n'), rest.size());
  }
  return 0;
}

/// 0 if it is not closed on its line.
size_t literal_length(std::string_view rest) {
  bool is_escaped = false;
  for (size_t i = 1; i < rest.size() && rest[i] != '\n' && rest[i] != '\r'; ++i) {
    if (rest[i] == rest[0] && !is_escaped) return i + 1;
    is_escaped = rest[i] == '\\' && !is_escaped;
  }
  return 0;
}

Token first_token(std::string_view rest, Language language) {
  const bool is_assembly = language != Language::c;
  const auto is_in_word = [&](char c) {
    return is_letter(c) || is_digit(c) || (is_assembly && c == '.');
  };
  const char first = rest[0];
  if (first == '\n' || (is_assembly && first == ';')) return {end_of_line, "\n"};
  if (is_in_word(first)) {
    return {is_digit(first) ? number : name,
            std::string(rest.begin(), std::ranges::find_if_not(rest, is_in_word))};
  }
  const size_t length = first == '"' || first == '\'' ? literal_length(rest) : 0;
  if (length > 0) return {literal, std::string(rest.substr(0, length))};
  return {mark, std::string(1, first)};
}

}  // namespace

std::vector<Token> tokenize(std::string_view text, Language language) {
  std::vector<Token> tokens;
  bool follows_space = true;
  for (size_t offset = 0; offset < text.size();) {
    const std::string_view rest = text.substr(offset);
    const bool is_space = rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\r';
    if (const size_t skipped = is_space ? 1 : comment_length(rest, language, follows_space)) {
      offset += skipped;
      follows_space = true;
      continue;
    }
    Token& token = tokens.emplace_back(first_token(rest, language));
    token.follows_space = follows_space;
    token.offset = offset;
    offset += token.text.size();
    follows_space = token.kind == end_of_line;
  }
  return tokens;
}

std::vector<Tokens> lines_of(Tokens tokens) {
  std::vector<Tokens> lines;
  while (!tokens.empty()) {
    const auto end = std::ranges::find(tokens, end_of_line, &Token::kind);
    const auto length = static_cast<size_t>(end - tokens.begin());
    if (length > 0) lines.push_back(tokens.first(length));
    tokens = tokens.subspan(std::min(length + 1, tokens.size()));
  }
  return lines;
}

std::string spell(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens) {
    if (token.follows_space && !text.empty()) text += ' ';
    text += token.text;
  }
  return text;
}

}  // namespace supo::llm
