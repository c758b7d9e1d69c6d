#pragma once

#include <set>

#include "cluster/transport.hpp"
#include "search/search.hpp"
#include "support/warnings.hpp"

namespace supo::cluster {

/// Rank 0's control of the other ranks, which quit when it is destroyed.
class Leader {
 public:
  /// `interrupt` must cancel the run. It is called when a worker is interrupted or fails.
  Leader(Transport& transport, std::function<void()> interrupt);
  ~Leader();
  Leader(const Leader&) = delete;
  Leader& operator=(const Leader&) = delete;

  /// search::search() on every rank. Each finalist has been proved on this one.
  search::Statistics search(search::Verifier& verifier, const search::Budget& budget,
                            const search::Observer& observer, Warnings& warnings);

  /// Sends `next()` to each worker that has answered its last request, and gives the answers that
  /// have come. It does not wait.
  std::vector<std::string> exchange(const std::function<std::string()>& next);

  /// Has each rank run as many threads as its share of its cores, and returns this one's.
  unsigned use_usual_threads();

  [[nodiscard]] unsigned ranks() const { return transport_.place().ranks; }
  /// Of the other ranks together, as far as they have said.
  [[nodiscard]] unsigned other_threads() const;

  /// Throws Error if a worker has failed.
  void check() const;

 private:
  class SharedSearch;

  void broadcast(const std::string& text);
  void abort(unsigned rank, const std::string& error);

  Transport& transport_;
  std::function<void()> interrupt_;
  std::vector<unsigned> threads_;  ///< By rank.
  std::set<unsigned> asked_;
  uint64_t searches_ = 0;
  bool has_usual_threads_ = false;
  std::string failure_;
};

}  // namespace supo::cluster
