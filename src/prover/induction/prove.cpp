#include "prover/induction/prove.hpp"

#include "proof/induction/check.hpp"
#include "prover/induction/describe.hpp"
#include "prover/induction/guess.hpp"
#include "prover/induction/lengths.hpp"
#include "prover/induction/text.hpp"

namespace supo::proof {
namespace {

Result check_text(Comparison& comparison, std::vector<std::string> lines) {
  const Relation relation = read_relation(comparison, lines);
  if (relation.nodes.size() > 1)
    leave_note("an invariant was being checked for " +
               describe_loop(comparison, relation.nodes[1]));
  auto checked = check_relation(comparison, relation, 1);
  if (const auto* const failed = std::get_if<FailedStep>(&checked)) {
    const auto* const open = std::get_if<Undecided>(&failed->finding);
    return {Unknown{describe_failure(comparison, relation, *failed),
                    open != nullptr ? open->cause : Unknown::Cause::method}};
  }
  return {.verdict = Proved{},
          .assumptions = std::move(std::get<Theorem>(checked).assumptions),
          .reveals = comparison.reveals(),
          .relation = std::move(lines)};
}

Result attempt(const x86::Program& target, const x86::Program& rewrite,
               const contract::Contract& contract, const Limits& limits, double share,
               const std::function<std::vector<std::string>(Comparison&)>& find_relation) try {
  Comparison comparison(target, rewrite, contract,
                        {share * limits.effort, limits.emit_smt, limits.finds_leaks});
  Result result = check_text(comparison, find_relation(comparison));
  if (result.relation.empty()) return result;
  // The order of a sum's terms depends on what was built before, and `check` compares the words.
  Comparison fresh(target, rewrite, contract, {share * limits.effort});
  find_layout(fresh);
  result.invariants = describe_relation(fresh, read_relation(fresh, result.relation));
  return result;
} catch (const Unsupported& error) {
  return {Unknown{error.what()}};
}

}  // namespace

Result check_stored_relation(const x86::Program& target, const x86::Program& rewrite,
                             const contract::Contract& contract, const Limits& limits) {
  return attempt(target, rewrite, contract, limits, 1, [&](Comparison& comparison) {
    find_layout(comparison);
    return limits.relation;
  });
}

// A guess is checked as a record would store it, so that `check` proves the same thing.
Result prove_by_induction(const x86::Program& target, const x86::Program& rewrite,
                          const contract::Contract& contract, const Limits& limits) {
  const auto guess = [&](Pace pace, double share) {
    return attempt(target, rewrite, contract, limits, share, [&](Comparison& comparison) {
      return write_relation(comparison,
                            guess_relation(comparison, pace, share * limits.effort, limits.hints));
    });
  };
  Result first = guess(Pace::concolic, 0.6);
  if (std::holds_alternative<Proved>(first.verdict)) return first;
  Result second = guess(Pace::lockstep, 0.15);
  leave_note(reason(first.verdict));
  return std::holds_alternative<Proved>(second.verdict) ? second : first;
}

}  // namespace supo::proof
