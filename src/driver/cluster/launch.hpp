#pragma once

#include <memory>
#include <optional>

#include "driver/cluster/transport.hpp"

namespace supo::driver::cluster {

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

}  // namespace supo::driver::cluster
