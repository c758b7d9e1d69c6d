// What goes into a Verifier, and what comes out.
#pragma once

#include "cost/timer.hpp"
#include "prover/prove.hpp"

namespace supo::search {

/// The program that a rewrite descends from.
struct Provenance {
  /// A seed is the user's rewrite, or what a pass made of the target. `earlier` is the result that
  /// was in the output folder.
  enum class Kind : uint8_t { target, synthesis, model, compiler, seed, earlier, cache };

  Kind kind = Kind::target;
  std::string name;           ///< Of the compiler with its flags, or of the seed.
  bool is_unchanged = false;  ///< It is a compiler's code, to which the search added nothing.

  [[nodiscard]] bool is_model() const { return kind == Kind::model; }
};

/// As stored files give it, such as "clang -O3" or "synthesis". Empty for the target and the model.
std::string stored_name(const Provenance& provenance);

/// Such as "clang -O3, improved by the search".
std::string describe(const Provenance& provenance);

/// A whole program from outside the chains. It is modelled, has symbols of its own, and is trusted
/// no more than a random one.
struct Proposal {
  x86::Program program;
  Provenance provenance;
  std::vector<std::string> relation;  ///< Of an earlier proof by induction, which spares a guess.
};

/// Of a program in its region's place.
struct PerformanceCost {
  unsigned instructions = 0;
  unsigned bytes = 0;
  cost::Cycles cycles;          ///< Estimated.
  bool is_behind_jump = false;  ///< The jumps count in the above, and in the timing.
  std::optional<cost::Comparison> timing;
};

struct Candidate {
  x86::Program program;
  PerformanceCost cost;
  Provenance provenance;
  double found_after = 0;             ///< In seconds of the search.
  double proof_seconds = 0;           ///< Over all attempts.
  std::vector<std::string> relation;  ///< If it was proved by induction.
};

/// Why a program was rejected.
struct Rejection {
  /// It is unusable if it needs what the processor lacks, for example. One that is refuted or
  /// undecided has failed no testcase.
  enum class Kind : uint8_t { unusable, fails_testcase, refuted, undecided };

  Kind kind = Kind::unusable;
  std::string reason;
  std::optional<proof::Counterexample> counterexample;  ///< If the prover found one.
};

/// Such as "it is wrong (eax differs)".
std::string describe(const Rejection& rejection);

/// What a proposer is told about its program.
struct Review {
  std::optional<Rejection> rejection;
  Candidate candidate;     ///< Unless it is unusable.
  bool is_best = false;    ///< It is better than all that had been proved before.
  Candidate earlier_best;  ///< Or the target.
};

/// Whether they differ at most in vzeroupper, and in their constants.
bool is_same_code(const x86::Program& a, const x86::Program& b);

}  // namespace supo::search
