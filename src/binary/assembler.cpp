#include "binary/assembler.hpp"

#include <algorithm>
#include <charconv>
#include <regex>
#include <set>

#include "binary/listing.hpp"
#include "binary/listing_dialect.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"
#include "support/text_file.hpp"

namespace supo::binary {
namespace {

/// A `.rept` or `.fill` can ask for any amount of work.
const ProcessLimits kLimits{.time = Seconds(60), .memory_bytes = size_t{2} << 30};

/// Hints for the linker that clang writes, and that GNU as does not know.
constexpr std::string_view kClangDirectives =
    ".macro .addrsig\n.endm\n.macro .addrsig_sym name:vararg\n.endm\n";

std::string first_error(const ProcessResult& result, std::string_view name) {
  for (const std::string& line : split(result.output, "\n")) {
    for (const std::string_view marker : {"Fatal error: ", "fatal error: ", "Error: ", "error: "}) {
      const size_t position = line.find(marker);
      if (position == std::string::npos) continue;
      const std::string place =
          position == 0 ? fmt::format("{}: ", name) : line.substr(0, position);
      return place + line.substr(position + marker.size());
    }
  }
  return fmt::format("{}: the assembler failed or ran out of time or memory", name);
}

/// The first warning by which the assembler says that it made up an operand, or nothing.
std::string first_guess(const ProcessResult& result) {
  constexpr std::string_view kMarker = "Warning: ";
  for (std::string line : split(result.output, "\n")) {
    const size_t position = line.find(kMarker);
    if (position == std::string::npos) continue;
    if (line.ends_with("zero assumed") || line.find("is not valid here") != std::string::npos) {
      return line.erase(position, kMarker.size());
    }
  }
  return "";
}

Bytes assemble_in(std::string_view text, std::string_view name,
                  const std::filesystem::path& includes, const ProcessLimits& limits = kLimits,
                  const std::filesystem::path& working_folder = {}) {
  const TemporaryFolder folder;
  const std::filesystem::path place = std::filesystem::absolute(folder.path());
  const std::string prelude = place / "prelude.s";
  const std::string input = place / "input.s";
  const std::string output = place / "output.o";
  write_file(prelude, fmt::format("{}{}", kClangDirectives,
                                  listing::is_bare_intel(text) ? ".intel_syntax noprefix\n" : ""));
  write_file(input, fmt::format("{}\n", text));
  const ProcessResult result = run_program(
      {"as", "--64", "-I", includes, "-o", output, prelude, input}, limits, working_folder);
  std::string error = result.succeeded() ? first_guess(result) : first_error(result, name);
  if (error.starts_with(input)) error.replace(0, input.size(), name);
  if (!error.empty()) throw Error(error);
  const std::string image = read_file(output);
  return {image.begin(), image.end()};
}

Bytes restore_names(Bytes image, const Listing& listing, std::string_view name) {
  if (listing.stand_ins.empty()) return image;
  const TemporaryFolder folder;
  const std::string object = std::filesystem::absolute(folder.path()) / "renamed.o";
  write_file(object, std::string(image.begin(), image.end()));
  std::vector<std::string> command{"objcopy", object};
  for (const auto& [real, stand_in] : listing.stand_ins) {
    command.push_back(fmt::format("--redefine-sym={}={}", stand_in, real));
  }
  const ProcessResult result = run_program(command, kLimits);
  if (!result.succeeded()) throw Error(first_error(result, name));
  const std::string renamed = read_file(object);
  return {renamed.begin(), renamed.end()};
}

/// Whether the line that an error such as "f.s:12: ..." names has a semicolon.
bool blames_semicolon(std::string_view error, std::string_view text) {
  const std::string_view place = error.substr(0, error.find(": "));
  size_t line = 0;
  std::from_chars(place.begin() + (place.rfind(':') + 1), place.end(), line);
  if (line == 0) return false;
  for (; line > 1 && text.find('\n') != std::string_view::npos; --line)
    text.remove_prefix(text.find('\n') + 1);
  return listing::without_comment(text.substr(0, text.find('\n'))).find(';') !=
         std::string_view::npos;
}

/// An error of the assembler's, in the terms of the text as it was written.
std::string explain(std::string error, const Listing& listing, std::string_view text) {
  if (blames_semicolon(error, text)) error += "; ';' starts an instruction, and '#' a comment";
  for (const auto& [real, stand_in] : listing.stand_ins) {
    if (const size_t at = error.find(stand_in); at != std::string::npos) {
      error.replace(at, stand_in.size(), real);
    }
  }
  return error;
}

/// The assembler looks for each file from the working folder, and then from `folder`.
void check_includes(const std::vector<listing::Statement>& statements,
                    const std::filesystem::path& folder, std::set<std::string>& seen) {
  for (const listing::Statement& statement : statements) {
    if (!listing::is_directive(statement, " .include ")) continue;
    for (const std::string& name : split(statement.operands, "\"")) {
      std::error_code ignored;
      const std::filesystem::path path =
          std::filesystem::exists(name, ignored) ? std::filesystem::path(name) : folder / name;
      if (!std::filesystem::is_regular_file(path, ignored) || !seen.insert(path).second) continue;
      const std::vector<listing::Statement> included = listing::read_statements(read_file(path));
      listing::check_included(included, path.string());
      check_includes(included, folder, seen);
    }
  }
}

std::string preprocess(const std::filesystem::path& path) {
  if (is_utf16(read_file(path))) {
    fail("{}: the C preprocessor reads no UTF-16; save it as UTF-8", path.string());
  }
  const TemporaryFolder folder;
  const std::string output = folder.path() / "output.s";
  const ProcessResult result =
      run_program({"cc", "-E", "-x", "assembler-with-cpp", "-o", output, "." / path}, kLimits);
  if (!result.succeeded()) throw Error(first_error(result, path.string()));
  return read_file(output);
}

Bytes assemble_listing(const std::filesystem::path& path, const std::string& text) {
  const std::string name = path.string();
  const Listing listing = tidy_listing(path.extension() == ".S" ? preprocess(path) : text, name);
  std::set<std::string> included;
  check_includes(listing::read_statements(listing.text), path.parent_path(), included);
  try {
    return restore_names(assemble_in(listing.text, name, "." / path.parent_path()), listing, name);
  } catch (const Error& error) {
    throw Error(explain(error.what(), listing, text));
  }
}

/// By lines such as "  1f:  48 89 e5  mov ..." and "0x1139 <+4>:  mov ...".
std::string_view disassembler_of(std::string_view text) {
  constexpr size_t kStartOfLine = 80;
  const std::regex objdump(R"(^([0-9a-f]{8,} <.*>:|[0-9a-f]+:\s+([0-9a-f]{2} )+\s))");
  const std::regex gdb(R"(^(=> *)?0x[0-9a-f]+ <.*\+[0-9]+>:)");
  for (const std::string& line : split(text, "\n")) {
    const std::string start(trim(line).substr(0, kStartOfLine));
    if (std::regex_search(start, objdump)) return "objdump";
    if (std::regex_search(start, gdb)) return "gdb";
  }
  return "";
}

}  // namespace

Bytes assemble(std::string_view text, std::string_view name) {
  return assemble_in(text, name, ".");
}

Bytes assemble(std::string_view text, std::string_view name, const ProcessLimits& limits) {
  const TemporaryFolder empty;
  return assemble_in(text, name, ".", limits, empty.path());
}

Bytes assemble_file(const std::filesystem::path& path) {
  const std::string name = path.string();
  const std::string text = read_text_file(path);
  if (trim(text).empty()) fail("{}: the file is empty", name);
  if (text.find('\0') != std::string::npos) {
    fail("{}: not assembly text; if it is an object file, name it .o", name);
  }
  try {
    return assemble_listing(path, text);
  } catch (const Error&) {
    if (const std::string_view tool = disassembler_of(text); !tool.empty()) {
      fail(
          "{}: this is {}'s disassembly, whose addresses and bytes no assembler reads; give supo "
          "the "
          "binary file itself, or the compiler's -S output",
          name, tool);
    }
    throw;
  }
}

std::vector<std::filesystem::path> marked_files(std::string_view preprocessed) {
  std::vector<std::filesystem::path> files;
  for (const std::string& line : split(preprocessed, "\n")) {
    if (!line.starts_with("# 1 \"")) continue;
    std::string name;
    for (size_t i = line.find('"') + 1; i < line.size() && line[i] != '"'; ++i) {
      name += line[line[i] == '\\' ? ++i : i];
    }
    if (std::ranges::count(files, std::filesystem::path(name)) == 0) files.emplace_back(name);
  }
  return files;
}

std::vector<std::filesystem::path> files_included_by(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if ((extension != ".s" && extension != ".asm") || is_stream(path)) return {};
  std::set<std::string> included;
  const std::string text = path.extension() == ".S" ? preprocess(path) : read_text_file(path);
  check_includes(listing::read_statements(text), path.parent_path(), included);
  std::vector<std::filesystem::path> files = marked_files(text);
  files.insert(files.end(), included.begin(), included.end());
  return files;
}

}  // namespace supo::binary
