#pragma once

#include <string>
#include <string_view>

namespace supo::cli {

/// Breaks each line that is wider at spaces. What follows goes under the text of its field, and a
/// command stays one to a shell. Colours take no room.
std::string fold(std::string_view text, size_t width);

}  // namespace supo::cli
