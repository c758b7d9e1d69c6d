#pragma once

#include "checkpoint/store.hpp"
#include "search/verifier.hpp"

namespace supo::checkpoint {

enum class State : uint8_t { running, interrupted, done };

/// Links one region's search to its entry in the checkpoint.
class ResumableSearch {
 public:
  /// Hands the verifier the stored rewrites, to be proved again, and the stored counterexamples.
  /// Throws Unsupported if there are any, and the region cannot be searched, or if `cancel`
  /// turns true first.
  ResumableSearch(Store& store, search::Verifier& verifier, Warnings& warnings,
                  const std::atomic<bool>* cancel);

  /// The state of the model's bandit. It is saved with the next update.
  [[nodiscard]] std::vector<record::Checkpoint::Arm>& prompts() { return entry_.prompts; }

  /// What earlier runs have left of the budget, if it is worth a search.
  [[nodiscard]] std::optional<search::Budget> remainder(search::Budget budget) const;
  /// The time and the proposals of earlier runs.
  [[nodiscard]] search::Statistics spent() const;

  /// Brings the entry up to date, and saves the file if that is due or there is a new best. Throws
  /// Error if it cannot be written.
  void update(const search::Statistics& statistics, State state = State::running);

 private:
  void store_finalists(const std::vector<search::Candidate>& finalists);

  Store& store_;
  search::Verifier& verifier_;
  record::Checkpoint::Search& entry_;
  /// The finalists that were last stored, since assembling is slow. One that fails has no code.
  std::vector<std::pair<x86::Program, std::optional<x86::MachineCode>>> assembled_;
};

}  // namespace supo::checkpoint
