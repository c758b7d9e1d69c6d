#include "support/visible.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

namespace supo {
namespace {

bool is_hidden(uint32_t code) {
  constexpr auto kRanges = std::to_array<std::pair<uint32_t, uint32_t>>({
      {0x00, 0x1f},            // Controls.
      {0x7f, 0x9f},            // More controls.
      {0x061c, 0x061c},        // The Arabic letter mark.
      {0x200e, 0x200f},        // Direction marks.
      {0x2028, 0x202e},        // Line breaks and direction overrides.
      {0x2066, 0x2069},        // Direction isolates.
      {0xd800, 0xdfff},        // Surrogates.
      {0xfffe, 0xffff},        // XML forbids these.
      {0x110000, UINT32_MAX},  // Beyond Unicode.
  });
  return std::ranges::any_of(
      kRanges, [&](const auto& range) { return range.first <= code && code <= range.second; });
}

/// The length of the character that `text` begins with, or 0 if that is not UTF-8 or is hidden.
size_t character_length(std::string_view text) {
  const auto first = static_cast<uint8_t>(text.front());
  if (first < 0x80) return is_hidden(first) ? 0 : 1;
  const size_t length = std::countl_one(first);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = first & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<uint32_t, 3> kLeast{0x80, 0x800, 0x10000};
  return code >= kLeast[length - 2] && !is_hidden(code) ? length : 0;
}

}  // namespace

std::string visible(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = character_length(text);
    if (length == 0) result += fmt::format("\\x{:02x}", static_cast<uint8_t>(text.front()));
    result += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string markup_text(std::string_view text) {
  std::string result;
  for (const char letter : visible(text)) {
    if (std::string_view("&<>\"").find(letter) == std::string_view::npos) {
      result += letter;
    } else {
      result += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return result;
}

}  // namespace supo
