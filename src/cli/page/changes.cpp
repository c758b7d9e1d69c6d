#include "cli/page/changes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "support/visible.hpp"

namespace supo::cli::page {
namespace {

using Lines = std::span<const std::string>;

/// The positions in `a` and `b` of a longest common subsequence. The table is quadratic, so huge
/// listings are taken to have nothing in common.
std::vector<std::pair<size_t, size_t>> common_lines(Lines a, Lines b) {
  constexpr size_t kMostCells = size_t{1} << 25;
  if ((a.size() + 1) * (b.size() + 1) > kMostCells) return {};
  std::vector longest(a.size() + 1, std::vector<uint16_t>(b.size() + 1));
  for (size_t i = a.size(); i-- > 0;) {
    for (size_t j = b.size(); j-- > 0;) {
      longest[i][j] = a[i] == b[j] ? static_cast<uint16_t>(longest[i + 1][j + 1] + 1)
                                   : std::max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  std::vector<std::pair<size_t, size_t>> pairs;
  for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    if (a[i] == b[j]) {
      pairs.emplace_back(i++, j++);
    } else {
      ++(longest[i + 1][j] >= longest[i][j + 1] ? i : j);
    }
  }
  return pairs;
}

std::string line_cell(const std::string& line, std::string_view element) {
  return fmt::format("<td><{0}{1}>{2}</{0}></td>", element,
                     line.ends_with(':') ? " class=label" : "", markup_text(line));
}

std::string changed_rows(Lines removed, Lines added) {
  std::string html;
  for (size_t i = 0; i < std::max(removed.size(), added.size()); ++i) {
    html += fmt::format("<tr>{}{}</tr>\n",
                        i < removed.size() ? line_cell(removed[i], "del") : "<td></td>",
                        i < added.size() ? line_cell(added[i], "ins") : "<td></td>");
  }
  return html;
}

}  // namespace

std::string changes_table(Lines before, Lines after) {
  std::string html = "<table class=changes>\n<tr><th>Before</th><th>After</th></tr>\n";
  size_t left = 0;
  size_t right = 0;
  for (const auto& [i, j] : common_lines(before, after)) {
    html += changed_rows(before.subspan(left, i - left), after.subspan(right, j - right));
    html += fmt::format("<tr>{0}{0}</tr>\n", line_cell(before[i], "span"));
    left = i + 1;
    right = j + 1;
  }
  return html + changed_rows(before.subspan(left), after.subspan(right)) + "</table>\n";
}

}  // namespace supo::cli::page
