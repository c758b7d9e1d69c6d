#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace supo::cli {

enum class Style : uint8_t { heading, good, bad, doubtful };

/// Coloured if standard output is a terminal and NO_COLOR is not set.
std::string styled(Style style, std::string_view text);

/// Writes to standard output at once. Throws Error if that fails.
void print(std::string_view text);

/// If this output is standard output, print() uses standard error from now on.
void leave_stdout_to(const std::filesystem::path& output);

/// One line on standard error.
void warn(std::string_view text);

/// A line on standard error that is rewritten in place. It shows only on a terminal.
class StatusLine {
 public:
  explicit StatusLine(bool is_wanted);
  ~StatusLine() { clear(); }
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;

  void show(std::string_view text);
  void clear() noexcept;

 private:
  bool is_enabled_;
  bool is_shown_ = false;
};

/// Nothing unless reports go to a terminal.
std::optional<size_t> terminal_width();

/// print() folds a report to the terminal's width, and makes JSON valid UTF-8.
enum class Format : uint8_t { verbatim, report, json };
void print_as(Format chosen);

}  // namespace supo::cli
