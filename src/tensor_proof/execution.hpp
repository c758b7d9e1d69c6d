// Induction over the middle blocks. A loop over the length runs as it is through the first block.
// From one more block, with a symbolic number, comes a guess at the state after any number of them:
// counters are linear, and accumulators are folds. The guess must hold with no block, and be kept
// by each. What is not kept becomes unknown. The loop then goes on from the state after all the
// blocks, into the tail.
#pragma once

#include "tensor_proof/folds.hpp"
#include "tensor_proof/machine.hpp"

namespace supo::tensor_proof {

/// How a loop goes over the length. It is a guess.
struct Stride {
  int64_t indices = 1;  ///< That one round covers.
  int64_t start = 0;    ///< 1 for a loop such as that of a maximum, which begins with x[0].

  bool operator==(const Stride&) const = default;
};
using Strides = std::map<size_t, Stride>;  ///< By the loop's head.

/// Thrown when a loop turns out to be one over the length.
struct NewLoop : std::exception {
  NewLoop(size_t at, Stride guess) : head(at), stride(guess) {}

  size_t head;
  Stride stride;
};

class Execution {
 public:
  Execution(const Code& code, Lengths lengths, const Strides& strides, Values& values,
            Memory& memory, Machine& machine)
      : code_(code),
        lengths_(lengths),
        strides_(strides),
        values_(values),
        memory_(memory),
        machine_(machine) {}

  /// From the entry to the return. Throws Unsupported, naming the instruction, or NewLoop.
  void run();

 private:
  struct Activation {
    int64_t rounds = 0;
    std::map<size_t, Linear> distances;  ///< At each branch on the length, when it last ran.
    State at_entry;                      ///< Only of a loop over the length.
  };

  /// A value that the loop changes.
  struct Carried {
    size_t storage = 0;
    int64_t offset = 0;
    Value first;               ///< After the first block; unknown if nothing is claimed of it.
    int64_t step = 0;          ///< For each block, if it steers.
    std::optional<Fold> fold;  ///< If it is data.
    Sort sort = Sort::real;
  };

  std::optional<size_t> advance(size_t index);
  void note_branch(size_t index);
  void arrive(const cfg::Loop& loop, size_t from);

  void summarise(const cfg::Loop& loop, const State& at_entry, Stride stride);
  void run_block(const cfg::Loop& loop, int64_t rounds);
  void enter(const State& first, const std::vector<Carried>& carried, Folds* folds, Blocks blocks);
  template <typename Visit>
  void for_each_change(const State& before, const Visit& visit);
  std::vector<Carried> guess_counters(const State& at_entry, const State& first, Stride stride);
  void note_running_maximum(const Value& first, const Value& next, Folds& folds);
  void guess_folds(const State& first, std::vector<Carried>& carried, Folds& folds);
  std::optional<Fold> guess_fold(const Value& first, const Value& next, Sort sort, Folds& folds);
  bool weaken(const State& first, std::vector<Carried>& carried, Folds& folds);
  Value counter_at(const Carried& counter, Blocks blocks);
  bool is_kept(const Carried& value, Folds& folds);

  const Code& code_;
  Lengths lengths_;
  const Strides& strides_;
  Values& values_;
  Memory& memory_;
  Machine& machine_;
  std::map<size_t, Activation> activations_;  ///< By the loop's head.
  uint64_t steps_ = 0;
};

}  // namespace supo::tensor_proof
