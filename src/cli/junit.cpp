#include "cli/junit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "cli/layout.hpp"

namespace supo::cli {
namespace {

using CheckStatus = driver::Check::Status;

/// The length of the character that `text` begins with, or 0 if that is not UTF-8 or not allowed.
size_t character_length(std::string_view text) {
  const auto first = static_cast<uint8_t>(text.front());
  if (first < 0x80) return first >= ' ' ? 1 : 0;
  const size_t length = std::countl_one(first);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = first & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<uint32_t, 3> kLeast{0x80, 0x800, 0x10000};
  const bool is_reserved = (code >= 0xd800 && code < 0xe000) || code == 0xfffe || code == 0xffff;
  return code >= kLeast[length - 2] && code <= 0x10ffff && !is_reserved ? length : 0;
}

std::string escaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = character_length(text);
    const auto first = static_cast<uint8_t>(text.front());
    if (length == 0) {
      result += fmt::format("\\x{:02x}", first);
    } else if (std::string_view("&<>\"").find(text.front()) != std::string_view::npos) {
      result += fmt::format("&#{};", first);
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string test_case(const driver::Check& check) {
  const std::string reason = escaped(check.reason);
  const std::string body =
      check.status == CheckStatus::holds
          ? fmt::format("<system-out>{}</system-out>", reason)
          : fmt::format(R"(<{0} message="{1}">{1}</{0}>)",
                        check.status == CheckStatus::failed ? "failure" : "error", reason);
  const std::string path = escaped(check.path.string());
  return fmt::format(
      "    <testcase name=\"{0}\" classname=\"{1}\" file=\"{1}\" time=\"{2:.3f}\">\n"
      "      {3}\n    </testcase>\n",
      check.function.empty() ? path : escaped(title(check.function, check.window)), path,
      check.seconds, body);
}

}  // namespace

std::string junit_xml(std::span<const driver::Check> checks) {
  std::string cases;
  double seconds = 0;
  for (const driver::Check& check : checks) {
    cases += test_case(check);
    seconds += check.seconds;
  }
  const std::string attributes = fmt::format(
      R"(name="supo check" tests="{}" failures="{}" errors="{}" time="{:.3f}")", checks.size(),
      std::ranges::count(checks, CheckStatus::failed, &driver::Check::status),
      std::ranges::count(checks, CheckStatus::damaged, &driver::Check::status), seconds);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuites {0}>\n  <testsuite {0}>\n{1}  </testsuite>\n</testsuites>\n",
      attributes, cases);
}

}  // namespace supo::cli
