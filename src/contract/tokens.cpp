#include "contract/tokens.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "support/bits.hpp"
#include "support/error.hpp"

namespace supo::contract {
namespace {

constexpr unsigned kMaxDepth = 32;
constexpr size_t kMaxSignatureBytes = size_t{16} << 10;
constexpr int64_t kMaxConstant = int64_t{1} << 40;

using Constant = std::optional<int64_t>;

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }

/// Bytes beyond ASCII count as letters, as they do for gcc and clang.
bool is_word_letter(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return std::isalnum(byte) != 0 || letter == '_' || letter == '$' || byte >= 0x80;
}

/// The length of the space or comment that `text` starts with.
size_t blank_length(std::string_view text) {
  // A macro's continued line, a web page's no-break space, and a byte-order mark.
  for (const std::string_view blank : {"\\\n", "\\\r\n", "\u00a0", "\ufeff"}) {
    if (text.starts_with(blank)) return blank.size();
  }
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) {
    const size_t end = text.find("*/", 2);
    return end == std::string_view::npos ? 0 : end + 2;
  }
  return std::isspace(static_cast<unsigned char>(text[0])) != 0 ? 1 : 0;
}

size_t token_length(std::string_view text) {
  for (const std::string_view token : {"...", "<<", ">>", "::", "/*", "\"C\""}) {
    if (text.starts_with(token)) return token.size();
  }
  size_t length = 0;
  while (length < text.size() && is_word_letter(text[length]) &&
         blank_length(text.substr(length)) == 0) {
    ++length;
  }
  return std::max<size_t>(1, length);
}

int64_t parse_number(Tokens& tokens) {
  std::string_view digits = tokens.peek();
  digits = digits.substr(0, digits.find_last_not_of("uUlL") + 1);
  const bool is_hex = digits.starts_with("0x") || digits.starts_with("0X");
  const int base = is_hex ? 16 : digits.starts_with('0') ? 8 : 10;
  if (is_hex) digits.remove_prefix(2);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc{} || end != digits.end() || value > kMaxConstant) {
    tokens.reject_expecting("a number up to 2^40");
  }
  tokens.take();
  return value;
}

Constant parse_operand(Tokens& tokens, unsigned depth) {
  if (tokens.accept("(")) {
    const Constant value = parse_constant(tokens, depth + 1);
    tokens.expect(")");
    return value;
  }
  if (!tokens.at_word()) return parse_number(tokens);
  tokens.take();
  return std::nullopt;
}

/// 0 for a token that is no operator.
int precedence(std::string_view token) {
  if (token == "*" || token == "/" || token == "%") return 3;
  if (token == "+" || token == "-") return 2;
  return token == "<<" || token == ">>" ? 1 : 0;
}

/// Nothing if the result is undefined.
std::optional<Int128> apply(char operation, Int128 a, Int128 b) {
  switch (operation) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return b == 0 ? std::nullopt : std::optional(a / b);
    case '%': return b == 0 ? std::nullopt : std::optional(a % b);
    default: return b >= 64 ? std::nullopt : std::optional(operation == '<' ? a << b : a >> b);
  }
}

Constant parse_operations(Tokens& tokens, int least_precedence, unsigned depth) {
  Constant left = parse_operand(tokens, depth);
  while (precedence(tokens.peek()) >= least_precedence) {
    const size_t place = tokens.position();
    const std::string_view operation = tokens.take();
    const Constant right = parse_operations(tokens, precedence(operation) + 1, depth);
    if (!left || !right) {
      left.reset();
      continue;
    }
    const std::optional<Int128> value = apply(operation[0], *left, *right);
    if (!value || *value < 0 || *value > kMaxConstant) {
      tokens.reject_at(place, "the result is not a number from 0 to 2^40");
    }
    left = static_cast<int64_t>(*value);
  }
  return left;
}

}  // namespace

Tokens::Tokens(std::string_view text) : text_(text) {
  if (text.size() > kMaxSignatureBytes) {
    fail("bad --signature: it is longer than the limit of {} KiB", kMaxSignatureBytes >> 10);
  }
  while (!text.empty()) {
    const size_t blank = blank_length(text);
    if (blank == 0) tokens_.push_back(text.substr(0, token_length(text)));
    text.remove_prefix(blank == 0 ? tokens_.back().size() : blank);
  }
  tokens_.push_back(text);
}

std::string_view Tokens::peek(size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

bool Tokens::at_word() const {
  return !peek().empty() && is_word_letter(peek()[0]) && !is_digit(peek()[0]);
}

std::string Tokens::text_since(size_t position) const {
  std::string text;
  for (size_t i = position; i < next_; ++i) {
    if (i != position && tokens_[i - 1] != "(" && tokens_[i] != ")") text += ' ';
    text += tokens_[i];
  }
  return text;
}

std::string_view Tokens::take() {
  const std::string_view token = peek();
  if (!token.empty()) ++next_;
  return token;
}

bool Tokens::accept(std::string_view token) {
  if (peek() != token) return false;
  take();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) reject_expecting(fmt::format("'{}'", token));
}

void Tokens::reject_at(size_t position, std::string_view problem) const {
  const std::string_view before = text_.substr(0, tokens_[position].data() - text_.data());
  const auto line = std::ranges::count(before, '\n') + 1;
  const size_t column = before.size() - (before.rfind('\n') + 1) + 1;
  if (line > 1) fail("bad --signature at line {}, column {}: {}", line, column, problem);
  fail("bad --signature at column {}: {}", column, problem);
}

void Tokens::reject_expecting(std::string_view wanted) const {
  if (peek() == "/*") reject("this comment is never closed");
  if (peek().empty()) reject(fmt::format("expected {}, but the text ends", wanted));
  reject(fmt::format("expected {}, but found '{}'", wanted, peek()));
}

std::optional<int64_t> parse_constant(Tokens& tokens, unsigned depth) {
  check_depth(tokens, depth);
  return parse_operations(tokens, 1, depth);
}

void check_depth(const Tokens& tokens, unsigned depth) {
  if (depth > kMaxDepth) tokens.reject(fmt::format("it nests more than {} deep", kMaxDepth));
}

}  // namespace supo::contract
