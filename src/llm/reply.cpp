#include "llm/reply.hpp"

#include <algorithm>

#include "binary/assembler.hpp"
#include "binary/file.hpp"
#include "decompiler/refit.hpp"
#include "llm/assembly.hpp"
#include "llm/c_code.hpp"
#include "semantics/lift.hpp"
#include "source/compiler.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace supo::llm {
namespace {

constexpr size_t kMaxReplyBytes = size_t{256} << 10;
constexpr std::string_view kFence = "```";
constexpr std::string_view kName = "reply";

/// By its contents, as models mislabel blocks: only C has a brace after a parenthesis and a ';'
/// before a brace.
Language language_of(std::string_view text) {
  std::string marks;
  for (const Token& token : tokenize(text, Language::c)) {
    if (token.kind != Token::Kind::end_of_line) marks += token.text[0];
  }
  const bool is_c = marks.find("){") != std::string::npos && marks.find(";}") != std::string::npos;
  return is_c ? Language::c : Language::assembly;
}

bool has_return(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text, Language::assembly);
  return std::ranges::any_of(
      lines_of(tokens), [](Tokens line) { return is_among(lower_case(line[0].text), "ret retq"); });
}

std::string compiler_errors(const ProcessResult& result) {
  constexpr size_t kMaxErrors = 3;
  constexpr std::string_view kMarker = "error: ";
  std::vector<std::string> errors;
  for (const std::string& line : split(result.output.substr(0, kMaxReplyBytes), "\n")) {
    const size_t position = line.find(kMarker);
    if (position == std::string::npos || errors.size() == kMaxErrors) continue;
    errors.push_back(line.substr(position + kMarker.size()));
  }
  if (errors.empty()) return "the compiler ran out of time or memory";
  return "the compiler says: " + join(errors, "; ");
}

/// The assembly comes through a pipe, so the compiler writes no file.
std::string compile(const std::string& text, source::Words command, const ReplyContext& context) {
  const TemporaryFolder folder;
  write_file(folder.path() / "reply.c", text);
  const std::vector<std::string> flags = split(
      "reply.c -S -o - -std=c11 -O3 -march=x86-64 -fPIE -fgnu89-inline -fwrapv "
      "-fno-strict-aliasing -ffp-contract=off -fno-math-errno -fno-jump-tables "
      "-fno-stack-protector -fcf-protection=none -fno-asynchronous-unwind-tables "
      "-U_FORTIFY_SOURCE -w -fdiagnostics-color=never",
      " ");
  command.insert(command.end(), flags.begin(), flags.end());
  for (const std::string& feature : context.cpu.features.names()) command.push_back("-m" + feature);
  if (context.cpu.name == x86::host_cpu().name) command.emplace_back("-mtune=native");
  const ProcessLimits limits{Seconds(20), size_t{1} << 30, context.cancel};
  // Otherwise clang assembles each `asm` itself, and would obey an `.include`. gcc never does.
  command.emplace_back("-fno-integrated-as");
  ProcessResult result = run_program(command, limits, folder.path());
  const std::string first = result.output.substr(0, result.output.find('\n'));
  if (!result.succeeded() && first.find("reply.c") == std::string::npos &&
      first.find("unrecognized command-line option '-fno-integrated-as'") != std::string::npos) {
    command.pop_back();
    result = run_program(command, limits, folder.path());
  }
  if (!result.succeeded()) throw Error(compiler_errors(result));
  return result.output;
}

/// The model never saw the clean text, so a line's number is replaced with the line.
std::string quote_line(std::string_view error, const std::string& text) {
  const std::string prefix = fmt::format("{}:", kName);
  if (!error.starts_with(prefix)) return std::string(error.substr(error.rfind(": ") + 1));
  size_t length = 0;
  std::string rest(error.substr(prefix.size()));
  const size_t line = std::isdigit(rest[0]) != 0 ? std::stoul(rest, &length) : 0;
  const std::vector<std::string> lines = split(text, "\n");
  if (line == 0 || line > lines.size()) return rest;
  return fmt::format(" in `{}`{}", lines[line - 1], rest.substr(length));
}

binary::File assemble(const std::string& clean, const ReplyContext& context) {
  const std::string text = join(split(clean, "\n"), "\n");
  const ProcessLimits limits{Seconds(10), size_t{256} << 20, context.cancel};
  try {
    return binary::File::from_bytes(std::string(kName), binary::assemble(text, kName, limits));
  } catch (const Error& error) {
    fail("the assembler says:{}", quote_line(error.what(), text));
  }
}

void check_position_independent(const x86::MachineCode& code) {
  using enum x86::Relocation::Kind;
  for (const x86::Relocation& relocation : code.relocations) {
    if (relocation.kind != absolute32 && relocation.kind != absolute64) continue;
    fail("it uses the absolute address of `{}`; use [rip+name], with lea for a table",
         code.symbols[relocation.symbol].name);
  }
}

/// A made-up intrinsic compiles to a call, and a forgotten label to a jump out of the function.
void check_names(const x86::MachineCode& code, const ReplyContext& context) {
  for (const x86::Symbol& symbol : code.symbols) {
    if (symbol.kind == x86::Symbol::Kind::constant ||
        std::ranges::count(context.symbols, symbol.name, &x86::Symbol::name) > 0 ||
        decompiler::is_lifted_name(symbol.name, context.region)) {
      continue;
    }
    fail("`{}` does not exist, or is a function that may not be called", symbol.name);
  }
}

void bind_names(x86::MachineCode& code, std::span<const x86::Symbol> shown) {
  for (x86::Symbol& symbol : code.symbols) {
    const auto known = std::ranges::find(shown, symbol.name, &x86::Symbol::name);
    if (known == shown.end() || known->kind == x86::Symbol::Kind::got_entry) continue;
    if (symbol.kind == x86::Symbol::Kind::global) symbol = *known;
  }
}

x86::Program from_assembly(std::string_view text, std::string_view function, Language language,
                           const ReplyContext& context) {
  const binary::File file = assemble(clean_assembly(text, function, language), context);
  x86::MachineCode code = file.code(file.find(kEntry));
  check_names(code, context);
  check_position_independent(code);
  bind_names(code, context.symbols);
  return semantics::decode_modelled(code);
}

}  // namespace

std::vector<CodeBlock> find_code(std::string_view reply) {
  reply = reply.substr(0, kMaxReplyBytes);
  if (reply.find(kFence) == std::string_view::npos) {
    const Language language = language_of(reply);
    if (language == Language::assembly && !has_return(reply)) return {};
    return {{language, std::string(reply)}};
  }
  std::vector<CodeBlock> blocks;
  for (size_t open = reply.find(kFence); open != std::string_view::npos;) {
    const size_t start = std::min(reply.find('\n', open), reply.size());
    const size_t close = reply.find(kFence, start);
    const std::string tag =
        lower_case(trim(reply.substr(open, start - open).substr(kFence.size())));
    const std::string_view text = trim(reply.substr(start, close - start));
    const bool is_closed = close != std::string_view::npos;
    if (!text.empty() && !is_among(tag, "sh bash shell console python json make* invariant*")) {
      const Language language = language_of(text);
      const bool is_tagged_c = is_among(tag, "c cpp c++") && !has_return(text);
      blocks.push_back({is_tagged_c ? Language::c : language, std::string(text), is_closed});
    }
    open = is_closed ? reply.find(kFence, close + kFence.size()) : close;
  }
  return blocks;
}

std::vector<std::string> find_invariants(std::string_view reply) {
  constexpr size_t kMostInvariants = 64;
  std::vector<std::string> lines;
  bool is_inside = false;
  for (const std::string& line : split(reply.substr(0, kMaxReplyBytes), "\n")) {
    if (line.starts_with(kFence)) {
      is_inside = line.starts_with("```invariant");
    } else if (is_inside && lines.size() < kMostInvariants) {
      lines.push_back(line);
    }
  }
  return lines;
}

std::vector<x86::Program> to_programs(const CodeBlock& block, const ReplyContext& context) {
  const std::string& function = context.region.function.name;
  if (block.language == Language::assembly)
    return {from_assembly(block.text, function, Language::assembly, context)};
  const CleanC clean = clean_c(block.text, function);
  std::vector<x86::Program> programs;
  std::optional<std::string> first_error;
  for (const source::Words& compiler : source::usual_compilers()) {
    try {
      x86::Program program =
          decompiler::refit(from_assembly(compile(clean.text, compiler, context), clean.function,
                                          Language::compiled, context),
                            context.region, context.cpu.features);
      if (std::ranges::count(programs, program) == 0) programs.push_back(std::move(program));
    } catch (const Error& error) {
      if (!first_error) first_error = error.what();
    }
  }
  if (programs.empty())
    throw Error(first_error.value_or("there is no C compiler here; write assembly"));
  return programs;
}

}  // namespace supo::llm
