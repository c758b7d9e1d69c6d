#include "driver/source/header.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/visible.hpp"

namespace supo::driver {
namespace {

using llm::is_among;
using llm::Token;
using llm::Tokens;

constexpr std::string_view kHeaderMark = "/* Written by supo";
constexpr std::string_view kOnlyCppKeywords =
    "and bitand bitor catch class compl concept delete explicit export friend mutable namespace "
    "new not operator or private protected public requires template this throw try typeid typename "
    "using virtual xor";

/// In words that both languages have.
std::vector<Token> portable(Tokens tokens) {
  std::vector<Token> result(tokens.begin(), tokens.end());
  for (Token& token : result) {
    if (is_restrict_keyword(token.text)) token.text = "__restrict";
    if (token.text == "_Bool") token.text = "bool";
    if (token.text == "_Alignas") token.text = "alignas";
  }
  return result;
}

/// Without what only concerns the definition.
std::vector<Token> as_declaration(Tokens tokens) {
  std::vector<Token> result;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const size_t length = attribute_length(tokens.subspan(i));
    const bool matters = std::ranges::any_of(tokens.subspan(i, length), [](const Token& token) {
      return is_among(token.text,
                      "ms_abi __ms_abi__ vectorcall regcall preserve_* vector_size __vector_size__ "
                      "mode __mode__");
    });
    if (length > 0 && !matters) {
      i += length - 1;
    } else if (!is_among(tokens[i].text, "static extern inline __inline* register _Noreturn")) {
      result.push_back(tokens[i]);
    }
  }
  return portable(result);
}

/// C++ has neither `[static N]` nor arrays of variable length. `earlier` are the tokens before it.
std::string cpp_parameter(Tokens parameter, Tokens earlier) {
  std::vector<Token> tokens = as_declaration(parameter);
  for (Token& token : tokens) {
    if (is_among(token.text, kOnlyCppKeywords)) token.text += '_';
  }
  const auto open = std::ranges::find(tokens, "[", &Token::text);
  if (open == tokens.end() || open == tokens.begin()) return llm::spell(tokens);
  if (open[-1].kind == Token::Kind::name) {
    tokens.erase(open + 1, tokens.begin() + closing(tokens, open - tokens.begin()));
  }
  const bool is_variable = std::any_of(open, tokens.end(), [&](const Token& token) {
    return token.kind == Token::Kind::name &&
           std::ranges::count(earlier, token.text, &Token::text) > 0;
  });
  if (!is_variable) return llm::spell(tokens);
  return std::ranges::count(tokens, "const", &Token::text) > 0 ? "const void *" : "void *";
}

std::string prototype_with(const Definition& function, const std::string& parameters) {
  const Tokens tokens = function.tokens;
  return llm::spell(as_declaration(tokens.first(function.open + 1))) + parameters +
         llm::spell(as_declaration(tokens.subspan(function.close))) + ";\n";
}

std::string prototypes(const Definition& function) {
  Words parameters;
  for (const Tokens parameter : function.parameters()) {
    parameters.push_back(
        cpp_parameter(parameter, {function.parameter_list().data(), parameter.data()}));
  }
  return fmt::format("#ifdef __cplusplus\nextern \"C\" {}#else\n{}#endif\n",
                     prototype_with(function, join(parameters, ", ")),
                     prototype_with(function, llm::spell(portable(function.parameter_list()))));
}

/// A guard of its own lets two headers from one source be included together.
std::string type_text(const TypeDeclaration& type) {
  const std::string text = llm::spell(portable(type.tokens));
  if (type.name.empty()) return text + "\n";
  return fmt::format("#ifndef SUPO_TYPE_{0}\n#define SUPO_TYPE_{0}\n{1};\n#endif\n",
                     join(split(type.name, " "), "_"), text);
}

std::string declarations(const Source& source, const Definition& function) {
  std::set<std::string> includes;
  std::set<std::string> tags;
  const auto survey = [&](Tokens tokens) {
    for (size_t i = 0; i < tokens.size(); ++i) {
      if (is_among(tokens[i].text, "_Bool bool")) includes.insert("#include <stdbool.h>");
      if (tokens[i].text == "_Alignas") includes.insert("#include <stdalign.h>");
      if (i > 0 && is_among(tokens[i - 1].text, "struct union") &&
          tokens[i].kind == Token::Kind::name && attribute_length(tokens.subspan(i)) == 0) {
        tags.insert(fmt::format("{} {};", tokens[i - 1].text, tokens[i].text));
      }
    }
  };
  survey(function.tokens);
  std::string types;
  bool packs = false;
  for (const TypeDeclaration* type : source.unit.needs(function.tokens)) {
    if (type->include.empty()) {
      survey(type->tokens);
      types += type_text(*type);
      packs |= type->name.empty();
    } else if (!type->name.empty()) {
      includes.insert(type->include);
    }
  }
  std::string text;
  for (const std::set<std::string>* lines : {&includes, &tags}) {
    if (!lines->empty()) text += join(Words(lines->begin(), lines->end()), "\n") + "\n\n";
  }
  if (packs) types = fmt::format("#pragma pack(push)\n{}#pragma pack(pop)\n", types);
  if (types.empty()) return text;
  return fmt::format(
      "{}/* Define SUPO_NO_TYPES where these are declared already. */\n"
      "#ifndef SUPO_NO_TYPES\n{}#endif\n\n",
      text, types);
}

std::string numerical_promise(const contract::Numerics& numerics) {
  if (numerics.is_exact()) return "exact; the same bits as the source gives.";
  if (numerics.mode == contract::Numerics::Mode::ulp) {
    return fmt::format("within {} ULP of the source on every input that was tested; not proved.",
                       numerics.ulps);
  }
  return "equal to the source as real arithmetic; rounding, NaN, infinity and the sign of zero may "
         "differ.";
}

Words promises(const contract::Contract& contract) {
  Words lines;
  for (const contract::Formula& formula : contract.preconditions) {
    lines.push_back(fmt::format("Requires: {}.", formula.text));
  }
  for (const contract::Parameter& parameter : contract.parameters) {
    if (parameter.declared_bytes != 0 || parameter.declared_size) {
      lines.push_back(fmt::format("Requires: {} points to {} {} bytes.", parameter.name,
                                  parameter.declared_size
                                      ? parameter.declared_size.text
                                      : std::to_string(parameter.declared_bytes),
                                  parameter.points_to_const ? "readable" : "writable"));
    }
    if (parameter.is_restrict)
      lines.push_back(fmt::format("Requires: {} is restrict.", parameter.name));
  }
  if (lines.empty()) lines.emplace_back("Requires: nothing that the source does not.");
  lines.push_back("Floating point: " + numerical_promise(contract.numerics));
  return lines;
}

/// It can neither end a comment, nor draw a warning for a nested one or a trigraph.
std::string comment_text(std::string_view raw) {
  std::string text = visible(raw);
  for (const std::string_view pair : {"*/", "/*", "??"}) {
    for (size_t at = 0; (at = text.find(pair, at)) != std::string::npos;) text.insert(at + 1, " ");
  }
  return text;
}

std::string comment_lines(const Words& lines) {
  std::string text;
  for (const std::string& line : lines) text += fmt::format(" * {}\n", comment_text(line));
  return text;
}

}  // namespace

std::string make_header(const Source& source, const Definition& function,
                        const contract::Contract& contract, const Words& notes) {
  return fmt::format(
      "{0} for {1} of {2}.\n *\n{3}{4} */\n#ifndef SUPO_{1}_H\n#define "
      "SUPO_{1}_H\n\n{5}{6}\n#endif\n",
      kHeaderMark, function.name, comment_text(source.path.filename().string()),
      comment_lines(promises(contract)), comment_lines(notes), declarations(source, function),
      prototypes(function));
}

void check_header_replaceable(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return;
  if (!std::filesystem::is_regular_file(path, ignored) ||
      !read_file(path).starts_with(kHeaderMark)) {
    fail(
        "the result would overwrite {}, which supo did not write; choose another folder with --out",
        path.string());
  }
}

}  // namespace supo::driver
