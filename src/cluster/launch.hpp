#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "cluster/transport.hpp"

namespace supo::cluster {

/// What mpirun or srun says of this process.
struct Launch {
  unsigned rank = 0;
  unsigned ranks = 0;
};

/// Nothing unless a launcher started several copies of this process, or if SUPO_NO_MPI is set.
std::optional<Launch> find_launch();

/// Starts MPI, until the result is destroyed. Throws Error.
std::unique_ptr<Transport> join(const Launch& launch);

/// This rank's share of the cores that it may run on.
unsigned usual_threads(const Transport& transport);

/// Gives the answer to a request.
using RequestHandler = std::function<std::string(const std::string&)>;

/// What every rank but 0 does: it runs the searches that it is sent, until it is told to quit. It
/// prints and writes nothing. An error or an interrupt is passed to rank 0, which ends the run.
void serve(Transport& transport, const std::atomic<bool>& interrupted,
           const RequestHandler& answer = {});

}  // namespace supo::cluster
