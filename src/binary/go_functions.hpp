#pragma once

#include "binary/object.hpp"

namespace supo::binary {

/// A stripped Go program has no symbols and no .eh_frame, but its runtime's table names every
/// function. This adds a symbol for each. Throws Error if the table is not one of Go 1.18 or later.
void add_go_functions(std::string_view name, Object& object);

}  // namespace supo::binary
