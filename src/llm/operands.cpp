#include "llm/operands.hpp"

#include <algorithm>
#include <charconv>

#include "support/error.hpp"
#include "support/text.hpp"
#include "x86/registers.hpp"

namespace supo::llm {
namespace {

using enum Token::Kind;

constexpr std::string_view kOperandMarks = "$%,()[]{}+-*/:<>|&~^@";

/// Takes what follows a backslash from the front of `text`.
unsigned take_escape(std::string_view& text) {
  const bool is_hex = text[0] == 'x';
  const std::string_view digits = is_hex ? text.substr(1, 2) : text.substr(0, 3);
  unsigned value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, is_hex ? 16 : 8);
  if (error == std::errc()) {
    text = {end, text.end()};
    return value;
  }
  const char letter = text[0];
  text.remove_prefix(1);
  const size_t control = std::string_view("abtnvfr").find(letter);
  return control == std::string_view::npos ? static_cast<uint8_t>(letter) : '\a' + control;
}

std::string spell_number(std::string_view original) {
  std::string text = lower_case(original);
  std::erase(text, '_');
  const std::string digits = text.substr(0, text.size() - 1);
  if (text.ends_with('h')) return "0x" + digits;
  // 1b is the label `1:` above.
  const bool is_binary = digits.size() > 1 && digits.find_first_not_of("01") == std::string::npos;
  return text.ends_with('b') && is_binary ? "0b" + digits : text;
}

bool is_register(const Token& token) {
  return lower_case(token.text) == "rip" || x86::parse_register(token.text);
}

/// `inside` follows a '['.
bool is_bare_symbol(Tokens inside) {
  inside = {inside.begin(), std::ranges::find(inside, "]", &Token::text)};
  return std::ranges::none_of(inside, is_register) &&
         std::ranges::count(inside, name, &Token::kind) > 0;
}

std::string size_name(const std::string& word) {
  if (word == "oword") return "xmmword";
  if (word == "yword") return "ymmword";
  if (word == "zword") return "zmmword";
  return is_among(word, "byte word dword qword xmmword ymmword zmmword") ? word : "";
}

}  // namespace

std::string spell_bytes(const Token& literal) {
  std::vector<std::string> bytes;
  std::string_view text = std::string_view(literal.text).substr(1, literal.text.size() - 2);
  while (!text.empty()) {
    const auto first = static_cast<uint8_t>(text[0]);
    text.remove_prefix(1);
    bytes.push_back(std::to_string(first == '\\' ? take_escape(text) : first));
  }
  return join(bytes, ",");
}

std::string spell_expression(Tokens tokens) {
  std::vector<Token> plain(tokens.begin(), tokens.end());
  for (Token& token : plain) {
    if (token.kind == mark && kOperandMarks.find(token.text) == std::string_view::npos) {
      fail("unexpected character in `{}`", spell(tokens));
    }
    if (token.kind == number) token.text = spell_number(token.text);
    if (token.kind == literal) token.text = spell_bytes(token);
  }
  std::string text = spell(plain);
  // An empty literal between them would join these into a comment.
  if (text.find("/*") != std::string::npos) fail("cannot read `{}`", spell(tokens));
  return text;
}

std::string spell_intel_operands(Tokens tokens) {
  std::vector<Token> result;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string word = lower_case(tokens[i].text);
    const Tokens rest = tokens.subspan(i + 1);
    if (word == "rel" && i > 0 && tokens[i - 1].text == "[") continue;
    result.push_back(tokens[i]);
    if (word == "[" && is_bare_symbol(rest)) result.push_back({name, "rip+"});
    const std::string size = size_name(word);
    if (size.empty() || rest.empty() || is_among(lower_case(rest[0].text), "ptr bcst")) continue;
    result.back().text = rest[0].text == "[" ? size + " ptr " : "";
  }
  return spell_expression(result);
}

}  // namespace supo::llm
