// Cuts preprocessed C into its file-scope declarations. Only brackets and a few keywords are looked
// at: the types themselves are the compiler's business, and come from DWARF.
//
//   typedef struct p { int x; } point;     declares "struct p" and "point"
//   static int f(point *a) { ... }         a brace that follows no tag and no '=' opens a body

#include "driver/source/unit.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "contract/named_types.hpp"
#include "support/text.hpp"

namespace supo::driver {
namespace {

using llm::is_among;
using llm::Token;
using llm::Tokens;

int nesting(const Token& token) {
  if (token.kind != Token::Kind::mark) return 0;
  const char mark = token.text[0];
  if (mark == '(' || mark == '[' || mark == '{') return 1;
  return mark == ')' || mark == ']' || mark == '}' ? -1 : 0;
}

std::string_view text_at(Tokens tokens, size_t index) {
  return index < tokens.size() ? std::string_view(tokens[index].text) : std::string_view();
}

bool is_identifier(const Token& token) {
  const std::string& word = token.text;
  return token.kind == Token::Kind::name && !is_tag_keyword(word) && !is_restrict_keyword(word) &&
         (!contract::is_type_keyword(word) || word == "bool") &&
         !is_among(word,
                   "typedef const volatile static extern inline typeof __typeof* __inline* _Atomic "
                   "__extension__ __signed* __const __const__ _Complex _Noreturn _Alignas");
}

size_t skip_attributes(Tokens tokens, size_t index) {
  while (const size_t length = attribute_length(tokens.subspan(index))) index += length;
  return index;
}

/// What follows `struct`, `union` or `enum`.
struct Tag {
  std::string name;  ///< Such as "struct node"; empty if it has none.
  size_t end = 0;    ///< Where its brace is, if it has one.
};

Tag read_tag(Tokens tokens, size_t keyword) {
  const size_t at = skip_attributes(tokens, keyword + 1);
  if (at == tokens.size() || tokens[at].kind != Token::Kind::name) return {.end = at};
  return {tokens[keyword].text + " " + tokens[at].text, at + 1};
}

bool begins_body(Tokens before) {
  for (size_t i = 0; i < before.size(); ++i) {
    if (before[i].text == "=") return false;
    if (is_tag_keyword(before[i].text)) {
      const size_t end = read_tag(before, i).end;
      if (end == before.size() || before[end].text == ":") return false;
    }
    if (nesting(before[i]) > 0) i = closing(before, i);
  }
  return true;
}

/// The function's name, and the parenthesis that opens its parameters.
std::optional<std::pair<size_t, size_t>> find_declarator(Tokens tokens) {
  for (size_t i = 0; (i = skip_attributes(tokens, i)) < tokens.size(); ++i) {
    const bool is_operand = i > 0 && is_among(tokens[i - 1].text, "typeof __typeof* _Atomic");
    if (tokens[i].text == "{" || (tokens[i].text == "(" && is_operand)) {
      i = closing(tokens, i);
      if (i == tokens.size()) break;
    }
    if (!is_identifier(tokens[i]) || text_at(tokens, i + 1) != "(") {
      const bool is_wrapped = text_at(tokens, i + 1) == ")" && text_at(tokens, i + 2) == "(";
      if (is_identifier(tokens[i]) && is_wrapped) return std::pair(i, i + 2);
      continue;
    }
    // In `T (*f(int))(void)` and `T (f)(int)`, the first name is a type's.
    const bool wraps = text_at(tokens, i + 3) == ")" && text_at(tokens, i + 4) == "(";
    if (text_at(tokens, i + 2) != "*" && !wraps) return std::pair(i, i + 1);
  }
  return std::nullopt;
}

void add_enumerators(Tokens body, std::vector<std::string>& names) {
  for (size_t i = 1; i < body.size(); ++i) {
    if (is_among(body[i - 1].text, "{ ,") && is_identifier(body[i])) names.push_back(body[i].text);
    if (nesting(body[i]) > 0) i = closing(body, i);
  }
}

/// The tags and enumerators that get their meaning here. `end` is set to where the last one ends.
std::vector<std::string> defined_tags(Tokens tokens, size_t& end) {
  std::vector<std::string> names;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (!is_tag_keyword(tokens[i].text)) continue;
    const Tag tag = read_tag(tokens, i);
    if (text_at(tokens, tag.end) != "{") continue;
    const size_t close = closing(tokens, tag.end);
    if (close == tokens.size()) break;
    if (!tag.name.empty()) names.push_back(tag.name);
    if (tokens[i].text == "enum") add_enumerators(tokens.subspan(tag.end, close - tag.end), names);
    end = std::max(end, skip_attributes(tokens, close + 1));
  }
  return names;
}

/// With the names that a typedef declares come the older ones that it uses.
void add_typedef_names(Tokens tokens, std::vector<std::string>& names) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    const bool is_wrapper = tokens[i].text == "(" && text_at(tokens, i + 1) == "*";
    if (const size_t length = attribute_length(tokens.subspan(i))) {
      i += length - 1;
    } else if (is_tag_keyword(tokens[i].text)) {
      i = read_tag(tokens, i).end - 1;
    } else if (nesting(tokens[i]) > 0 && !is_wrapper) {
      i = closing(tokens, i);
    } else if (is_identifier(tokens[i])) {
      names.push_back(tokens[i].text);
    }
  }
}

}  // namespace

size_t closing(Tokens tokens, size_t open) {
  int depth = 0;
  for (size_t i = open; i < tokens.size(); ++i) {
    depth += nesting(tokens[i]);
    if (depth == 0) return i;
  }
  return tokens.size();
}

size_t attribute_length(Tokens tokens) {
  if (text_at(tokens, 0) == "[" && text_at(tokens, 1) == "[") {
    return std::min(closing(tokens, 0) + 1, tokens.size());
  }
  if (!text_at(tokens, 0).starts_with("__attribute") || text_at(tokens, 1) != "(") return 0;
  return std::min(closing(tokens, 1) + 1, tokens.size());
}

bool is_tag_keyword(std::string_view word) {
  return word == "struct" || word == "union" || word == "enum";
}

bool is_restrict_keyword(std::string_view word) {
  return word == "restrict" || word == "__restrict" || word == "__restrict__";
}

std::vector<Tokens> Definition::parameters() const {
  std::vector<Tokens> all;
  const Tokens list = parameter_list();
  for (size_t start = 0, i = 0; !list.empty() && i <= list.size(); ++i) {
    if (i == list.size() || list[i].text == ",") {
      all.push_back(list.subspan(start, i - start));
      start = i + 1;
    } else if (nesting(list[i]) > 0) {
      i = closing(list, i);
    }
  }
  return all;
}

Unit::Unit(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (trim(line).starts_with('#')) {
      read_directive(trim(line));
      continue;
    }
    for (Token& token : llm::tokenize(line, llm::Language::c)) read(std::move(token));
  }
}

/// A line marker such as `# 1 "/usr/include/stdint.h" 1 3` ends with flags: 1 enters a file, 2
/// returns from one, and 3 marks the system's.
void Unit::read_directive(std::string_view line) {
  if (line.starts_with("#include")) {
    last_include_ = trim(line.substr(0, line.find("/*")));
  } else if (line.starts_with("#pragma pack")) {
    types_.push_back({llm::tokenize(line, llm::Language::c), "", places_.back().include});
  } else if (line.starts_with("# ")) {
    const std::string_view flags = line.substr(line.rfind('"') + 1);
    if (flags.starts_with(" 2") && places_.size() > 1) places_.pop_back();
    if (!flags.starts_with(" 1")) return;
    const std::string outer = places_.back().include;
    places_.push_back(
        {.include = outer.empty() && flags.starts_with(" 1 3") ? last_include_ : outer});
  }
}

void Unit::read(Token token) {
  if (depth_ == 0 && token.text == "{" && begins_body(pending_)) begin_function();
  depth_ = std::max(depth_ + nesting(token), 0);
  if (is_in_body_) {
    const bool is_use = token.kind == Token::Kind::name && token.text != current_function_;
    if (is_use && places_.back().include.empty()) used_.insert(token.text);
    is_in_body_ = depth_ > 0;
  } else if (depth_ == 0 && token.text == ";") {
    end_declaration();
  } else {
    pending_.push_back(std::move(token));
  }
}

void Unit::begin_function() {
  is_in_body_ = true;
  current_function_.clear();
  Definition function{.tokens = std::exchange(pending_, {}),
                      .is_in_main_file = places_.back().is_main};
  if (!places_.back().include.empty()) return;
  const Tokens tokens = function.tokens;
  const auto declarator = find_declarator(tokens);
  if (!declarator) return;
  const auto [name, open] = *declarator;
  // A letter beyond ASCII, or a '$', cuts a name into several tokens.
  if (name > 0 && !tokens[name].follows_space && !is_among(tokens[name - 1].text, "* ( ) }"))
    return;
  function.name = current_function_ = tokens[name].text;
  function.open = open;
  function.close = closing(tokens, open);
  function.is_internal = std::ranges::any_of(tokens.first(name), [](const Token& token) {
    return is_among(token.text, "static inline __inline*");
  });
  if (function.close < tokens.size()) functions_.push_back(std::move(function));
}

void Unit::end_declaration() {
  std::vector<Token> tokens = std::exchange(pending_, {});
  const auto initializer = std::ranges::find(tokens, "=", &Token::text);
  for (auto token = initializer; token != tokens.end(); ++token) used_.insert(token->text);

  size_t end = 0;
  std::vector<std::string> names = defined_tags(tokens, end);
  if (std::ranges::count(tokens, "typedef", &Token::text) > 0) {
    add_typedef_names(tokens, names);
  } else {
    // Of `static struct s {...} variable`, only the type is wanted.
    tokens.resize(end);
    tokens.erase(tokens.begin(), std::ranges::find_if(tokens, is_tag_keyword, &Token::text));
  }
  std::erase_if(names, [&](const std::string& name) { return declared_.contains(name); });
  if (names.empty()) return;
  for (const std::string& name : names) declared_.emplace(name, types_.size());
  types_.push_back({std::move(tokens), names.front(), places_.back().include});
}

const Definition* Unit::find(std::string_view name) const {
  const auto found = std::ranges::find(functions_, name, &Definition::name);
  return found == functions_.end() ? nullptr : &*found;
}

void Unit::gather(Tokens tokens, std::set<size_t>& found) const {
  for (size_t i = 0; i < tokens.size(); ++i) {
    const auto type =
        declared_.find(is_tag_keyword(tokens[i].text) ? read_tag(tokens, i).name : tokens[i].text);
    if (type != declared_.end() && found.insert(type->second).second) {
      gather(types_[type->second].tokens, found);
    }
  }
}

std::vector<const TypeDeclaration*> Unit::needs(Tokens tokens) const {
  std::set<size_t> found;
  gather(tokens, found);
  std::vector<const TypeDeclaration*> needed;
  for (size_t i = 0; i < types_.size(); ++i) {
    if (found.contains(i) || types_[i].name.empty()) needed.push_back(&types_[i]);
  }
  return needed;
}

}  // namespace supo::driver
