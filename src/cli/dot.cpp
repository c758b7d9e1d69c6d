#include "cli/dot.hpp"

#include <fmt/core.h>

#include <array>

#include "support/visible.hpp"

namespace supo::cli {
namespace {

/// Graphviz reads entities and escapes such as \N in a label, and refuses a very long one.
std::string dot_text(std::string_view text) {
  constexpr size_t kLongest = 200;
  std::string result;
  for (const char letter : visible(text.substr(0, kLongest))) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
    if (letter == '&') result += "amp;";
  }
  return text.size() > kLongest ? result + "..." : result;
}

}  // namespace

std::string dot_graph(std::string_view function, std::span<const driver::Block> blocks) {
  constexpr std::array kEdgeStyles{"", " [color=forestgreen]", " [color=royalblue]",
                                   " [color=firebrick, style=dashed]"};
  std::string text = fmt::format(
      "digraph {{\n  graph [label=\"{}\", labelloc=t, fontname=monospace]\n"
      "  node [shape=box, fontname=monospace, fontsize=10]\n",
      dot_text(function));
  for (size_t i = 0; i < blocks.size(); ++i) {
    text += fmt::format(R"(  b{} [label="{}:\l")", i, blocks[i].label);
    for (const std::string& line : blocks[i].lines) {
      text += fmt::format("\n    + \"  {}\\l\"", dot_text(line));
    }
    text += i == 0 ? ", penwidth=2]\n" : "]\n";
    for (const auto& [to, edge] : blocks[i].successors) {
      text += fmt::format("  b{} -> b{}{}\n", i, to, kEdgeStyles[static_cast<size_t>(edge)]);
    }
  }
  return text + "}\n";
}

}  // namespace supo::cli
