// What ranks say to each other. Every message is to or from rank 0.
#pragma once

#include <string>
#include <string_view>
#include <variant>

#include "search/search.hpp"

namespace supo::driver::cluster {

/// Begins a search. The searches of a run are numbered, so that late messages can be told apart.
struct Task {
  uint64_t number = 0;
  x86::Program target;
  contract::Contract contract;
  search::Options options;  ///< With no threads, each rank uses its share of its cores.
};

/// Goes both ways during a search. The rest beyond the news is a worker's.
struct Report {
  uint64_t number = 0;
  search::News news;
  search::Statistics statistics;  ///< So far.
  unsigned threads = 0;
  bool is_last = false;
};

/// Asks for the last report now.
struct Stop {};
/// Ends the run.
struct Quit {};
/// A worker got Ctrl-C or SIGTERM or, if there is an error, cannot go on.
struct Alarm {
  std::string error;
};

using Message = std::variant<Task, Report, Stop, Quit, Alarm>;

std::string to_text(const Message& message);

/// Throws Error.
Message parse_message(std::string_view text);

}  // namespace supo::driver::cluster
