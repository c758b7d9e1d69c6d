#pragma once

#include <atomic>

namespace supo::cli {

/// From now on, the first Ctrl-C or SIGTERM only sets the flag, and a second ends the process.
const std::atomic<bool>& catch_interrupts();

/// Sets that flag without a signal.
void interrupt();

}  // namespace supo::cli
