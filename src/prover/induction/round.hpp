#pragma once

#include <functional>
#include <vector>

#include "proof/induction/relation.hpp"
#include "proof/symbolic/run.hpp"
#include "prover/induction/loop_nest.hpp"

namespace supo::proof {

/// A register, a lane of one, a flag or a stack slot that is live around a loop.
struct CarriedValue {
  Storage storage;
  Term now;   ///< A variable, unless it is an address on the stack.
  Term next;  ///< One round later.
};

/// One round of one side's loop, from an arbitrary state. Each inner loop is run once.
struct Round {
  std::vector<CarriedValue> values;
  Term repeats;  ///< Whether it comes back to the cut point.
  std::vector<Extent> accesses;

  /// Whether the term is the same in each round, memory aside.
  [[nodiscard]] bool is_invariant(Term term) const;
  /// For each value that grows by an invariant, the value `rounds` earlier.
  [[nodiscard]] TermMap<Term> earlier(uint64_t rounds) const;
  /// Whether the term has no variables but those, and entry values.
  [[nodiscard]] bool is_affine(Term term) const;
  /// The most bytes by which an address moves in each round, if that is a constant. Otherwise 0.
  [[nodiscard]] uint64_t stride() const;
  /// The width of its narrowest access, up to 64 bits.
  [[nodiscard]] unsigned element_bits() const;
  [[nodiscard]] const CarriedValue* find(Term now) const;
};

/// `arrival` is one of `run`, at a cut point. A vector that is only moved, or combined bit by bit,
/// gets lanes of `element_bits`. Throws Unsupported.
Round round_from(Inputs& inputs, const LoopNest& nest, const Run& run, const Arrival& arrival,
                 unsigned element_bits = 32);

/// The same for a side that waits at `arrival` while the other goes round.
Round idle_round(Inputs& inputs, const LoopNest& nest, const Run& run, const Arrival& arrival);

/// Whether the rewrite's round makes the same accesses and the same test as the target's.
/// `at_start` gives what a side holds for one of its values.
bool is_copy_of_target(const BySide<Round>& rounds,
                       const std::function<Term(size_t side, const CarriedValue&)>& at_start);

/// What `state`, which is one of `run`, holds in a register, a flag or a stack slot.
Term read_storage(const Storage& storage, unsigned bits, const State& state, const Run& run);

}  // namespace supo::proof
