// Corrects the chains' estimates by what the clock has shown. Say that the best rewrite scores 10
// and measures as 8. Its descendants' scores are then scaled by 0.8. One of them uses `pdep`, and
// scores 5, so it is expected at 4; but it measures as 12. The blame goes to the mnemonics that it
// has and the best lacks, and from then on code with `pdep` scores three times as much.
#pragma once

#include "search/draft.hpp"

namespace supo::search {

/// Any thread may read it, while one at a time changes it.
class Calibration {
 public:
  /// What the score of code with this instruction is multiplied by.
  [[nodiscard]] float penalty(x86::Mnemonic mnemonic) const {
    return 1 + penalties_[mnemonic].load(std::memory_order_relaxed);
  }
  /// The time to expect, in the units of the target's score.
  [[nodiscard]] float expected(float score, const Lineage& lineage) const;

  /// Of a rewrite that has turned out slower than the `best`, though it was not expected to.
  void blame(const ScoredRewrite& rewrite, float measured, const Rewrite& best, float best_time);
  /// Of a new best.
  void forgive(const Rewrite& rewrite);

 private:
  std::atomic<float>& scale_of(const Lineage& lineage) const;

  std::array<std::atomic<float>, ZYDIS_MNEMONIC_MAX_VALUE + 1> penalties_{};
  // For rewrites that descend from no program that has been timed.
  mutable std::atomic<float> target_scale_ = 1;
  mutable std::atomic<float> synthesis_scale_ = 1;
};

}  // namespace supo::search
