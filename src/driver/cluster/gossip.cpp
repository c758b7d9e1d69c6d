#include "driver/cluster/gossip.hpp"

#include <algorithm>
#include <iterator>

namespace supo::driver::cluster {

search::Seed as_seed(const search::Rated& finalist) {
  const bool has_origin = finalist.is_advised || !finalist.origin.empty();
  return {has_origin ? finalist.origin : std::string(kAnotherRank), finalist.program};
}

void append(search::News& news, search::News more) {
  std::ranges::move(more.programs, std::back_inserter(news.programs));
  std::ranges::move(more.counterexamples, std::back_inserter(news.counterexamples));
}

search::News Gossip::fresh(const search::Result& so_far) {
  // Each one slows every chain of every rank down.
  constexpr size_t kMostCounterexamples = 4;
  search::News news;
  std::vector<x86::Program> programs;
  for (const search::Rated& finalist : so_far.finalists) {
    programs.push_back(finalist.program);
    if (std::ranges::find(programs_, finalist.program) == programs_.end()) {
      news.programs.push_back(as_seed(finalist));
    }
  }
  for (auto latest = so_far.counterexamples.rbegin();
       latest != so_far.counterexamples.rend() &&
       news.counterexamples.size() < kMostCounterexamples;
       ++latest) {
    if (std::ranges::find(counterexamples_, *latest) == counterexamples_.end()) {
      news.counterexamples.push_back(*latest);
    }
  }
  programs_ = std::move(programs);
  counterexamples_ = so_far.counterexamples;
  return news;
}

void Gossip::hear(const search::News& news) {
  for (const search::Seed& seed : news.programs) programs_.push_back(seed.program);
  std::ranges::copy(news.counterexamples, std::back_inserter(counterexamples_));
}

}  // namespace supo::driver::cluster
