#pragma once

#include <string>
#include <string_view>

namespace supo {

/// One line of valid UTF-8 that reads as it is stored. Bytes that are no UTF-8, control characters
/// and marks that break or reorder a line become such as `\x1b`.
std::string visible(std::string_view text);

/// The same, for the content or a quoted attribute of an XML or HTML element.
std::string markup_text(std::string_view text);

/// The same for a JSON document, in which a byte that is not UTF-8 becomes U+FFFD.
std::string visible_in_json(std::string_view document);

}  // namespace supo
