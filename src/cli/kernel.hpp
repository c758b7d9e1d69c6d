// The commands, where the target is a numpy specification or a kernel's record.
#pragma once

#include "cli/arguments.hpp"
#include "cli/command.hpp"
#include "cluster/leader.hpp"

namespace supo::cli {

bool targets_kernel(const Arguments& arguments);

ExitStatus search_kernel(const Arguments& arguments, cluster::Leader* leader);
ExitStatus verify_kernel(const Arguments& arguments);
ExitStatus show_kernel(const Arguments& arguments);

}  // namespace supo::cli
