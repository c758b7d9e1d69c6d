#pragma once

#include "search/verifier.hpp"

namespace supo::search {

/// A slow proposer of whole programs, such as a model. It runs beside the chains.
class AsyncProposer {
 public:
  virtual ~AsyncProposer() = default;

  /// How many threads should call propose() at once.
  [[nodiscard]] virtual unsigned threads() const = 0;

  /// One round, which offers programs to the verifier. It may take long, but must return soon once
  /// `is_over`. False if there is no use in calling again. A repeatable search has just thread 0,
  /// and calls it between the chain's proposals.
  virtual bool propose(Verifier& verifier, unsigned thread, const std::atomic<bool>& is_over) = 0;
};

struct Observer {
  /// Called about ten times a second, on the thread that called search(). To stop the search, it
  /// gives false or throws.
  std::function<bool(const Statistics&)> on_progress = [](const Statistics&) { return true; };
  const std::atomic<bool>* cancel = nullptr;  ///< The search stops once this is true.
  AsyncProposer* proposer = nullptr;
  AsyncProposer* scheduler = nullptr;  ///< It goes by the clock, so a repeatable search has none.
};

/// Runs the chains, whose proved rewrites become the verifier's finalists. Throws Unsupported, with
/// the reason, if the region cannot be searched.
Statistics search(Verifier& verifier, const Budget& budget, const Observer& observer = {});

/// How much longer than its time a search may take, to prove its last candidates.
inline Seconds time_for_last_proofs(Seconds time) {
  return std::clamp(time / 30, Seconds(0.4), Seconds(60));
}

}  // namespace supo::search
