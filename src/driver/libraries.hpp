#pragma once

#include <string>
#include <vector>

namespace supo::driver {

/// The libraries that a proof or its machine code depends on, each such as "Z3 4.8.12".
std::vector<std::string> library_versions();

}  // namespace supo::driver
