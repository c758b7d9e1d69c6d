#include "cli/ranks.hpp"

#include <thread>

#include "cli/interrupt.hpp"
#include "cli/parse.hpp"
#include "driver/cluster/worker.hpp"
#include "support/error.hpp"

namespace supo::cli {
namespace {

namespace cluster = driver::cluster;

/// Rank 0 most likely fails too. The others give it time to say so, and the launcher to end them.
std::unique_ptr<cluster::Transport> join_ranks(const cluster::Launch& launch) {
  try {
    return cluster::join(launch);
  } catch (const Error&) {
    if (launch.rank != 0) std::this_thread::sleep_for(std::chrono::seconds(5));
    throw;
  }
}

}  // namespace

ExitStatus search_as_rank(const cluster::Launch& launch, const std::vector<std::string>& words) {
  const std::unique_ptr<cluster::Transport> transport = join_ranks(launch);
  if (transport->place().rank != 0) {
    cluster::serve(*transport, catch_interrupts());
    return ExitStatus::success;
  }
  cluster::Leader leader(*transport, interrupt);
  const ExitStatus status = search_with(parse(find_command("search"), words), &leader);
  leader.check();
  return status;
}

}  // namespace supo::cli
