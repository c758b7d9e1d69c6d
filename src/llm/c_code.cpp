// In strict C11, whatever reaches outside the translation unit is a directive or has a reserved
// name: `_Pragma`, `__has_include`, and the headers' macros that paste two arguments.
// So only listed directives, pragmas and reserved names pass, and nothing that could spell another:
// no `##`, trigraph, digraph, line splice or universal character name.

#include "llm/c_code.hpp"

#include <algorithm>
#include <tuple>

#include "decompiler/expressions.hpp"
#include "llm/lexer.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::llm {
namespace {

using enum Token::Kind;

constexpr size_t kMaxCodeBytes = size_t{64} << 10;
constexpr std::string_view kMarks = "()[]{}.,;:?+-*/%&|^~!<>=";
constexpr std::string_view kDirectives = "define undef if ifdef ifndef elif else endif";
constexpr std::string_view kReservedNames =
    "__m64 __m128* __m256* __m512* __mmask* __v2* __v4* __v8* __v16* __v32* __v64* _MM_* _CMP_* "
    "_SIDD_* __builtin_* __int128 __int128_t __uint128_t __restrict __restrict__ __inline "
    "__asm __asm__ __volatile__ __alignof__ __inline__ __extension__ __typeof__ _Bool _Alignas "
    "_Alignof _Static_assert __VA_ARGS__ "
    "__tzcnt* __lzcnt* __popcnt* __bls* __andn* __bextr* __bswap* __bsf* __bsr* __rol* __ror* "
    "__ADX__ __FMA__ __GFNI__ __LZCNT__ __PCLMUL__ __AVX* __SSE* __SSSE3__ __BMI* __POPCNT__ "
    "__GNUC__ __clang__ __x86_64__ __cplusplus _MSC_VER";
/// None is included as such. Those past the integer headers are there for a model's own `main`.
constexpr std::string_view kHeaders =
    "stdint.h stddef.h stdbool.h stdalign.h limits.h inttypes.h cstdint cstddef "
    "string.h stdlib.h stdio.h math.h assert.h";

constexpr std::string_view kPrelude = R"(#include <limits.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
void *memcpy(void *, const void *, size_t);
void *memset(void *, int, size_t);
int printf(const char *, ...);
int abs(int);
#define asm __asm__
#define typeof __typeof__
)";

std::string without_splices(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (c == '\n' && result.ends_with('\\')) {
      result.pop_back();
    } else if (c != '\r') {
      result += c;
    }
  }
  return result;
}

bool is_reserved(std::string_view word) {
  return word[0] == '_' && (word.size() == 1 || word[1] < 'a' || word[1] > 'z');
}

void check(const Token& token) {
  const std::string& text = token.text;
  if ((token.kind == name && is_reserved(text) && !is_among(text, kReservedNames)) ||
      (token.kind == mark && kMarks.find(text) == std::string_view::npos)) {
    fail("`{}` is not allowed", text);
  }
}

void check_spelling(Tokens line) {
  const std::string text = spell(line);
  for (const std::string_view sequence : {"??", "%:", "<%", "%>", "<:", ":>"}) {
    if (text.find(sequence) != std::string::npos) fail("`{}` is not allowed", sequence);
  }
}

/// Takes `__attribute__((...))` from the front of `line`, and returns the part that shapes data.
std::string take_attributes(Tokens& line) {
  std::string kept;
  int depth = 0;
  do {
    line = line.subspan(1);
    if (line.empty()) fail("an attribute must be on one line");
    depth += static_cast<int>(line[0].text == "(") - static_cast<int>(line[0].text == ")");
    const std::string word = join(split(line[0].text, "_"), "_");
    if (is_among(word, "packed may_alias")) kept += fmt::format("__{}__,", word);
    if (is_among(word, "aligned vector_size") && line.size() > 3 && line[2].kind == number) {
      kept += fmt::format("__{}__({}),", word, line[2].text);
    }
  } while (depth > 0);
  line = line.subspan(1);
  return kept.empty() ? " " : fmt::format(" __attribute__(({})) ", kept);
}

/// Empty unless it is a hint about a loop, in plain words and numbers.
std::string clean_pragma(std::string_view text) {
  const auto is_plain = [](unsigned char it) {
    return std::isalnum(it) != 0 ||
           std::string_view(" _(),").find(static_cast<char>(it)) != std::string_view::npos;
  };
  const bool is_about_loop = is_among(text, "unroll* nounroll") ||
                             text.starts_with("GCC unroll ") || text == "GCC ivdep" ||
                             text == "GCC novector" || text.starts_with("clang loop ");
  const std::vector<Token> tokens = tokenize(text, Language::c);
  if (!is_about_loop || !std::ranges::all_of(text, is_plain)) return "";
  std::ranges::for_each(tokens, check);
  return fmt::format(" _Pragma(\"{}\") ", text);
}

/// Takes `_Pragma("...")` from the front of `line`.
std::string take_pragma(Tokens& line) {
  if (line.size() < 4 || line[1].text != "(" || line[2].kind != literal || line[3].text != ")")
    fail("`_Pragma` needs a plain string");
  const std::string text = line[2].text.substr(1, line[2].text.size() - 2);
  line = line.subspan(4);
  return " " + clean_pragma(trim(text));
}

/// Appends the checked tokens; an attribute or a pragma becomes a single mark.
void add_code(Tokens line, std::vector<Token>& code, bool is_macro = false) {
  while (!line.empty()) {
    if (line[0].text == "__attribute__") {
      code.push_back({mark, take_attributes(line)});
    } else if (line[0].text == "_Pragma") {
      code.push_back({mark, take_pragma(line)});
    } else if (is_macro && line.size() > 1 && line[0].text == "#" && line[1].kind == name) {
      code.push_back({mark, " #"});  // It makes a string of an argument.
      line = line.subspan(1);
    } else if (line.size() > 1 && line[0].text == "#" && line[1].text == "#") {
      fail("`##` is not allowed");
    } else {
      check(line[0]);
      code.push_back(line[0]);
      line = line.subspan(1);
    }
  }
}

/// `line` follows the '#'. Empty if the directive is not needed.
std::string clean_directive(Tokens line) {
  if (line.empty()) return "";
  if (line[0].text == "pragma") return clean_pragma(spell(line.subspan(1)));
  if (line[0].text == "include") {
    const std::string header = join(split(spell(line.subspan(1)), "<>\""), "");
    const bool is_intrinsics = header.ends_with("intrin.h") && header.find('/') == header.npos;
    if (is_intrinsics || is_among(header, kHeaders)) return "";
    fail("`#{}` is not allowed; use only <stdint.h> and <immintrin.h>", spell(line));
  }
  if (!is_among(line[0].text, kDirectives)) fail("`#{}` is not allowed", line[0].text);
  std::vector<Token> code;
  add_code(line, code, line[0].text == "define");
  return "#" + spell(code);
}

struct Definition {
  size_t name = 0;  ///< The index of its token.
  bool is_static = false;
};

std::vector<Definition> find_definitions(Tokens code) {
  std::vector<Definition> found;
  Definition current;
  int depth = 0;
  for (size_t i = 1; i < code.size(); ++i) {
    const std::string& text = code[i].text;
    if (depth == 0 && code[i - 1].text == "static") current.is_static = true;
    if (depth == 0 && text == "(" && code[i - 1].kind == name) current.name = i - 1;
    if (depth == 0 && text == "{" && current.name != 0) found.push_back(current);
    if (depth == 0 && is_among(text, "{ ; =")) current = {};
    depth += static_cast<int>(is_among(text, "( {")) - static_cast<int>(is_among(text, ") }"));
  }
  return found;
}

size_t choose_function(Tokens code, std::string_view function) {
  std::vector<Definition> found = find_definitions(code);
  std::erase_if(found, [&](const Definition& one) {
    return code[one.name].text == "main" && function != "main";
  });
  if (found.empty()) fail("it defines no function");
  return std::ranges::max(found, {},
                          [&](const Definition& one) {
                            return std::tuple(code[one.name].text == function, !one.is_static,
                                              one.name);
                          })
      .name;
}

/// Their header takes most of the compiler's time.
bool uses_intrinsics(Tokens tokens) {
  return std::ranges::any_of(tokens, [](const Token& token) {
    return token.text.starts_with('_') &&
           !is_among(token.text,
                     "__builtin_* __attribute__ __asm* __volatile__ __int128* __uint128_t "
                     "__restrict* _Pragma _Alignas");
  });
}

}  // namespace

CleanC clean_c(std::string_view text, std::string_view function) {
  if (text.size() > kMaxCodeBytes) fail("the program is too long");
  const std::vector<Token> tokens = tokenize(without_splices(text), Language::c);
  std::vector<Token> code;
  for (const Tokens line : lines_of(tokens)) {
    check_spelling(line);
    if (line[0].text == "#") {
      code.push_back({mark, clean_directive(line.subspan(1))});
    } else {
      add_code(line, code);
    }
    code.push_back({end_of_line, "\n"});
  }
  Token& chosen = code[choose_function(code, function)];
  const std::string chosen_name = chosen.text;
  chosen.text = "__attribute__((__flatten__, __used__)) " + chosen_name;
  return {
      fmt::format("{}{}{}#line 1\n{}", uses_intrinsics(tokens) ? "#include <x86intrin.h>\n" : "",
                  kPrelude, decompiler::prelude(), spell(code)),
      chosen_name};
}

}  // namespace supo::llm
