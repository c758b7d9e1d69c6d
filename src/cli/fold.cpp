#include "cli/fold.hpp"

#include <algorithm>

namespace supo::cli {
namespace {

/// How many bytes of the line fit.
size_t bytes_within(std::string_view line, size_t width) {
  size_t at = 0;
  for (size_t column = 0; at < line.size(); ++at) {
    if (line[at] == '\x1b') {
      at = std::min(line.find('m', at), line.size() - 1);
    } else if ((line[at] & 0xc0) != 0x80 && ++column > width) {
      break;
    }
  }
  return at;
}

std::string fold_line(std::string line, size_t width) {
  constexpr size_t kFieldColumn = 13;
  const bool is_field =
      line.starts_with("  ") && line.size() > kFieldColumn && line[kFieldColumn - 1] == ' ';
  const size_t indent = std::min(is_field ? kFieldColumn : 2, width / 3);
  const std::string_view mark = line.starts_with("  next ") ? " \\" : "";
  std::string folded;
  while (bytes_within(line, width) < line.size()) {
    size_t space = line.rfind(' ', bytes_within(line, width - mark.size()));
    // A word that is too long stays whole, so that a path can be copied.
    if (space == std::string::npos || space <= indent)
      space = line.find(' ', bytes_within(line, width));
    const size_t rest = line.find_first_not_of(' ', space);
    if (rest == std::string::npos) break;
    folded.append(line, 0, space).append(mark) += '\n';
    line.replace(0, rest, indent, ' ');
  }
  return folded + line;
}

}  // namespace

std::string fold(std::string_view text, size_t width) {
  constexpr size_t kLeastWidth = 20;
  std::string folded;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    folded += fold_line(std::string(text.substr(0, end)), std::max(width, kLeastWidth));
    folded += text.substr(end, 1);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return folded;
}

}  // namespace supo::cli
