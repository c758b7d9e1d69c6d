#pragma once

#include <string>

#include "binary/file.hpp"

namespace supo::llm {

/// The function's text, from the file and line that DWARF names, after the macros, types, tables
/// and functions of that file that it uses. Empty unless that is a regular C or C++ source file,
/// and the function is still there.
std::string find_source(const binary::File& file, const binary::Function& function);

}  // namespace supo::llm
