// Compiler Explorer demangles or quotes names, and hides the directives. This undoes both:
//
//     half(float):                        .type __supo_name_0_, @function; __supo_name_0_:
//         mulss xmm0, .LC0[rip]           mulss xmm0, .LC0[rip]
//         jmp ns::g(float)                jmp __supo_name_1_
//     .LC0:                               .pushsection .rodata; .balign 64; .LC0:
//         .long 1056964608                .long 1056964608; .popsection
//
// The stand-ins get their real names back in the object file.

#include "binary/listing.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "binary/listing_dialect.hpp"
#include "binary/listing_statements.hpp"
#include "binary/names.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::binary {
namespace listing {
namespace {

using enum Statement::Kind;
using Statements = std::vector<Statement>;
using Span = std::span<const Statement>;
using Names = std::set<std::string, std::less<>>;

constexpr std::string_view kStandIn = "__supo_name_";
constexpr std::string_view kData =
    " .byte .short .value .word .long .int .quad .octa .float .double .zero .string .ascii .asciz ";
constexpr std::string_view kNaming =
    " .globl .global .local .weak .hidden .protected .type .size .comm .lcomm .set .long .quad"
    " .addrsig_sym ";

bool branches(const Statement& statement) {
  return statement.kind == instruction && is_branch(statement.head);
}

/// The assembler takes mnemonics and directives in either case, but not these words after them.
void lower_keywords(Statement& statement) {
  std::string& text = statement.operands;
  if (is_directive(statement, " .intel_syntax .att_syntax ") ||
      (is_directive(statement, " .section ") &&
       is_in_list(trim(text), " .text .data .rodata .bss "))) {
    text = lower_case(text);
  } else if (const size_t at = text.rfind('@');
             at != std::string::npos && is_directive(statement, " .type ")) {
    text = text.substr(0, at) + lower_case(text.substr(at));
  }
}

/// A typeset page has other signs for a minus, which GNU as would take for a part of a name.
void restore_minus_signs(Statement& statement) {
  if (statement.operands.find('"') != std::string::npos) return;
  for (const std::string_view dash :
       {"\u2212", "\u2010", "\u2011", "\u2012", "\u2013", "\u2014", "\uff0d"}) {
    for (size_t at = 0; (at = statement.operands.find(dash, at)) != std::string::npos;)
      statement.operands.replace(at, dash.size(), "-");
  }
}

class Renamer {
 public:
  explicit Renamer(Listing& listing) : stand_ins_(listing.stand_ins) {}

  void rename(Statements& statements) {
    for (const Statement& statement : statements) collect(statement);
    for (Statement& statement : statements) {
      if (statement.kind == label) statement.head = renamed(statement.head);
      if (statement.kind == instruction || is_directive(statement, kNaming)) {
        statement.operands = renamed(statement.operands);
      } else if (is_directive(statement, " .section ")) {
        statement.operands = renamed_within(statement.operands);
      }
    }
  }

 private:
  void collect(const Statement& statement) {
    std::string_view name = statement.kind == label ? statement.head
                            : branches(statement)   ? trim(statement.operands)
                                                    : "";
    if (name.ends_with("@PLT")) name.remove_suffix(4);
    if (looks_demangled(name) && name.find_first_of("\"@") == std::string_view::npos &&
        lower_case(name).find("word ptr ") == std::string::npos) {
      demangled_.emplace(name);
    }
  }

  std::string renamed(std::string_view text) {
    std::string result;
    for (size_t length = 0; !text.empty(); text.remove_prefix(length)) {
      if ((length = demangled_length(text)) != 0) {
        result += stand_in(text.substr(0, length));
      } else if ((length = literal_length(text)) != 0) {
        result += unquoted(text.substr(0, length));
      } else {
        length = std::max<size_t>(1, qualified_length(text));
        const std::string_view word = text.substr(0, length);
        result += word.find("::") == std::string_view::npos ? std::string(word) : stand_in(word);
      }
    }
    return result;
  }

  /// A template has a section and a group that are named after it.
  std::string renamed_within(std::string_view text) {
    std::string result;
    while (!text.empty()) {
      const size_t length = demangled_length(text);
      result += length == 0 ? text.substr(0, 1) : stand_in(text.substr(0, length));
      text.remove_prefix(std::max<size_t>(1, length));
    }
    return result;
  }

  /// A '$' marks an immediate.
  static size_t qualified_length(std::string_view text) {
    size_t length = 0;
    while (length < text.size() && text[0] != '$') {
      const bool is_scope = text.substr(length).starts_with("::");
      if (!is_scope && !is_symbol_letter(text[length])) break;
      length += is_scope ? 2 : 1;
    }
    return length;
  }

  /// Of the longest known name that `text` starts with.
  [[nodiscard]] size_t demangled_length(std::string_view text) const {
    for (std::string_view prefix = text; !prefix.empty();) {
      const auto after = demangled_.upper_bound(prefix);
      if (after == demangled_.begin()) break;
      const std::string& name = *std::prev(after);
      prefix = prefix.substr(0, std::ranges::mismatch(prefix, name).in1 - prefix.begin());
      if (prefix == name) return qualified_length(text.substr(name.size())) == 0 ? name.size() : 0;
    }
    return 0;
  }

  /// In Intel syntax, GNU as may mistake a name in quotes for an expression.
  std::string unquoted(std::string_view literal) {
    if (literal.size() < 3 || !literal.starts_with('"') || !literal.ends_with('"') ||
        literal.find('\\') != std::string_view::npos) {
      return std::string(literal);
    }
    const std::string name(literal.substr(1, literal.size() - 2));
    std::string undotted = name;
    std::ranges::replace(undotted, '.', '_');
    return is_plain_in_intel_syntax(undotted) ? name : stand_in(name);
  }

  const std::string& stand_in(std::string_view name) {
    const std::string next = fmt::format("{}{}_", kStandIn, stand_ins_.size());
    return stand_ins_.try_emplace(std::string(name), next).first->second;
  }

  Names demangled_;
  std::map<std::string, std::string, std::less<>>& stand_ins_;
};

/// Nothing in it says what is code, what is constant and what is variable.
bool is_bare(const Statements& statements) {
  return std::ranges::all_of(statements, [](const Statement& statement) {
    return statement.kind != directive || is_directive(statement, kData) ||
           is_directive(statement, " .set ");
  });
}

/// Gives a bare listing its sections and function types. Left among the code, a variable would be
/// taken for a constant.
class Restorer {
 public:
  Restorer(const Listing& listing, std::string_view file) : listing_(listing), file_(file) {}

  Statements restore(Span rest) && {
    for (const Statement& statement : rest) note_uses(statement);
    while (!rest.empty()) {
      const Span labels =
          take_while(rest, [](const Statement& each) { return each.kind == label; });
      const Span data =
          take_while(rest, [](const Statement& each) { return is_directive(each, kData); });
      const Span code = take_while(rest, [](const Statement& each) {
        return each.kind != label && !is_directive(each, kData);
      });
      if (is_data(labels, data, code)) {
        add_data(labels, data);
      } else {
        for (const Statement& each : labels) {
          if (is_function(each.head)) add(fmt::format(".type {}, @function", each.head), labels[0]);
        }
        add(labels);
        add(data);
      }
      add(code);
    }
    return std::move(result_);
  }

 private:
  void note_uses(const Statement& statement) {
    const bool is_direct =
        branches(statement) && statement.operands.find_first_of("*[(") == std::string::npos;
    for (const std::string& word : split(statement.operands, " \t,:[]()+-*$@")) {
      (is_direct ? branched_to_ : mentioned_).insert(word);
      if (is_direct && is_in_list(statement.head, " call callq ")) called_.insert(word);
    }
  }

  [[nodiscard]] bool is_function(const std::string& name) const {
    if (name.starts_with(kStandIn)) return true;
    return called_.contains(name) && is_plain_in_intel_syntax(name);
  }

  static Span take_while(Span& rest, const auto& test) {
    const Span taken(rest.begin(), std::ranges::find_if_not(rest, test));
    rest = rest.subspan(taken.size());
    return taken;
  }

  static bool has_any(const Names& names, Span labels) {
    return std::ranges::any_of(labels, [&](const auto& each) { return names.contains(each.head); });
  }

  /// Bytes may also spell an instruction.
  [[nodiscard]] bool is_data(Span labels, Span data, Span code) const {
    if (labels.empty() || data.empty() || has_any(branched_to_, labels)) return false;
    if (!code.empty() && code[0].kind == instruction) return false;
    return has_any(mentioned_, labels) || !is_directive(data[0], " .byte ");
  }

  void add_data(Span labels, Span data) {
    const auto is_private = [](const Statement& each) { return each.head.starts_with(".L"); };
    const auto is_zero = [](const Statement& each) { return is_directive(each, " .zero "); };
    const auto named = std::ranges::find_if_not(labels, is_private);
    if (named == labels.end()) {
      add(".pushsection .rodata", labels[0]);
      // A compiler's code may count on any alignment that it gave a literal.
      if (labels.back().head.starts_with(".LC")) add(".balign 64", labels[0]);
    } else {
      if (!std::ranges::all_of(data, is_zero) && has_any(mentioned_, labels)) reject_data(*named);
      add(fmt::format(".pushsection .data; .globl {}", named->head), labels[0]);
    }
    add(labels);
    add(data);
    add(".popsection", data.back());
  }

  [[noreturn]] void reject_data(const Statement& start) const {
    std::string name = start.head;
    for (const auto& [real, stand_in] : listing_.stand_ins) {
      if (stand_in == start.head) name = real;
    }
    fail(
        "{}:{}: without directives, '{}' could be a constant or a variable; keep them (in Compiler "
        "Explorer, turn that filter off), or give a constant a name that starts with .L",
        file_, start.line, name);
  }

  void add(std::string text, const Statement& beside) {
    result_.push_back({directive, std::move(text), "", beside.line});
  }
  void add(Span statements) { result_.insert(result_.end(), statements.begin(), statements.end()); }

  const Listing& listing_;
  std::string_view file_;
  Names branched_to_;
  Names called_;
  Names mentioned_;
  Statements result_;
};

}  // namespace
}  // namespace listing

Listing tidy_listing(std::string_view text, std::string_view name) {
  using namespace listing;
  Statements statements = read_statements(text);
  if (uses_macros(statements)) {
    check_dialect(statements, statements, name);
    return {std::string(text)};
  }
  Listing tidy;
  const bool lacks_directives = is_bare(statements);
  for (Statement& each : statements) {
    if (lacks_directives && each.follows_semicolon) each = {.kind = comment, .line = each.line};
    lower_keywords(each);
    restore_minus_signs(each);
  }
  const Statements as_written = statements;
  Renamer(tidy).rename(statements);
  check_dialect(statements, as_written, name);
  std::erase_if(statements, [](const Statement& each) { return each.kind == comment; });
  if (lacks_directives) statements = Restorer(tidy, name).restore(statements);
  tidy.text = write_statements(statements);
  return tidy;
}

}  // namespace supo::binary
