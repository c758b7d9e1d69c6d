#include "cli/layout.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "binary/symbol_names.hpp"
#include "cli/terminal.hpp"
#include "contract/describe.hpp"
#include "support/text.hpp"
#include "support/visible.hpp"
#include "support/word_list.hpp"

namespace supo::cli {
namespace {

constexpr size_t kLabelWidth = 10;

}  // namespace

std::string hanging(std::string_view label, size_t column, std::string_view text) {
  const size_t width = std::min<size_t>(terminal_width().value_or(SIZE_MAX), 100);
  std::string done;
  std::string line = fmt::format("{:{}}", label, column - 1);
  for (const std::string& word : split(visible(text), " ")) {
    if (line.size() >= column && line.size() + 1 + word.size() > width) {
      done += line + "\n";
      line.assign(column - 1, ' ');
    }
    line += " " + word;
  }
  return done + line + "\n";
}

std::string title(const std::string& function, const std::optional<record::Place>& window) {
  const std::string name = is_among(function, "_Z* _R*") ? binary::demangle(function) : function;
  return window ? fmt::format("{}@{:#x}", name, window->offset) : name;
}

std::string field(std::string_view label, std::string_view text) {
  return text.empty() ? "" : fmt::format("  {:{}} {}\n", label, kLabelWidth, visible(text));
}

std::string field(std::string_view label, std::span<const std::string> lines) {
  std::string text;
  for (const std::string& line : lines) text += field(text.empty() ? label : "", line);
  return text;
}

std::string wrapped_field(std::string_view label, std::string_view text) {
  return text.empty() ? "" : hanging(fmt::format("  {}", label), kLabelWidth + 3, text);
}

std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line = "  ";
    for (size_t i = 0; i < row.size(); ++i) {
      line += fmt::format("{:{}}", visible(row[i]), i + 1 < row.size() ? widths[i] + 3 : 0);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string contract_fields(const contract::Contract& contract, Detail detail) {
  std::vector<std::string> lines = describe(contract);
  std::erase_if(lines, [&](const std::string& line) {
    return detail == Detail::brief && is_among(line, "inputs:* live* may* never*");
  });
  return field("contract", lines) + field("hint", hint(contract).value_or(""));
}

std::string counterexample_fields(const proof::Counterexample& counterexample) {
  std::vector<std::string> inputs;
  std::vector<std::string> target;
  std::vector<std::string> rewrite;
  for (const auto& input : counterexample.inputs)
    inputs.push_back(input.name + " = " + input.value);
  for (const auto& difference : counterexample.differences) {
    target.push_back(difference.name + " = " + difference.target);
    rewrite.push_back(difference.name + " = " + difference.rewrite);
  }
  return field("input", inputs) + field("target", target) + field("rewrite", rewrite);
}

std::string written_field(const output::Files& files) {
  std::vector<std::string> paths;
  for (const std::filesystem::path& path : {files.assembly, files.object, files.record}) {
    if (!path.empty()) paths.push_back(path);
  }
  return field("wrote", join(paths, ", "));
}

}  // namespace supo::cli
