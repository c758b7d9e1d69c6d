#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "llm/lexer.hpp"

namespace supo::driver {

/// A function's definition, without its body.
struct Definition {
  std::string name;
  std::vector<llm::Token> tokens;
  size_t open = 0;  ///< The parentheses around the parameters, as indices into `tokens`.
  size_t close = 0;
  bool is_in_main_file = false;
  bool is_internal = false;  ///< It is static or inline, so a compiler need not emit it.

  [[nodiscard]] llm::Tokens parameter_list() const {
    return llm::Tokens(tokens).subspan(open + 1, close - open - 1);
  }
  [[nodiscard]] std::vector<llm::Tokens> parameters() const;
};

/// A declaration of types or enumerators, or a `#pragma pack`.
struct TypeDeclaration {
  std::vector<llm::Token> tokens;
  std::string name;     ///< The first that it declares; empty for a pragma.
  std::string include;  ///< If it comes from a system header, the #include that led there.
};

/// The file-scope declarations of preprocessed C. What is not understood is left out.
class Unit {
 public:
  /// `text` is from Compiler::preprocess().
  explicit Unit(std::string_view text);

  /// Outside the system's headers.
  [[nodiscard]] const std::vector<Definition>& functions() const { return functions_; }
  /// Null if there is none.
  [[nodiscard]] const Definition* find(std::string_view name) const;
  /// Whether the body of another function, or an initializer, names it.
  [[nodiscard]] bool is_used(const std::string& name) const { return used_.contains(name); }

  /// What must be declared before `tokens`, in the source's order, with every `#pragma pack`.
  [[nodiscard]] std::vector<const TypeDeclaration*> needs(llm::Tokens tokens) const;

 private:
  struct Place {
    bool is_main = false;
    std::string include;
  };

  void read_directive(std::string_view line);
  void read(llm::Token token);
  void begin_function();
  void end_declaration();
  void gather(llm::Tokens tokens, std::set<size_t>& found) const;

  std::vector<Definition> functions_;
  std::vector<TypeDeclaration> types_;
  std::map<std::string, size_t> declared_;  ///< By typedef name, enumerator or "struct tag".
  std::set<std::string> used_;

  std::vector<Place> places_{{.is_main = true}};  ///< The files that are open.
  std::string last_include_;
  std::vector<llm::Token> pending_;
  int depth_ = 0;
  bool is_in_body_ = false;
  std::string current_function_;
};

/// The index of the bracket that closes the one at `open`, or the number of tokens.
size_t closing(llm::Tokens tokens, size_t open);

/// The number of tokens of the attribute that `tokens` begin with, or 0.
size_t attribute_length(llm::Tokens tokens);

bool is_tag_keyword(std::string_view word);
bool is_restrict_keyword(std::string_view word);

}  // namespace supo::driver
