// What ranks say to each other. Every message is to or from rank 0.
#pragma once

#include <variant>

#include "search/verifier.hpp"

namespace supo::cluster {

/// Begins a search. The searches of a run are numbered, so that late messages can be told apart.
struct Task {
  uint64_t number = 0;
  region::Region region;    ///< Without its function and its machine code.
  search::Options options;  ///< With no threads, each rank uses its share of its cores.
  search::Budget budget;
  std::vector<search::Proposal> seeds;
};

/// Goes both ways during a search. None of it is trusted.
struct Report {
  uint64_t number = 0;
  std::vector<search::Proposal> programs;
  std::vector<sandbox::Testcase> counterexamples;
  // The rest is a worker's.
  search::Statistics statistics;  ///< So far.
  unsigned threads = 0;
  bool is_last = false;

  [[nodiscard]] bool has_finds() const { return !programs.empty() || !counterexamples.empty(); }
  void submit_to(search::Verifier& verifier) const;
};

/// Asks for the last report now.
struct Stop {};

/// Ends the run.
struct Quit {};

/// A worker got Ctrl-C or SIGTERM or, if there is an error, cannot go on.
struct Abort {
  std::string error;
};

/// Work that is no search of a region, or the answer to it. Only its two ends read the text.
struct Request {
  std::string text;
};

using Message = std::variant<Task, Report, Stop, Quit, Abort, Request>;

std::string to_text(const Message& message);

/// Throws Error.
Message parse_message(std::string_view text);

/// Picks from a verifier what the other ranks do not have yet.
class ReportFilter {
 public:
  Report next(uint64_t number, search::Verifier& verifier);
  /// Marks the report's contents as known, so that they are not sent back.
  void exclude(const Report& received);

 private:
  std::vector<x86::Program> programs_;
  std::vector<sandbox::Testcase> counterexamples_;
};

}  // namespace supo::cluster
