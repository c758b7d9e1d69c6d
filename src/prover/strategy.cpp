// What to ask of the trusted code, and in which order. Both sides are unrolled to a bound and
// compared on the inputs that stay within it:
//
//   no rule can be broken, and no input outruns the bound    proved
//   no rule can be broken, but some input outruns it         bounded, or a higher bound
//   a rule is broken, and the emulator agrees                refuted
//   anything else                                            unknown
//
// Where that leaves a loop undecided, induction follows, and a search for a short input that
// refutes the rewrite. If both sides loop for as long as their input says, those two come first.
#include "prover/strategy.hpp"

#include <algorithm>

#include "proof/comparison.hpp"
#include "proof/rules/assumptions.hpp"
#include "proof/rules/preconditions.hpp"
#include "prover/counterexample/refute.hpp"
#include "prover/counterexample/short_inputs.hpp"
#include "prover/induction/prove.hpp"

namespace supo::proof {
namespace {

constexpr unsigned kFirstBound = 4;
constexpr unsigned kLastBound = 128;
/// A higher bound is worth comparing at only if it covers every input.
constexpr unsigned kLastPartialBound = 16;
constexpr double kEffortForClosedForm = 0.2;
constexpr double kEffortForPartialBound = 1;
constexpr double kTermsForHigherBound = 300'000;
constexpr double kTermsPerEffort = 100'000;
/// Of the effort, for a question whose answer the verdict can do without.
constexpr double kSideShare = 0.05;
/// With this many instructions that access memory, exact aliasing may be too large to follow.
constexpr ptrdiff_t kManyAccesses = 128;

template <typename Kind, typename Variant>
bool is(const Variant& variant) {
  return std::holds_alternative<Kind>(variant);
}

bool lacks_effort(const Verdict& verdict) {
  const auto* const unknown = std::get_if<Unknown>(&verdict);
  return unknown != nullptr && unknown->cause == Unknown::Cause::effort;
}

class Prover {
 public:
  Prover(const x86::Program& target, const x86::Program& rewrite,
         const contract::Contract& contract, const Limits& limits)
      : limits_(limits),
        comparison_(target, rewrite, contract,
                    {limits.effort, limits.emit_smt, limits.finds_leaks}) {}

  Result prove() {
    const x86::Program& target = comparison_.target();
    const x86::Program& rewrite = comparison_.rewrite();
    const contract::Contract& contract = comparison_.inputs().contract();
    if (!limits_.relation.empty()) {
      Result stored = check_stored_relation(target, rewrite, contract, limits_);
      if (is<Proved>(stored.verdict) || !limits_.guesses_relation) return stored;
    }
    if (limits_.bound || !limits_.guesses_relation || !x86::has_loop(target.code))
      return prove_by_unrolling();

    const auto refute = [&](Thoroughness thoroughness) {
      return refute_on_short_inputs(target, rewrite, contract, thoroughness, limits_.effort / 4);
    };
    const auto is_decided = [](const Result& it) {
      return is<Proved>(it.verdict) || is<Refuted>(it.verdict);
    };
    const bool is_variable = has_variable_length();
    const bool both_loop = x86::has_loop(rewrite.code);
    if (is_variable && !both_loop) {
      // Induction soon proves a closed form, on which unrolling would spend all the effort.
      Limits brief = limits_;
      brief.effort = std::min(kEffortForClosedForm, kSideShare * limits_.effort);
      Result closed = prove_by_induction(target, rewrite, contract, brief);
      if (is_decided(closed)) return closed;
    }
    std::optional<Result> unrolled;
    if (!is_variable || !both_loop) unrolled = prove_by_unrolling();
    if (unrolled && is_decided(*unrolled)) return *unrolled;
    if (auto refuted = limits_.unrolls_long_loops ? refute(Thoroughness::quick) : std::nullopt)
      return {*refuted};
    Result inductive = prove_by_induction(target, rewrite, contract, limits_);
    if (is_decided(inductive) || (!unrolled && !limits_.unrolls_long_loops)) return inductive;
    if (auto refuted = refute(Thoroughness::full)) return {*refuted};
    Result result = unrolled ? *unrolled : prove_by_unrolling();
    if (auto* const bounded = std::get_if<Bounded>(&result.verdict))
      bounded->obstacle = reason(inductive.verdict);
    const bool says_less =
        is_variable ? lacks_effort(result.verdict) : always_outruns_ && both_loop;
    return says_less && is<Unknown>(result.verdict) ? inductive : result;
  }

  [[nodiscard]] bool keeps_accesses() const { return !comparison_.sharing().kept.empty(); }

 private:
  /// Whether the target ends soon on some inputs, and goes on for long on others.
  bool has_variable_length() try {
    Inputs& inputs = comparison_.inputs();
    const Run run = explore(
        comparison_.target(), inputs,
        comparison_.for_target({.bound = kFirstBound, .memory = {.abstracts_stores = true}}));
    const std::vector<Term> premises = preconditions_of(inputs);
    return !comparison_.solver().rules_out(premises, run.outruns, kSideShare) &&
           !comparison_.solver().rules_out(premises, ~run.outruns, kSideShare);
  } catch (const Unsupported&) {
    return false;  // Unrolling will say why.
  }

  Result prove_by_unrolling() {
    Verdict verdict;
    try {
      verdict = limits_.bound ? prove_with_bound(*limits_.bound) : prove_unbounded();
    } catch (const Unsupported& unsupported) {
      return {Unknown{unsupported.what()}};
    }
    if (const auto* bounded = std::get_if<Bounded>(&verdict)) {
      assumptions_.push_back(fmt::format("no loop repeats more than {} times", bounded->bound));
    }
    return {.verdict = std::move(verdict),
            .assumptions = std::move(assumptions_),
            .reveals = comparison_.reveals()};
  }

  Verdict prove_with_bound(unsigned bound) {
    const RunOptions options{.bound = bound};
    const Runs runs = unroll(options);
    Verdict verdict = compare(runs, options, 1);
    return is<Bounded>(verdict) && comparison_.is_complete(runs, 1) ? Proved{} : verdict;
  }

  Verdict prove_unbounded() {
    if (is_proved_with_abstract_memory()) return Proved{};
    return prove_raising_bound();
  }

  bool is_proved_with_abstract_memory() {
    const auto accesses = std::ranges::count_if(comparison_.target().code, [](const auto& it) {
      return it.form().accesses_memory_operand();
    });
    if (accesses < kManyAccesses) return false;
    const Runs runs = unroll({.bound = kFirstBound, .memory = {.abstracts_stores = true}});
    return comparison_.is_complete(runs, kSideShare) &&
           is<Agreement>(comparison_.compare_unrolled(runs, 0.5)) &&
           is<Bounded>(unless_vacuous(runs, kFirstBound, 1));
  }

  Verdict prove_raising_bound() {
    Verdict best = Unknown{};
    bool is_too_hard = false;
    RunOptions options{.bound = kFirstBound};
    for (; options.bound <= kLastBound; options.bound *= 2) {
      const std::optional<Runs> runs = try_to_unroll(options);
      if (!runs) break;
      const bool is_complete = comparison_.is_complete(*runs, kSideShare);
      if (is_complete ||
          (!is_too_hard && (options.bound <= kLastPartialBound || !is<Bounded>(best)))) {
        Verdict verdict = compare(*runs, options, is_complete ? 1 : partial_share(best));
        if (is_complete && is<Bounded>(verdict)) return Proved{};
        if (is<Refuted>(verdict)) return verdict;
        is_too_hard = lacks_effort(verdict);
        if (is<Bounded>(verdict) || !is<Bounded>(best)) best = std::move(verdict);
      }
      if (is_complete) break;
      options.max_terms =
          comparison_.inputs().terms().size() +
          static_cast<size_t>(std::min(kTermsForHigherBound, kTermsPerEffort * limits_.effort));
    }
    return best;
  }

  /// A higher bound that still leaves inputs out gains little, and so gets little.
  [[nodiscard]] double partial_share(const Verdict& best) const {
    const double usual = 4 * kSideShare;
    return is<Bounded>(best) ? std::min(usual, kEffortForPartialBound / limits_.effort) : usual;
  }

  std::optional<Runs> try_to_unroll(const RunOptions& options) {
    try {
      return unroll(options);
    } catch (const Unsupported&) {
      if (options.bound == kFirstBound) throw;
      return std::nullopt;
    }
  }

  Runs unroll(const RunOptions& options) {
    Runs runs = comparison_.unroll(options);
    assumptions_ =
        assumptions_of(comparison_.inputs(), comparison_.sharing(), runs.target, runs.rewrite);
    return runs;
  }

  /// Bounded stands for "equivalent within the bound", whether or not that is all.
  Verdict compare(const Runs& runs, const RunOptions& options, double share) {
    const Verdict verdict = judge(comparison_, runs, options, share);
    return is<Bounded>(verdict) ? unless_vacuous(runs, options.bound, share) : verdict;
  }

  Verdict unless_vacuous(const Runs& runs, unsigned bound, double share) {
    const Term is_real = stack_is_private(comparison_.inputs(), runs.target, runs.rewrite);
    const auto exists = [&](const std::vector<Term>& conditions) {
      return comparison_.solver().solve(conditions, {&is_real, 1}, share);
    };
    const Answer both_end = exists(runs.both_end());
    if (is<Possible>(both_end)) return Bounded{bound};
    if (is<Undecided>(both_end)) return Unknown{"no input was found on which both sides end"};
    std::vector<Term> target_ends = runs.premises;
    target_ends.push_back(~runs.target.outruns);
    const bool is_rewrite = is<Possible>(exists(target_ends));
    const bool has_bound = is_rewrite || !runs.target.outruns->is(0);
    always_outruns_ = has_bound && !is_rewrite;
    return Unknown{fmt::format("the {} ends on no input{}", is_rewrite ? "rewrite" : "target",
                               has_bound ? " within the bound on loops" : " without a fault")};
  }

  const Limits& limits_;
  Comparison comparison_;
  std::vector<std::string> assumptions_;
  bool always_outruns_ = false;  ///< The target, at the last bound that was tried.
};

/// Where a proof fails under the default rule for shared memory, a second one without the rule says
/// whether that is all that is wrong. If not, its counterexample is the plainer one.
Result explain_sharing(Result failed, const x86::Program& target, const x86::Program& rewrite,
                       contract::Contract contract, Limits limits) {
  constexpr double kShare = 0.25;
  contract.accesses = contract::Accesses::free;
  contract.timing = contract::Timing::variable;
  limits.finds_leaks = false;
  limits.effort *= kShare;
  limits.emit_smt.clear();
  try {
    const Result relaxed = Prover(target, rewrite, contract, limits).prove();
    if (is<Refuted>(relaxed.verdict)) failed.verdict = relaxed.verdict;
    if (!is<Proved>(relaxed.verdict) && !is<Bounded>(relaxed.verdict)) return failed;
  } catch (const Unsupported&) {
    return failed;
  }
  failed.needs_private_memory = true;
  auto* const refuted = std::get_if<Refuted>(&failed.verdict);
  (refuted != nullptr ? refuted->reason : std::get<Unknown>(failed.verdict).reason) +=
      "; if no other thread or device uses the memory, --no-keep-accesses would allow that";
  return failed;
}

}  // namespace

Result prove_here(const x86::Program& target, const x86::Program& rewrite,
                  const contract::Contract& contract, const Limits& limits) {
  Prover prover(target, rewrite, contract, limits);
  Result result = prover.prove();
  if (!contract.keeps_accesses_by_default() || !prover.keeps_accesses() ||
      Acceptance{true, true}.admits(result.verdict))
    return result;
  return explain_sharing(std::move(result), target, rewrite, contract, limits);
}

}  // namespace supo::proof
