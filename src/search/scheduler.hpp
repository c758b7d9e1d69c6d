#pragma once

#include "mir/function.hpp"
#include "search/search.hpp"

namespace supo::search {

/// Random local search over the order of long straight-line code, as in CryptOpt. It keeps the
/// dataflow of the best rewrite, moves instructions, allocates the registers anew, and keeps what
/// the clock shows to be faster.
class Scheduler final : public AsyncProposer {
 public:
  explicit Scheduler(uint64_t seed) : random_(seed) {}

  [[nodiscard]] unsigned threads() const override { return 1; }
  bool propose(Verifier& verifier, unsigned thread, const std::atomic<bool>& is_over) override;

 private:
  void start_from(const Candidate& best, Verifier& verifier);
  void try_variants(mir::Function& function, Verifier& verifier, const std::atomic<bool>& is_over);

  Random random_;
  x86::Program best_;     ///< The verifier's, when it was last asked.
  x86::Program current_;  ///< The fastest order of that so far.
  std::optional<mir::Function> function_;
  unsigned fruitless_rounds_ = 0;
};

}  // namespace supo::search
