// What --assume means for each job.
#pragma once

#include <string>
#include <vector>

#include "driver/workbench.hpp"

namespace supo::driver {

/// Throws Error unless the assumptions fit each of the functions, and can hold.
void check_assumptions(const Workbench& bench, std::span<const binary::Function> functions);

/// Where the search of a function has had to do without its assumptions, or without testcases.
std::vector<std::string> assumption_warnings(const Workbench& bench, const Outcome& outcome);

}  // namespace supo::driver
