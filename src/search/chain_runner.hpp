#pragma once

#include "search/chain.hpp"
#include "search/subproblem.hpp"
#include "search/verifier.hpp"

namespace supo::search {

/// One thread's share of a search: a chain that is started again and again.
class ChainRunner {
 public:
  ChainRunner(Verifier& verifier, unsigned number);

  void run(uint64_t proposals);
  /// Submits any rewrite that has not been submitted yet.
  void flush();

  [[nodiscard]] const Evaluator& evaluator() { return chain_.evaluator(); }

  [[nodiscard]] Statistics statistics() const;

 private:
  enum Kind : uint8_t { kOptimization, kSynthesisRun, kSubproblem };

  void run_chain(uint64_t proposals);
  void run_subproblem(uint64_t proposals);
  bool start_subproblem();
  void end_subproblem();
  [[nodiscard]] uint64_t proposed() const;
  void restart();
  void end_run();
  void start_synthesis();
  void return_to(const ScoredRewrite& from);
  void start_repair(const ScoredRewrite& from);
  void start_optimization(const ScoredRewrite& from);
  ScoredRewrite choose_start();
  ScoredRewrite choose_prefix();
  ScoredRewrite with_deductions(ScoredRewrite rewrite);
  [[nodiscard]] bool may_be_blocked_by_sharing() const;
  ChainParameters adjust(ChainParameters parameters) const;
  float between(float least, float most);
  void check_state();

  const Problem& problem_;
  Verifier& verifier_;
  Random random_;
  Chain chain_;
  float scale_;  ///< The distance of a program that ignores its inputs.
  size_t counterexamples_ = 0;
  size_t next_seed_;                 ///< Each seed starts a run on one of the threads.
  std::array<uint64_t, 3> spent_{};  ///< Work, by Kind.
  std::array<uint64_t, 3> starts_{};
  SubproblemFinder finder_;
  std::unordered_set<uint64_t> nothing_deduced_;  ///< By mnemonic_hash().
  Statistics subproblem_counts_;                  ///< Of the subproblems that have ended.
  std::vector<ScoredRewrite> elite_;              ///< The bests of recent runs.

  // Of the current run.
  std::unique_ptr<Subproblem> subproblem_;
  std::unique_ptr<ChainRunner> inner_;  ///< Of the subproblem.
  bool is_synthesis_ = false;
  uint64_t patience_ = 0;  ///< It ends after this many proposals without progress.
  uint64_t idle_ = 0;
  unsigned least_distance_ = 0;
  std::optional<ScoredRewrite> best_;
  bool is_submitted_ = true;
  std::optional<ScoredRewrite> near_miss_;  ///< What is being repaired.
  uint64_t uninterrupted_ = 0;              ///< For this many proposals, no other repair may start.
};

}  // namespace supo::search
