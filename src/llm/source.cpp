#include "llm/source.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "binary/dwarf.hpp"
#include "llm/lexer.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace supo::llm {
namespace {

constexpr size_t kMaxSourceBytes = size_t{32} << 20;
constexpr size_t kMaxFunctionBytes = size_t{64} << 10;

/// An object file can name any path, and what is read here is sent to a server.
bool is_source_file(const std::filesystem::path& named) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(named, error);
  return is_among(lower_case(path.extension().string()),
                  ".c .h .cc .cpp .cxx .c++ .hh .hpp .hxx .inl .ipp .tcc") &&
         std::filesystem::is_regular_file(path, error) &&
         std::filesystem::file_size(path, error) <= kMaxSourceBytes;
}

std::string_view from_line(std::string_view text, unsigned line) {
  for (; line > 1; --line) {
    const size_t end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  return text;
}

/// Up to the brace that closes the body, if `text` begins with a definition of `function`.
std::string definition(std::string_view text, const binary::Function& function) {
  const std::vector<Token> tokens = tokenize(text, Language::c);
  const std::vector<std::string> words = split(function.demangled, " :(<.");
  bool is_named = false;
  int depth = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (depth == 0 && token.text == ";") break;
    if (depth == 0 && token.kind == Token::Kind::name) {
      is_named |= (i + 1 < tokens.size() && tokens[i + 1].text == "(" &&
                   std::ranges::count(words, token.text) > 0);
    }
    if (token.text == "{") ++depth;
    if (token.text == "}" && --depth == 0) {
      return is_named ? std::string(text.substr(0, token.offset + 1)) : "";
    }
  }
  return "";
}

/// A directive, or a declaration at the top level.
struct Item {
  std::string_view text;
  std::vector<std::string> defined;
  std::vector<std::string> used;
};

/// Where it ends among the tokens, which it is the first of.
size_t length_of_item(Tokens tokens) {
  const bool is_directive = tokens[0].text == "#";
  int depth = 0;
  bool is_body = false;
  for (size_t i = 1; i < tokens.size(); ++i) {
    const std::string& text = tokens[i].text;
    if (is_directive && text == "\n" && tokens[i - 1].text != "\\") return i;
    if (is_directive) continue;
    if (text == "{" && depth++ == 0)
      is_body = tokens[i - 1].text == ")" || tokens[i - 1].text == "\n";
    if ((text == "}" && --depth <= 0 && is_body) || (text == ";" && depth <= 0)) return i + 1;
  }
  return tokens.size();
}

std::vector<Item> split_into_items(std::string_view text) {
  const std::vector<Token> all = tokenize(text, Language::c);
  std::vector<Item> items;
  for (Tokens rest = all; !rest.empty();) {
    const Tokens own =
        rest.first(rest[0].kind == Token::Kind::end_of_line ? 1 : length_of_item(rest));
    rest = rest.subspan(own.size());
    Item item{
        text.substr(own[0].offset, own.back().offset + own.back().text.size() - own[0].offset)};
    int depth = 0;
    for (size_t i = 0; i < own.size(); ++i) {
      depth += static_cast<int>(is_among(own[i].text, "( { [")) -
               static_cast<int>(is_among(own[i].text, ") } ]"));
      if (own[i].kind != Token::Kind::name) continue;
      const bool is_defined =
          own[0].text == "#" ? i == 2 && own[1].text == "define"
                             : own[0].text == "enum" || (depth == 0 && i + 1 < own.size() &&
                                                         is_among(own[i + 1].text, "( [ = ; { ,"));
      (is_defined ? item.defined : item.used).push_back(own[i].text);
    }
    if (!item.defined.empty()) items.push_back(std::move(item));
  }
  return items;
}

/// Those of the items in `earlier` that `function` needs, directly or through others.
std::string definitions_for(const std::string& function, std::string_view earlier) {
  std::set<std::string> wanted;
  for (const Token& token : tokenize(function, Language::c)) {
    if (token.kind == Token::Kind::name && !token.text.starts_with("__")) wanted.insert(token.text);
  }
  std::string text;
  for (const Item& item : std::views::reverse(split_into_items(earlier))) {
    if (std::ranges::none_of(item.defined,
                             [&](const std::string& it) { return wanted.contains(it); }) ||
        text.size() + item.text.size() > kMaxFunctionBytes) {
      continue;
    }
    wanted.insert(item.used.begin(), item.used.end());
    text.insert(0, std::string(item.text) + "\n");
  }
  return text;
}

}  // namespace

std::string find_source(const binary::File& file, const binary::Function& function) {
  try {
    const std::optional<binary::SourcePlace> place = binary::read_source_place(file, function);
    if (!place || place->line == 0 || !is_source_file(place->path)) return "";
    const std::string text = read_file(place->path);
    const std::string_view rest = from_line(text, place->line);
    const std::string own = definition(rest.substr(0, kMaxFunctionBytes), function);
    return definitions_for(own, std::string_view(text).substr(0, text.size() - rest.size())) + own;
  } catch (const Error&) {
    return "";
  }
}

}  // namespace supo::llm
