#include "support/text_file.hpp"

#include <iconv.h>

#include <cstdint>

#include "support/error.hpp"
#include "support/files.hpp"

namespace supo {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

std::string from_utf16(std::string bytes) {
  const bool is_big_endian = bytes[0] == '\xfe' || bytes[0] == '\0';
  iconv_t converter = iconv_open("UTF-8", is_big_endian ? "UTF-16BE" : "UTF-16LE");
  if (reinterpret_cast<intptr_t>(converter) == -1) fail("it is in UTF-16; save it as UTF-8");
  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = bytes.data();
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  if (unread != 0 || text.find('\0') != std::string::npos) {
    fail("it starts as UTF-16, but does not go on so; save it as UTF-8");
  }
  return text;
}

}  // namespace

bool is_utf16(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return true;
  const auto is_letter = [&](size_t at) { return bytes[at] >= '\t' && bytes[at ^ 1] == '\0'; };
  return bytes.size() >= 4 && ((is_letter(0) && is_letter(2)) || (is_letter(1) && is_letter(3)));
}

std::string plain_text(std::string_view bytes) {
  std::string text = is_utf16(bytes) ? from_utf16(std::string(bytes)) : std::string(bytes);
  size_t length = 0;
  for (size_t i = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0; i < text.size();
       ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    text[length++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(length);
  return text;
}

std::string read_text_file(const std::filesystem::path& path) {
  const auto check_size = [&](uintmax_t size) {
    if (size <= kMaxTextFileBytes) return;
    fail("{}: larger than the limit of {} MiB for text", path.string(), kMaxTextFileBytes >> 20);
  };
  std::error_code unknown;
  if (const uintmax_t size = std::filesystem::file_size(path, unknown); !unknown) check_size(size);
  const std::string bytes = read_file(path);
  check_size(bytes.size());
  try {
    return plain_text(bytes);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace supo
