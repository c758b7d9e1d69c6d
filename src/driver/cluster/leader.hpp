#pragma once

#include <functional>
#include <string>
#include <vector>

#include "driver/cluster/transport.hpp"
#include "search/search.hpp"

namespace supo::driver::cluster {

/// Rank 0's hold on the other ranks, which quit when it is destroyed.
class Leader {
 public:
  /// `interrupt` must cancel the run. It is called when a worker is interrupted or fails.
  Leader(Transport& transport, std::function<void()> interrupt);
  ~Leader();
  Leader(const Leader&) = delete;
  Leader& operator=(const Leader&) = delete;

  /// search::search() on every rank. Each finalist has been proved on this one.
  search::Result search(const x86::Program& target, const contract::Contract& contract,
                        const search::Options& options, const search::Observer& observer);

  /// Has each rank run as many threads as its share of its cores, and returns this one's.
  unsigned use_usual_threads();

  [[nodiscard]] unsigned ranks() const { return transport_.place().ranks; }
  /// Of the other ranks together, as far as they have said.
  [[nodiscard]] unsigned other_threads() const;

  std::vector<std::string> take_warnings();
  /// Throws Error if a worker has failed.
  void check() const;

 private:
  class Round;

  struct Peer {
    unsigned threads = 0;
    bool was_warned_of = false;
  };

  void broadcast(const std::string& text);
  void warn_of(unsigned rank, std::string_view trouble);

  Transport& transport_;
  std::function<void()> interrupt_;
  std::vector<Peer> peers_;  ///< By rank.
  uint64_t searches_ = 0;
  bool has_usual_threads_ = false;
  std::vector<std::string> warnings_;
  std::string failure_;
};

/// On this process alone, if there is no leader.
inline search::Result search_on(Leader* leader, const x86::Program& target,
                                const contract::Contract& contract, const search::Options& options,
                                const search::Observer& observer) {
  return leader != nullptr ? leader->search(target, contract, options, observer)
                           : search::search(target, contract, options, observer);
}

}  // namespace supo::driver::cluster
