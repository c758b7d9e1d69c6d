// DWARF knows what each type is, but turns an array parameter into a plain pointer. So the extents
// are found in the source, and the compiler is asked for their values, which may take an enumerator
// or a sizeof:
//
//   real f(const real m[static restrict ROWS][4])      float f(const float m[static restrict 32])

#include "driver/source/prototype.hpp"

#include <algorithm>
#include <cstring>

#include "binary/file.hpp"
#include "binary/object.hpp"
#include "contract/signature.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::driver {
namespace {

using binary::append_word;
using binary::CType;

/// What the source says in the first brackets of an array parameter.
struct Brackets {
  bool is_restrict = false;
  std::string extent;        ///< If it is `static`.
  bool is_variable = false;  ///< The extent names nothing but other parameters.
  uint64_t count = 0;        ///< The extent's value, if it is a constant.
  uint64_t row_bytes = 0;    ///< The size of what it counts, if that is a constant.
};

/// The probe declares no functions, so it would get the type of a call wrong.
bool has_call(llm::Tokens tokens) {
  return std::ranges::adjacent_find(tokens, [](const llm::Token& word, const llm::Token& next) {
           return word.kind == llm::Token::Kind::name && next.text == "(" &&
                  !llm::is_among(word.text, "sizeof _Alignof __alignof* __builtin_*");
         }) != tokens.end();
}

/// Nothing if the parameter does not have this name.
std::optional<Brackets> read_brackets(llm::Tokens parameter, const std::string& name,
                                      const binary::Prototype& compiled) {
  size_t at = 0;
  while (at < parameter.size() &&
         (parameter[at].text != name || (at > 0 && is_tag_keyword(parameter[at - 1].text)))) {
    ++at;
  }
  if (at == parameter.size()) return std::nullopt;
  const size_t open = at + 1;
  Brackets brackets;
  if (open == parameter.size() || parameter[open].text != "[") return brackets;
  llm::Tokens inside = parameter.subspan(open + 1, closing(parameter, open) - open - 1);
  bool is_static = false;
  for (; !inside.empty(); inside = inside.subspan(1)) {
    const std::string& word = inside[0].text;
    if (!is_restrict_keyword(word) && !llm::is_among(word, "static const volatile")) break;
    is_static |= word == "static";
    brackets.is_restrict |= is_restrict_keyword(word);
  }
  if (is_static && !has_call(inside)) brackets.extent = llm::spell(inside);
  brackets.is_variable = std::ranges::all_of(inside, [&](const llm::Token& token) {
    return token.kind != llm::Token::Kind::name ||
           std::ranges::count(compiled.parameters, token.text,
                              &binary::Prototype::Parameter::name) > 0;
  });
  return brackets;
}

/// The parameters without their first extents, which may name what the probe does not declare.
std::string without_extents(llm::Tokens list) {
  std::vector<llm::Token> tokens;
  for (size_t i = 0; i < list.size(); ++i) {
    tokens.push_back(list[i]);
    if (list[i].text == "[" && i + 1 < list.size()) {
      const size_t close = closing(list, i);
      const llm::Tokens inside = list.subspan(i, close - i);
      if (std::ranges::count(inside, "static", &llm::Token::text) > 0) i = close - 1;
    }
  }
  return llm::spell(tokens);
}

/// Compiles a function with the same parameters, which holds the numbers in a section of their own.
/// If that fails, they stay 0.
void evaluate_extent(const Source& source, const Definition& function, const std::string& name,
                     Brackets& brackets) {
  std::string text;
  for (const TypeDeclaration* type : source.unit.needs(function.parameter_list())) {
    text += llm::spell(type->tokens) + (type->name.empty() ? "\n" : ";\n");
  }
  text += fmt::format(
      "void supo_probe({0}) {{\n"
      "  static const long supo_sizes[] __attribute__((used, section(\".supo\"))) = {{\n"
      "    __builtin_constant_p({1}) ? ({1}) : 0,\n"
      "    __builtin_constant_p(sizeof *{2}) ? sizeof *{2} : 0}};\n}}\n",
      without_extents(function.parameter_list()), brackets.extent, name);
  try {
    const std::string image = source.compiler.compile_preprocessed(text);
    const auto probe = binary::File::from_bytes("a prototype", {image.begin(), image.end()});
    for (const binary::Section& section : probe.object().sections) {
      if (section.name != ".supo" || section.bytes.size() != 16) continue;
      std::memcpy(&brackets.count, section.bytes.data(), 8);
      std::memcpy(&brackets.row_bytes, &section.bytes[8], 8);
    }
  } catch (const Error&) {
    return;
  }
}

std::optional<binary::Prototype> try_signature(const std::string& text) {
  try {
    return contract::parse_signature(text).prototype;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Whether a signature means the same by the name that the source gives the type.
bool is_known_by_name(const CType& type) {
  const auto read = try_signature(fmt::format("void f({} *p)", type.spelling));
  if (!read || read->parameters.size() != 1) return false;
  const CType& named = read->parameters[0].type.inner.front();
  return named.kind == type.kind && named.size == type.size && named.is_const == type.is_const &&
         named.is_signed == type.is_signed;
}

std::string plain_name(const CType& type) {
  using enum CType::Kind;
  switch (type.kind) {
    case boolean: return "bool";
    case floating: return type.size == 4 ? "float" : "double";
    case integer:
      if (type.size == 16) return type.is_signed ? "__int128" : "unsigned __int128";
      return fmt::format("{}int{}_t", type.is_signed ? "" : "u", 8 * type.size);
    case vector: {
      const CType& lane = type.inner.front();
      return fmt::format("__m{}{}", 8 * type.size,
                         lane.kind != floating ? "i" : (lane.size == 8 ? "d" : ""));
    }
    default: return "void";
  }
}

std::string spell_type(const CType& type) {
  if (type.kind == CType::Kind::pointer) {
    return append_word(spell_type(type.inner.front()), type.is_const ? "*const" : "*");
  }
  if (is_known_by_name(type)) return type.spelling;
  return (type.is_const ? "const " : "") + plain_name(type);
}

std::string spell_parameter(const binary::Prototype::Parameter& parameter, const Brackets& brackets,
                            bool with_variables) {
  const auto& [name, type] = parameter;
  if (type.kind != CType::Kind::pointer) return append_word(spell_type(type), name);
  const std::string qualifier = type.is_restrict || brackets.is_restrict ? "restrict " : "";
  const CType& element = type.inner.front();
  // An array of structures is so many bytes.
  const bool is_opaque = element.kind == CType::Kind::opaque || element.size == 0;
  const uint64_t row = brackets.row_bytes / (is_opaque ? 1 : element.size);
  const bool is_variable = brackets.is_variable && with_variables && brackets.count == 0;
  if (row == 0 || (brackets.count == 0 && !is_variable)) {
    return append_word(spell_type(element), "*" + qualifier + name);
  }
  const std::string array = append_word(
      is_opaque ? (element.is_const ? "const uint8_t" : "uint8_t") : spell_type(element), name);
  if (!is_variable) return fmt::format("{}[static {}{}]", array, qualifier, brackets.count * row);
  if (row == 1) return fmt::format("{}[static {}{}]", array, qualifier, brackets.extent);
  return fmt::format("{}[static {}{}][{}]", array, qualifier, brackets.extent, row);
}

bool can_be_spelled(const CType& type) {
  return type.kind != CType::Kind::aggregate && type.kind != CType::Kind::opaque;
}

}  // namespace

std::optional<std::string> signature_of(const Source& source, const binary::Prototype& compiled) {
  const Definition* const function = source.unit.find(compiled.name);
  if (function == nullptr || compiled.is_variadic || !can_be_spelled(compiled.result)) return {};
  const std::vector<llm::Tokens> declared = function->parameters();
  const size_t count = compiled.parameters.size();
  if (count > 0 && declared.size() != count) return {};

  std::vector<Brackets> all;
  for (size_t i = 0; i < count; ++i) {
    const auto& [name, type] = compiled.parameters[i];
    const std::optional<Brackets> brackets = read_brackets(declared[i], name, compiled);
    if (!brackets || !can_be_spelled(type)) return {};
    all.push_back(*brackets);
    if (!brackets->extent.empty()) evaluate_extent(source, *function, name, all.back());
  }

  // An extent that a signature cannot express is left out, which only makes the contract stricter.
  for (const bool with_variables : {true, false}) {
    Words parameters;
    for (size_t i = 0; i < count; ++i) {
      parameters.push_back(spell_parameter(compiled.parameters[i], all[i], with_variables));
    }
    std::string text = fmt::format(
        "{}({})", append_word(spell_type(compiled.result), compiled.name), join(parameters, ", "));
    if (try_signature(text)) return text;
  }
  return {};
}

}  // namespace supo::driver
