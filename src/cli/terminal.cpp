#include "cli/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "cli/fold.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/visible.hpp"

namespace supo::cli {
namespace {

bool is_terminal(int descriptor) {
  return isatty(descriptor) != 0 && environment("TERM") != "dumb";
}

size_t columns(int descriptor) {
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::FILE*& report_stream() {
  static std::FILE* stream = stdout;
  return stream;
}

Format& format() {
  static Format chosen = Format::verbatim;
  return chosen;
}

bool put(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

}  // namespace

std::string styled(Style style, std::string_view text) {
  constexpr std::array kCodes{"1", "1;32", "1;31", "1;33"};
  if (!is_terminal(fileno(report_stream())) || !environment("NO_COLOR").empty())
    return visible(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(style)], visible(text));
}

std::optional<size_t> terminal_width() {
  const int descriptor = fileno(report_stream());
  return isatty(descriptor) != 0 ? std::optional(columns(descriptor)) : std::nullopt;
}

void print_as(Format chosen) { format() = chosen; }

void print(std::string_view text) {
  const std::optional<size_t> width = format() == Format::report ? terminal_width() : std::nullopt;
  const std::string shown = format() == Format::json ? visible_in_json(text)
                            : width                  ? fold(text, *width)
                                                     : std::string(text);
  if (!put(report_stream(), shown)) {
    fail("cannot write to standard output: {}", std::generic_category().message(errno));
  }
}

void leave_stdout_to(const std::filesystem::path& output) {
  if (is_stream(output) && follow_links(output).filename() == "1") report_stream() = stderr;
}

void warn(std::string_view text) { put(stderr, "supo: warning: " + visible(text) + "\n"); }

StatusLine::StatusLine(bool is_wanted) : is_enabled_(is_wanted && is_terminal(STDERR_FILENO)) {}

void StatusLine::show(std::string_view text) {
  if (!is_enabled_) return;
  is_shown_ = put(stderr, "\r" + visible(text).substr(0, columns(STDERR_FILENO) - 1) + "\x1b[K");
}

void StatusLine::clear() noexcept {
  if (is_shown_) is_shown_ = !put(stderr, "\r\x1b[K");
}

}  // namespace supo::cli
