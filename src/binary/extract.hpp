#pragma once

#include "binary/functions.hpp"

namespace supo::binary {

/// See File::code().
BoundCode extract_code(const Object& object, const FunctionTable& table, const Function& function);

/// The same for some whole instructions, but direct jumps and calls stay as the file has them.
BoundCode extract_stretch(const Object& object, const Extent& stretch);

/// Throws Unsupported if it is too large to be worth decoding.
void check_size(const Function& function);

}  // namespace supo::binary
