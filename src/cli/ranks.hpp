// `supo search` under mpirun or srun.
#pragma once

#include "cli/command.hpp"
#include "driver/cluster/launch.hpp"
#include "driver/cluster/leader.hpp"

namespace supo::cli {

/// `leader` is null in an ordinary run.
ExitStatus search_with(const Arguments& arguments, driver::cluster::Leader* leader);

/// Only rank 0 reads the words, and only it prints, errors included.
ExitStatus search_as_rank(const driver::cluster::Launch& launch,
                          const std::vector<std::string>& words);

}  // namespace supo::cli
