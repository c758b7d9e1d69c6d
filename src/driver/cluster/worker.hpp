#pragma once

#include <atomic>

#include "driver/cluster/transport.hpp"

namespace supo::driver::cluster {

/// The life of every rank but 0: it runs the searches that it is sent, until it is told to quit.
/// It prints and writes nothing. An error or an interrupt is passed to rank 0, which ends the run.
void serve(Transport& transport, const std::atomic<bool>& interrupted);

}  // namespace supo::driver::cluster
