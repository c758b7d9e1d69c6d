// No line of a reply reaches the assembler as it came. Each statement is recognised and written
// anew, and its kind decides its section:
//
//     section .data                  .intel_syntax noprefix
//     low dd 0FFh                    supo.entry:
//     section .text          =>      and edi, dword ptr [rip+low]
//     and edi, dword [rel low]       ret
//                                    .section .rodata
//                                    low: .long 0xff

#include "llm/assembly.hpp"

#include <algorithm>
#include <charconv>

#include "llm/operands.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "x86/registers.hpp"

namespace supo::llm {
namespace {

using enum Token::Kind;

constexpr size_t kMaxTextBytes = size_t{256} << 10;
constexpr size_t kMaxDataItems = size_t{16} << 10;
constexpr size_t kMaxInstructions = 2000;
constexpr size_t kMaxAlignment = 64;

constexpr std::string_view kIgnored =
    ".intel_syntax .att_syntax .code64 .file .loc .ident .type .size .local .hidden .weak .extern "
    ".addrsig .addrsig_sym .cfi_* .end bits default extern use64 end endbr64";
constexpr std::string_view kSections = ".text .data .rodata .bss .code .section section segment";
constexpr std::string_view kGnuData =
    ".byte .short .value .word .2byte .long .int .4byte .quad .8byte .octa .float .single .double";
constexpr std::string_view kNasmData = "db dw dd dq";

bool is_label(const Token& token) {
  return (token.kind == name && token.text != ".") || token.kind == number;
}

bool names_att_register(Tokens tokens) {
  const auto is_pair = [](const Token& sign, const Token& next) {
    return sign.text == "%" && (next.text == "rip" || x86::parse_register(next.text));
  };
  return std::ranges::adjacent_find(tokens, is_pair) != tokens.end();
}

/// The first operand, which must be a plain number, so that what it asks for is known.
size_t count_in(Tokens operands) {
  const bool is_alone = operands.size() == 1 || (operands.size() > 1 && operands[1].text == ",");
  const std::string text = is_alone ? spell_expression(operands.first(1)) : "";
  const bool is_hex = text.starts_with("0x");
  const std::string_view digits = std::string_view(text).substr(is_hex ? 2 : 0);
  size_t count = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), count, is_hex ? 16 : 10);
  if (error != std::errc() || end != digits.end()) fail("`{}` is no plain count", spell(operands));
  return count;
}

std::string gnu_directive(const std::string& word, Tokens values) {
  const bool is_floating = std::ranges::any_of(values, [](const Token& token) {
    return token.kind == number && token.text.find('.') != std::string::npos;
  });
  if (word == "db") return ".byte";
  if (word == "dw") return ".short";
  if (word == "dd") return is_floating ? ".float" : ".long";
  if (word == "dq") return is_floating ? ".double" : ".quad";
  return word;
}

class AssemblyCleaner {
 public:
  explicit AssemblyCleaner(bool is_att) : is_att_(is_att) {}

  void add_line(Tokens line) {
    while (line.size() >= 2 && is_label(line[0]) && line[1].text == ":") {
      labels_.push_back(line[0].text);
      line = line.subspan(2);
    }
    if (line.size() > 3 && line[0].text == "{" && line[2].text == "}") line = line.subspan(3);
    if (line.size() > 2 && line[0].text == "[") line = line.subspan(1, line.size() - 2);
    if (line.empty()) return;
    if (line[0].kind != name) fail("`{}` is not an instruction", spell(line));
    const std::string second = line.size() > 2 ? lower_case(line[1].text) : "";
    if (is_among(second, "equ =")) return define(line[0], line.subspan(2));
    if (is_label(line[0]) && (is_among(second, kNasmData) || second == "times")) {
      labels_.push_back(line[0].text);
      line = line.subspan(1);
    }
    add_statement(lower_case(line[0].text), line.subspan(1));
  }

  std::string finish(std::string_view function) {
    if (instructions_ == 0) fail("it has no instructions");
    place_labels(is_in_data_ ? data_ : code_);
    code_.insert(entry(function), fmt::format("{}:", kEntry));
    return fmt::format("{}\n{}\n.globl {}\n{}\nret\n.section .rodata\n.balign {}\n{}\n",
                       is_att_ ? ".att_syntax" : ".intel_syntax noprefix", join(definitions_, "\n"),
                       kEntry, join(code_, "\n"), kMaxAlignment, join(data_, "\n"));
  }

 private:
  using Lines = std::vector<std::string>;

  void add_statement(const std::string& word, Tokens operands) {
    if (is_among(word, kIgnored)) return;
    if (is_among(word, kSections)) return place_labels(is_in_data_ ? data_ : code_);
    if (is_among(word, ".globl .global global public")) return globals_.push_back(spell(operands));
    if (is_among(word, ".align .balign .p2align align")) return align(word, count_in(operands));
    if (is_among(word, ".set .equ") && operands.size() > 2) {
      return define(operands[0], operands.subspan(2));
    }
    if (word == "times" && operands.size() > 2) {
      return add_values(lower_case(operands[1].text), operands.subspan(2),
                        count_in(operands.first(1)));
    }
    if (is_among(word, ".zero .skip .space")) return add_filler(operands);
    if (is_among(word, ".ascii .asciz .string")) return add_string(operands, word != ".ascii");
    if (word.starts_with('.') || is_among(word, kNasmData)) return add_values(word, operands, 1);
    add_instruction(word, operands);
  }

  void add_instruction(const std::string& mnemonic, Tokens operands) {
    if (++instructions_ > kMaxInstructions) fail("it has over {} instructions", kMaxInstructions);
    const std::string text = is_att_ ? spell_expression(operands) : spell_intel_operands(operands);
    // That would make a label of the mnemonic, and a statement of the rest.
    if (trim(text).starts_with(':')) fail("cannot read `{} {}`", mnemonic, text);
    place_labels(code_);
    code_.push_back(fmt::format("{} {}", mnemonic, text));
    alignment_ = 1;
    is_in_data_ = false;
  }

  void add_values(const std::string& word, Tokens values, size_t times) {
    if (!is_among(word, kGnuData) && !is_among(word, kNasmData)) {
      fail("the directive `{}` is not allowed; write plain instructions and constants", word);
    }
    add_data(gnu_directive(word, values), spell_expression(values), times);
  }

  void add_filler(Tokens operands) {
    add_data(".byte", operands.size() > 2 ? spell_expression(operands.subspan(2)) : "0",
             count_in(operands));
  }

  void add_string(Tokens operands, bool is_terminated) {
    add_data(".byte", spell_expression(operands), 1);
    if (is_terminated) add_data(".byte", "0", 1);
  }

  void add_data(const std::string& directive, const std::string& values, size_t times) {
    // A long expression counts as many items, which bounds the text as well as the data.
    const size_t items = 1 + std::ranges::count(values, ',') + values.size() / 64;
    if (times > (kMaxDataItems - data_items_) / items) {
      fail("it has over {} items of data", kMaxDataItems);
    }
    data_items_ += times * items;
    if (alignment_ > 1) data_.push_back(fmt::format(".balign {}", alignment_));
    place_labels(data_);
    data_.insert(data_.end(), times, fmt::format("{} {}", directive, values));
    alignment_ = 1;
    is_in_data_ = true;
  }

  void align(const std::string& word, size_t count) {
    const size_t bytes = word == ".p2align" ? size_t{1} << std::min<size_t>(count, 16) : count;
    alignment_ = std::clamp(bytes, alignment_, kMaxAlignment);
  }

  /// To set `.` would be to skip any number of bytes.
  void define(const Token& symbol, Tokens value) {
    if (symbol.kind != name || symbol.text == ".") fail("`{}` cannot be set", symbol.text);
    definitions_.push_back(fmt::format(".set {}, {}", symbol.text, spell_expression(value)));
  }

  void place_labels(Lines& section) {
    for (const std::string& label : labels_) section.push_back(label + ":");
    labels_.clear();
  }

  Lines::iterator entry(std::string_view function) {
    Lines names{std::string(function)};
    std::ranges::copy_if(globals_, std::back_inserter(names), [](const std::string& global) {
      return !is_among(global, "main _start");
    });
    for (const std::string& wanted : names) {
      const auto found = std::ranges::find(code_, wanted + ":");
      if (found != code_.end()) return found;
    }
    return code_.begin();
  }

  bool is_att_;
  Lines definitions_;
  Lines code_;
  Lines data_;
  Lines globals_;
  Lines labels_;  ///< They wait, as does the alignment, to see whether code or data follows.
  size_t alignment_ = 1;
  bool is_in_data_ = false;
  size_t instructions_ = 0;
  size_t data_items_ = 0;
};

}  // namespace

std::string clean_assembly(std::string_view text, std::string_view function, Language language) {
  if (text.size() > kMaxTextBytes) fail("the program is too long");
  const std::vector<Token> tokens = tokenize(text, language);
  AssemblyCleaner cleaner(language == Language::compiled || names_att_register(tokens));
  for (const Tokens line : lines_of(tokens)) cleaner.add_line(line);
  return cleaner.finish(function);
}

}  // namespace supo::llm
