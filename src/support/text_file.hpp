// Text as editors save it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace supo {

inline constexpr size_t kMaxTextFileBytes = size_t{256} << 20;

/// Whether it starts with a byte-order mark of UTF-16, or with two ASCII characters in UTF-16.
bool is_utf16(std::string_view bytes);

/// UTF-16 becomes UTF-8, every line's end becomes '\n', and a byte-order mark is dropped. Other
/// bytes stay, whatever their encoding. Throws Error.
std::string plain_text(std::string_view bytes);

/// The plain text of a file. Throws Error, naming the file and the cause.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace supo
