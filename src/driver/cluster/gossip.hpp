#pragma once

#include <string_view>
#include <vector>

#include "search/search.hpp"

namespace supo::driver::cluster {

/// The origin of a program that has no other. To a search, an empty one means the model.
inline constexpr std::string_view kAnotherRank = "another rank";

search::Seed as_seed(const search::Rated& finalist);

void append(search::News& news, search::News more);

/// Picks from a search's results what the other ranks have not been told.
class Gossip {
 public:
  search::News fresh(const search::Result& so_far);
  /// These need not be told.
  void hear(const search::News& news);

 private:
  std::vector<x86::Program> programs_;
  std::vector<sandbox::Testcase> counterexamples_;
};

}  // namespace supo::driver::cluster
