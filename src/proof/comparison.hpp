// The trusted judgement: whether a run of the rewrite obeys every rule against a run of the target.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "proof/real/reassociation.hpp"
#include "proof/rules/new_leaks.hpp"
#include "proof/solver/solver.hpp"
#include "proof/symbolic/run.hpp"

namespace supo::proof {

/// A run of each side from related states.
struct Runs {
  Run target;
  Run rewrite;
  std::vector<Term> premises;  ///< Of all inputs that count.

  /// The premises, and that both sides come to an exit.
  [[nodiscard]] std::vector<Term> both_end() const;
};

/// What must hold besides the rules, where runs end at a cut point.
struct ExtraObligations {
  std::vector<Term> violations;
  std::vector<real::Claim> claims;
  Footprint accessible;  ///< What the rewrite may access, though the target's run does not.
  /// For unknowns that stand for a differently rounded number, that number.
  TermMap<Term> real_values;
};

struct Agreement {};
/// An input on which one of the conditions holds, and so a rule is broken.
struct Disagreement {
  Assignment assignment;
  std::vector<Term> violations;
};
using Finding = std::variant<Agreement, Disagreement, Undecided>;

/// Two programs on the same unknown inputs. They and the contract must outlive it. Any function may
/// throw Unsupported. A `share` is the part of the remaining effort that may be spent.
class Comparison {
 public:
  struct Options {
    double effort = 0;
    std::filesystem::path emit_smt;
    bool finds_leaks = false;  ///< Set reveals(), where the contract allows a leak.
  };

  Comparison(const x86::Program& target, const x86::Program& rewrite,
             const contract::Contract& contract, const Options& options);

  [[nodiscard]] const x86::Program& target() const { return target_; }
  [[nodiscard]] const x86::Program& rewrite() const { return rewrite_; }
  [[nodiscard]] Inputs& inputs() { return inputs_; }
  [[nodiscard]] Solver& solver() { return solver_; }
  [[nodiscard]] const Sharing& sharing() const { return sharing_; }
  /// What the rewrite's timing shows and the target's does not, if the contract allows that.
  [[nodiscard]] const std::string& reveals() const { return reveals_; }

  /// `options`, completed for a run of the target, or for one of the rewrite that follows it.
  [[nodiscard]] RunOptions for_target(RunOptions options) const;
  [[nodiscard]] RunOptions for_rewrite(RunOptions options, const Run& target);

  /// Runs both sides from their entries.
  Runs unroll(const RunOptions& options);
  /// Whether no input outruns the bound.
  bool is_complete(const Runs& runs, double share);
  /// Applies every rule to runs from the entries, on the inputs on which both end.
  Finding compare_unrolled(const Runs& runs, double share);

  /// The parts of that. Each says what is wrong, if anything is.
  std::optional<Undecided> check_hardening(const Runs& runs);
  /// `known` are the unknowns that are no secret.
  std::optional<Undecided> check_timing(const Runs& runs, std::span<const Term> premises,
                                        const PublicBits& known, double share);
  Finding compare_behaviour(const Runs& runs, std::vector<Term> premises,
                            const ExtraObligations& extra, double share);

  /// Whether check_timing() has anything to do.
  [[nodiscard]] bool follows_timing() const;
  /// Notes that the rewrite may leak. That is an objection, unless the contract allows it.
  std::optional<Undecided> object_to_leak(std::string leak);

  /// Untrusted code may spare the solver some work, by refuting claims about floats itself.
  std::function<bool(const real::Obligations&)> is_refuted;

 private:
  const x86::Program& target_;
  const x86::Program& rewrite_;
  Options options_;
  Terms terms_;
  Inputs inputs_;
  Solver solver_;
  Sharing sharing_;
  std::string reveals_;
};

/// Values for rsp, the symbols and the pointers, among them registers that `target` uses as such.
std::vector<Hint> layout_hints(const Inputs& inputs, const Run& target);

}  // namespace supo::proof
