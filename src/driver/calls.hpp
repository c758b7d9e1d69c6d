#pragma once

#include "analysis/callees.hpp"
#include "driver/subject.hpp"

namespace supo::driver {

/// load_body(), with a say in which calls are followed.
Body load_body(const binary::File& file, const binary::Function& function,
               const analysis::Following& following);

}  // namespace supo::driver
