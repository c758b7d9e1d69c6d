#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "contract/contract.hpp"
#include "proof/solver/solver.hpp"
#include "sandbox/testcase.hpp"
#include "support/process.hpp"

namespace supo::proof {

struct Limits {
  /// Without a timeout, only `effort` limits the solver, and the verdict is the same on any
  /// machine.
  std::optional<Seconds> timeout;
  /// In units of solver work of roughly a second each.
  double effort = 60;
  size_t memory_bytes = size_t{4} << 30;
  std::optional<unsigned> bound;   ///< On the rounds of each loop; chosen by the prover if unset.
  std::filesystem::path emit_smt;  ///< If not empty, a folder that receives each query.
  const std::atomic<bool>* cancel = nullptr;
  /// If not, a loop of any length gets only induction: no bounded proof, and no short
  /// counterexample.
  bool unrolls_long_loops = true;
  bool finds_leaks = false;  ///< Set Result::reveals, where the contract allows a leak.
  /// That of an earlier proof by induction, if there was one. It is checked before all else.
  std::vector<std::string> relation;
  bool guesses_relation = true;  ///< Where there is none, or it does not hold.
  /// What someone believes of the registers at the heads of the loops, such as "rdx' == rcx * rcx".
  /// Each is checked like any guess. induction/hints.hpp has the language.
  std::vector<std::string> hints;
};

/// An input on which the two programs differ, confirmed by running both in the emulator.
struct Counterexample {
  struct Input {
    std::string name;  ///< Such as "a (edi)" or "[p+3]".
    std::string value;
  };
  struct Difference {
    std::string name;  ///< Such as "eax", "[p]" or "ending".
    std::string target;
    std::string rewrite;
  };

  sandbox::Testcase testcase;
  std::vector<Input> inputs;  ///< Only those that matter.
  std::vector<Difference> differences;
};

struct Proved {};
struct Refuted {
  std::string reason;
  Counterexample counterexample;
};
struct Bounded {
  unsigned bound = 0;
  std::string obstacle;  ///< Why induction failed, if it was tried.
};
struct Unknown {
  using Cause = proof::Undecided::Cause;

  std::string reason;
  Cause cause = Cause::method;
};
/// No input was found on which the results are further apart than the contract tolerates.
struct Tested {};

using Verdict = std::variant<Proved, Refuted, Bounded, Unknown, Tested>;

/// "proved", "refuted", "bounded", "unknown" or "tested".
std::string_view name(const Verdict& verdict);

/// The verdict in a phrase.
std::string reason(const Verdict& verdict);

/// The weaker verdicts that the user lets through.
struct Acceptance {
  bool bounded = false;
  bool tested = false;

  [[nodiscard]] bool admits(const Verdict& verdict) const {
    return std::holds_alternative<Proved>(verdict) ||
           (bounded && std::holds_alternative<Bounded>(verdict)) ||
           (tested && std::holds_alternative<Tested>(verdict));
  }
};

/// From the values of --accept. Throws Error.
Acceptance parse_acceptance(const std::vector<std::string>& verdicts);

struct Result {
  Verdict verdict = Unknown{};
  std::vector<std::string> assumptions;  ///< In words, all that the verdict rests on.
  double seconds = 0;
  std::optional<contract::Deviation> deviation;  ///< If floating point need not be exact.
  std::string reveals;  ///< What the rewrite's timing shows, and the target's does not.
  /// It fails only because another thread or a device may use the memory.
  bool needs_private_memory = false;
  /// For a proof by induction: the relation as a record stores it, and its invariants for a reader.
  std::vector<std::string> relation;
  std::vector<std::string> invariants;
};

/// Decides whether `rewrite` may stand in for `target`. Both must be modelled. Each has its own
/// list of symbols. Safe to call from any thread; the solver runs in a child process.
Result prove(const x86::Program& target, const x86::Program& rewrite,
             const contract::Contract& contract, const Limits& limits);

/// Inputs that between them reach as many of `instructions` as the solver can, and end
/// deliberately.
std::vector<sandbox::Testcase> reach(const x86::Program& program,
                                     const contract::Contract& contract,
                                     const std::vector<uint32_t>& instructions,
                                     const Limits& limits);

}  // namespace supo::proof
