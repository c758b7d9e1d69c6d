// The one definition of "better". A chain's score only steers the chain and orders the proofs.
#pragma once

#include "search/candidate.hpp"

namespace supo::search {

/// Fewer instructions, or as many in fewer bytes.
bool is_shorter(const PerformanceCost& a, const PerformanceCost& b);

/// For use where there is no objective: `a` is worse in no way, and better in one.
bool dominates(const PerformanceCost& a, const PerformanceCost& b);

/// Compares programs for one region, whose timings are all against the reference.
struct Ranking {
  cost::Objective objective = cost::Objective::speed;
  PerformanceCost reference;  ///< Usually the target's.
  double least_speedup = 1;   ///< The least estimated speed-up that counts as a gain.

  /// Over the reference: measured if there is a timing, and then exactly 1 within the noise.
  [[nodiscard]] double speedup(const PerformanceCost& cost) const;

  /// For size, the shorter is better. Otherwise a measured gain comes before an estimated one, then
  /// the greater speed-up, then the shorter.
  [[nodiscard]] bool is_better(const PerformanceCost& a, const PerformanceCost& b) const;

  /// Whether it is worth returning in place of the reference. For speed, a measured tie is not.
  [[nodiscard]] bool is_gain(const PerformanceCost& cost) const;

  /// What it saves of a function, of whose time the region takes `share`: instructions for size,
  /// and otherwise a fraction of that time. The savings of disjoint regions add up.
  [[nodiscard]] double saving(const PerformanceCost& cost, double share) const;

  /// The best comes first, and equals keep their order. Of those that the clock cannot tell from
  /// the fastest, the best needs the least of the processor, and then is the shortest.
  void sort(std::vector<Candidate>& candidates) const;
};

}  // namespace supo::search
