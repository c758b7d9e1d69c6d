#pragma once

#include <unordered_set>

#include "search/calibration.hpp"

namespace supo::search {

/// Decides, by their scores, which rewrites are worth a proof and in what order, and keeps a short
/// list of those that are proved.
class ProofQueue {
 public:
  /// Its `score` is the time to expect, or the time that was measured.
  struct Entry : ScoredRewrite {
    float estimate = 0;      ///< The chain's own score.
    uint64_t mnemonics = 0;  ///< Their hash.
    unsigned attempts = 0;
    bool is_seed = false;
    bool has_lines = true;  ///< Otherwise no chain can hold it, and the candidate has the program.
    Candidate candidate;    ///< Complete once it is proved.
  };

  ProofQueue(const Options& options, float target_score)
      : options_(options), target_score_(target_score) {}

  /// False if it is not worth a proof.
  bool push(Entry entry);
  std::optional<Entry> pop();
  /// After a proof that decided nothing.
  void put_back(Entry entry);
  /// After a proof that holds.
  void keep(Entry entry);
  /// After the calibration has changed.
  void rescore(const Calibration& calibration);
  /// From now on, only what would be the best is worth a proof.
  void close() { is_closed_ = true; }

  [[nodiscard]] bool empty() const { return waiting_.empty(); }
  [[nodiscard]] std::span<const Entry> proved() const { return proved_; }
  [[nodiscard]] float target_score() const { return target_score_; }
  [[nodiscard]] float best_score() const {
    return proved_.empty() ? target_score_ : std::min(proved_.front().score, target_score_);
  }
  /// The cheapest that is proved, or has not been tried yet.
  [[nodiscard]] std::optional<ScoredRewrite> most_promising() const;

 private:
  [[nodiscard]] bool is_wanted(const Entry& entry) const;

  const Options& options_;
  float target_score_;
  std::vector<Entry> waiting_;  ///< Both lists have the cheapest first.
  std::vector<Entry> proved_;
  std::unordered_set<uint64_t> seen_;
  bool is_closed_ = false;
  bool retries_next_ = false;
};

}  // namespace supo::search
