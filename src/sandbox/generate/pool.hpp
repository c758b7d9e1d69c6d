#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "sandbox/generate/draft.hpp"
#include "support/random.hpp"

namespace supo::sandbox::generate {

/// The drafts on which the target ends deliberately.
class Pool {
 public:
  struct NearMiss {
    const Draft* draft = nullptr;
    Comparison comparison;
  };

  /// Drops a draft that faults, runs on or breaks a precondition.
  void add(Draft draft);

  [[nodiscard]] size_t size() const { return entries_.size(); }
  /// A draft, more likely one with uncommon traits. The pool must not be empty.
  const Draft& pick_unusual(Random& random) const;
  /// For a comparison whose sides have never met, the draft that came nearest; else any comparison.
  std::optional<NearMiss> pick_near_miss(Random& random) const;

  /// Each in turn is the one that adds most to those before it.
  [[nodiscard]] std::vector<const Draft*> select(size_t count) const;

 private:
  struct Entry {
    Draft draft;
    std::vector<uint32_t> trait_ids;
    uint64_t inputs = 0;  ///< A hash.
  };

  /// The worth of an entry when each trait has been seen so many times.
  static float worth(const Entry& entry, const std::vector<uint32_t>& seen);

  std::deque<Entry> entries_;
  std::unordered_map<uint64_t, uint32_t> trait_ids_;
  std::vector<uint32_t> trait_counts_;
  std::map<uint32_t, NearMiss> nearest_;  ///< By instruction.
};

}  // namespace supo::sandbox::generate
