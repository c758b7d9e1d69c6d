#include "driver/cluster/latecomers.hpp"

#include <functional>
#include <tuple>
#include <utility>

#include "support/error.hpp"

namespace supo::driver::cluster {
namespace {

bool is_cheaper(const search::Rated& a, const search::Rated& b, cost::Objective objective) {
  const auto cost_of = [&](const search::Rated& rated) {
    const float cycles = objective == cost::Objective::size ? 0 : rated.cycles.of(objective);
    return std::tuple(cycles, rated.instructions, rated.bytes);
  };
  return cost_of(a) < cost_of(b);
}

/// A search that makes no moves.
search::Options gate_alone(search::Options options, bool is_cancelled) {
  options.seeds.clear();
  options.iterations = 0;
  options.threads = 1;
  if (is_cancelled) {
    options.time = Seconds(0);
  } else if (options.time) {
    options.time = 2 * time_for_last_proofs(*options.time);
  }
  return options;
}

}  // namespace

void admit_latecomers(search::Result& found, std::span<const search::Seed> programs,
                      const Task& task, const std::atomic<bool>* cancel) {
  const search::Options& options = task.options;
  const search::Rated best = found.finalists.empty() ? found.target : found.finalists.front();
  const auto beats_best = [&](const search::Rated& rated) {
    return is_cheaper(rated, best, options.objective);
  };
  search::News news;
  for (const search::Seed& seed : programs) {
    try {
      if (beats_best(search::rate(seed.program, task.contract, options.cpu, found.testcases))) {
        news.programs.push_back(seed);
      }
    } catch (const Unsupported&) {
      continue;
    }
  }
  if (news.programs.empty()) return;

  const bool is_cancelled = cancel != nullptr && *cancel;
  search::Result late =
      search::search(task.target, task.contract, gate_alone(options, is_cancelled),
                     {.cancel = is_cancelled ? nullptr : cancel,
                      .receive = [&] { return std::exchange(news, {}); }});
  std::erase_if(late.finalists, std::not_fn(beats_best));
  for (search::Rated& finalist : late.finalists) finalist.found_after = found.statistics.seconds;
  found.finalists.insert(found.finalists.begin(), late.finalists.begin(), late.finalists.end());
  found.statistics.proved += late.statistics.proved;
  found.statistics.refuted += late.statistics.refuted;
}

}  // namespace supo::driver::cluster
