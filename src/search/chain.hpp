#pragma once

#include "search/estimate.hpp"
#include "search/evaluator.hpp"
#include "search/program_queue.hpp"
#include "search/statistics.hpp"

namespace supo::search {

/// The weights of a chain's cost function. Costs are in units of the temperature: a proposal that
/// costs c more than the state is accepted with probability exp(-c).
struct ChainParameters {
  float bit_weight = 1;    ///< Of one wrong bit.
  float score_weight = 0;  ///< Of one unit of score; in synthesis, of one instruction.
  bool is_synthesis = false;
  /// The last line runs even if it writes no output, so that a misplaced result earns its credit.
  bool keeps_last = false;
  size_t slots = 0;       ///< The most lines, dead ones included.
  size_t dead_lines = 0;  ///< The most that are kept, as material for later moves.
  /// It ignores the rule for shared memory, to find out whether that stands in the way of a gain.
  bool frees_accesses = false;
};

/// A Markov chain over rewrites, with the Metropolis rule.
class Chain {
 public:
  Chain(const Problem& problem, ProgramQueue& programs, Random& random,
        const Calibration* calibration = nullptr);

  void start(const Rewrite& lines, const ChainParameters& parameters, Lineage lineage = {});
  /// Makes one proposal. True if it was accepted, and changed what runs.
  bool step();
  /// After the testcases or the parameters have changed.
  void rescore();

  [[nodiscard]] unsigned distance() const { return distance_; }
  [[nodiscard]] const Lineage& lineage() const { return lineage_; }
  [[nodiscard]] float score() const { return score_; }
  /// Roughly, the time that a proposal takes.
  [[nodiscard]] uint64_t work() const {
    return 8 + state_.lines.size() + static_cast<uint64_t>(jumps_ * 4);
  }
  /// The state without its dead lines.
  [[nodiscard]] Rewrite running_lines() const;
  /// For a state with no distance. If it fails, the chain has a new testcase and a distance.
  bool passes_held_out();

  [[nodiscard]] Evaluator& evaluator() { return evaluator_; }
  [[nodiscard]] const Statistics& statistics() const { return statistics_; }

 private:
  /// A new instruction of the draft that was rejected last. Most of the work on a proposal is done
  /// before it runs, so a few variations of that instruction come cheap.
  struct Retry {
    unsigned left = 0;
    size_t position = 0;  ///< In the draft.
    size_t index = 0;     ///< In the evaluator's listing.
    x86::Instruction instruction;
  };

  bool propose();
  bool retry();
  void plan_retries();
  bool decide();
  [[nodiscard]] bool is_well_formed();
  bool passes_metropolis();
  float score_of(std::span<const Line* const> lines, unsigned distance);
  void accept();
  void analyse_state();

  const Problem& problem_;
  ProgramQueue& programs_;
  Random& random_;
  AliasTable<uint8_t> mixture_;
  InstructionSampler sampler_;
  Evaluator evaluator_;
  Scorer scorer_;
  ChainParameters parameters_;

  State state_;
  Lineage lineage_;
  unsigned distance_ = 0;
  float score_ = 0;
  float jumps_ = 0;  ///< Backward, in a mean run of the state.
  uint8_t move_ = 0;
  float threshold_ = 0;  ///< How much more the draft may cost.
  float margin_ = 0;     ///< How many more wrong bits that comes to.
  Retry retry_;
  uint64_t counted_probes_ = 0;
  Draft draft_;
  Dataflow draft_dataflow_;
  Rewrite spare_;
  Statistics statistics_;
};

}  // namespace supo::search
