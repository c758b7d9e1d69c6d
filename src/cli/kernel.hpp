// The commands, where the target is a numpy specification or a kernel's record.
#pragma once

#include "cli/arguments.hpp"
#include "cli/command.hpp"

namespace supo::cli {

bool targets_kernel(const Arguments& arguments);

ExitStatus search_kernel(const Arguments& arguments);
ExitStatus verify_kernel(const Arguments& arguments);
ExitStatus show_kernel(const Arguments& arguments);

}  // namespace supo::cli
