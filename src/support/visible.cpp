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
      {0x00, 0x1f},      // Controls.
      {0x7f, 0x9f},      // More controls.
      {0x061c, 0x061c},  // The Arabic letter mark.
      {0x200e, 0x200f},  // Direction marks.
      {0x2028, 0x202e},  // Line breaks and direction overrides.
      {0x2066, 0x2069},  // Direction isolates.
      {0xfffe, 0xffff},  // XML forbids these.
  });
  return std::ranges::any_of(
      kRanges, [&](const auto& range) { return range.first <= code && code <= range.second; });
}

struct Character {
  uint32_t code = 0;
  size_t length = 0;  ///< 0 if the bytes are not UTF-8.
};

Character first_character(std::string_view text) {
  const auto first = static_cast<uint8_t>(text.front());
  if (first < 0x80) return {first, 1};
  const size_t length = std::countl_one(first);
  if (length < 2 || length > 4 || length > text.size()) return {};
  uint32_t code = first & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<uint32_t, 3> kLeast{0x80, 0x800, 0x10000};
  const bool is_valid = code >= kLeast[length - 2] && code < 0x110000 && code >> 11 != 0xd800 >> 11;
  return is_valid ? Character{code, length} : Character();
}

}  // namespace

std::string visible(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    const bool is_shown = length != 0 && !is_hidden(code);
    result += is_shown ? std::string(text.substr(0, length))
                       : fmt::format("\\x{:02x}", static_cast<uint8_t>(text.front()));
    text.remove_prefix(is_shown ? length : 1);
  }
  return result;
}

std::string visible_in_json(std::string_view document) {
  std::string result;
  while (!document.empty()) {
    const auto [code, length] = first_character(document);
    const bool is_shown = length != 0 && (code == '\n' || !is_hidden(code));
    result += is_shown ? std::string(document.substr(0, length))
                       : fmt::format("\\u{:04x}", length != 0 ? code : 0xfffd);
    document.remove_prefix(std::max<size_t>(length, 1));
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
