// How programs in C and in Python call a kernel.
#pragma once

#include "kernel/record.hpp"

namespace supo::kernel {

inline constexpr std::string_view kModuleMark = "# Written by supo";

std::string c_header(const Record& record);
/// It loads `library` from its own folder.
std::string python_module(const Record& record, const std::string& library);

}  // namespace supo::kernel
