#pragma once

#include <optional>
#include <string>

#include "binary/prototype.hpp"
#include "driver/source/source.hpp"

namespace supo::driver {

/// The function's prototype as --signature would give it: the types that DWARF has in `compiled`,
/// with the `[static N]` and the `restrict` of the source. Nothing if the two disagree, or if a
/// signature cannot express it.
std::optional<std::string> signature_of(const Source& source, const binary::Prototype& compiled);

}  // namespace supo::driver
