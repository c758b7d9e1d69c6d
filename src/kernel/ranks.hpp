// Other ranks tune too. Each is sent rank 0's best schedule, runs its own chain from there for a
// few seconds, and answers with its best, which rank 0 times again.
#pragma once

#include "kernel/record.hpp"

namespace supo::kernel {

/// What a worker does with the text of a TuningRequest. Gives the text of a schedule.
std::string answer_request(const std::string& text);

}  // namespace supo::kernel
