// Bounded translation validation. Both sides are executed on the same unknowns, each rule becomes
// conditions under which it is broken, and the solver must rule them all out:
//
//   target    lea eax, [rdi+rdi]        eax = 2 * edi
//   rewrite   mov eax, edi              eax = concat(0, edi[0..30])
//             shl eax, 1
//
// The one violation, that these differ, is false as soon as it is built.
#include "proof/comparison.hpp"

#include <algorithm>
#include <map>

#include "proof/real/shapes.hpp"
#include "proof/rules/constant_time.hpp"
#include "proof/rules/hardening.hpp"
#include "proof/rules/new_leaks.hpp"
#include "proof/rules/windows.hpp"
#include "proof/terms/operations.hpp"
#include "proof/terms/sums.hpp"

namespace supo::proof {
namespace {

using contract::Timing;

/// Of the effort, for a question whose answer a proof can do without.
constexpr double kLemmaShare = 0.01;
constexpr double kTimingShare = 0.05;
/// A stack is finite, so a rewrite's frame may be only this much larger than the target's.
constexpr int64_t kMaxExtraStack = 64 << 10;

template <typename Job>
std::invoke_result_t<Job> on_side(std::string_view side, Job job) {
  try {
    return job();
  } catch (const Unsupported& error) {
    fail<Unsupported>("in the {}, {}", side, error.what());
  }
}

/// The same number, but if that is zero, either zero: a sum that is rounded down has no known sign.
Term with_either_zero(Term number) {
  const Term zero =
      concat(number->owner->constant(number->bits - 1, 0), number->owner->variable(1));
  return apply(semantics::Op::float_add, number->bits, semantics::kRoundDown,
               std::array{number, zero});
}

bool is_rounded_byte(Term term) {
  return term->kind == Kind::cell && unrounded(Space{term->value}) != Space{term->value};
}

/// The numbers that unknowns and loads stand for in real arithmetic, where nothing is rounded.
TermMap<Term> real_numbers_in(std::span<const real::Claim> claims,
                              const TermMap<Term>& real_values) {
  std::vector<Term> roots;
  for (const real::Claim& claim : claims)
    roots.insert(roots.end(),
                 {claim.target_guard, claim.expected, claim.rewrite_guard, claim.actual});
  for (const auto& [unknown, value] : real_values) roots.push_back(value);
  TermMap<Term> numbers;
  for (const Term part : parts_of(roots, Addresses::skip)) {
    if (part->kind != Kind::concat || (part->bits != 32 && part->bits != 64) ||
        !std::ranges::all_of(part->args, is_rounded_byte)) {
      continue;
    }
    std::vector<Term> bytes = part->args;
    for (Term& byte : bytes) byte = cell(unrounded(Space{byte->value}), byte->args[0]);
    numbers[part] = with_either_zero(concat(bytes));
  }
  for (const auto& [unknown, value] : std::map(real_values.begin(), real_values.end()))
    numbers[unknown] = with_either_zero(substitute(value, numbers));
  return numbers;
}

/// The violations in which no floating-point arithmetic has a part, and the other obligations.
std::pair<std::vector<Term>, real::Obligations> obligations_of(Inputs& inputs, const Runs& runs,
                                                               const ExtraObligations& extra) {
  const bool is_real = inputs.contract().numerics.mode == contract::Numerics::Mode::reassociate;
  real::Claims claims =
      is_real ? real::claims_of(inputs, runs.target, runs.rewrite) : real::Claims();
  claims.covered.accessible = extra.accessible;
  std::vector<Term> exact = violations(inputs, runs.target, runs.rewrite, claims.covered);
  exact.insert(exact.end(), extra.violations.begin(), extra.violations.end());
  if (!is_real) {
    for (const real::Claim& claim : extra.claims) exact.push_back(claim.differs());
    return {std::move(exact), real::Obligations()};
  }
  real::Obligations inexact{.claims = std::move(claims.each),
                            .rounding_steers_loops = real::is_computed(runs.target.outruns) ||
                                                     real::is_computed(runs.rewrite.outruns)};
  inexact.claims.insert(inexact.claims.end(), extra.claims.begin(), extra.claims.end());
  const TermMap<Term> numbers = real_numbers_in(inexact.claims, extra.real_values);
  for (real::Claim& claim : inexact.claims) {
    for (Term* part : {&claim.target_guard, &claim.expected, &claim.rewrite_guard, &claim.actual})
      *part = substitute(*part, numbers);
  }
  std::ranges::copy_if(exact, std::back_inserter(inexact.violations), real::is_computed);
  std::erase_if(exact, real::is_computed);
  return {std::move(exact), std::move(inexact)};
}

bool holds(Term condition, const Assignment& assignment, std::span<const Hint> hints) {
  Assignment values = assignment;
  for (const Hint& hint : hints) values.try_emplace(hint.variable, hint.value);
  Simulation simulation({&condition, 1});
  simulation.run(values);
  return simulation[condition] != 0;
}

}  // namespace

std::vector<Term> Runs::both_end() const {
  std::vector<Term> all = premises;
  all.insert(all.end(), {~target.outruns, ~rewrite.outruns});
  return all;
}

Comparison::Comparison(const x86::Program& target, const x86::Program& rewrite,
                       const contract::Contract& contract, const Options& options)
    : target_(target),
      rewrite_(rewrite),
      options_(options),
      inputs_(terms_, contract),
      solver_(options.effort, {}, options.emit_smt) {
  check_window(target, rewrite, contract);
  check_pinned(target, rewrite, contract);
  inputs_.link(target);
  inputs_.link(rewrite);
  sharing_ = on_side("target", [&] { return find_sharing(target, inputs_); });
}

RunOptions Comparison::for_target(RunOptions options) const {
  options.sharing = &sharing_;
  options.notes_leaks = follows_timing();
  return options;
}

RunOptions Comparison::for_rewrite(RunOptions options, const Run& target) {
  if (!inputs_.contract().has_red_zone) options.red_zone = 0;
  options.target = &target;
  options.are_equal = [this](Term a, Term b) {
    return a == b || solver_.rules_out({}, ~equal(a, b), kLemmaShare);
  };
  return for_target(std::move(options));
}

Runs Comparison::unroll(const RunOptions& options) {
  Run target = on_side("target", [&] { return explore(target_, inputs_, for_target(options)); });
  check_window_endings(target, inputs_.contract());
  if (solver_.hints().empty()) solver_.hints() = layout_hints(inputs_, target);
  Run rewrite =
      on_side("rewrite", [&] { return explore(rewrite_, inputs_, for_rewrite(options, target)); });
  std::vector<Term> premises = premises_of(inputs_, target);
  return {std::move(target), std::move(rewrite), std::move(premises)};
}

bool Comparison::is_complete(const Runs& runs, double share) {
  const std::array outruns{runs.target.outruns, runs.rewrite.outruns};
  return std::holds_alternative<Impossible>(solver_.solve(runs.premises, outruns, share));
}

Finding Comparison::compare_unrolled(const Runs& runs, double share) {
  if (std::optional<Undecided> lost = check_hardening(runs)) return *lost;
  const std::vector<Term> premises = runs.both_end();
  const auto find_leak = [&] {
    return check_timing(runs, premises, public_unknowns(inputs_, runs.target.leaks), share);
  };
  const bool leak_matters = inputs_.contract().timing != Timing::variable;
  const std::optional<Undecided> leak = leak_matters ? find_leak() : std::nullopt;
  Finding finding = compare_behaviour(runs, premises, {}, share);
  if (!leak_matters && std::holds_alternative<Agreement>(finding)) find_leak();
  return leak && !std::holds_alternative<Disagreement>(finding) ? *leak : finding;
}

std::optional<Undecided> Comparison::check_hardening(const Runs& runs) {
  const std::optional<std::string> lost = find_lost_hardening(
      inputs_, runs.target, runs.rewrite,
      [&](Term condition) { return solver_.rules_out({}, condition, kLemmaShare); });
  return lost ? std::optional(Undecided{*lost, Undecided::Cause::rule}) : std::nullopt;
}

bool Comparison::follows_timing() const {
  return inputs_.contract().timing != Timing::variable || options_.finds_leaks;
}

std::optional<Undecided> Comparison::object_to_leak(std::string leak) {
  switch (inputs_.contract().timing) {
    case Timing::constant: return cannot_decide(leak);
    case Timing::no_new_leaks: return cannot_decide(leak + "; --variable-time would allow that");
    case Timing::variable: reveals_ = std::move(leak);
  }
  return std::nullopt;
}

std::optional<Undecided> Comparison::check_timing(const Runs& runs, std::span<const Term> premises,
                                                  const PublicBits& known, double share) {
  if (!follows_timing()) return std::nullopt;
  share *= kTimingShare;
  const auto is_impossible = [&](Term it) { return solver_.rules_out(premises, it, share); };
  const std::optional<std::string> leak =
      inputs_.contract().timing == Timing::constant
          ? find_new_leak(inputs_, runs.target.leaks, runs.rewrite.leaks, rewrite_, is_impossible)
          : find_undetermined_leak(runs.target, runs.rewrite, known, premises, solver_, share);
  return leak ? object_to_leak(*leak) : std::nullopt;
}

Finding Comparison::compare_behaviour(const Runs& runs, std::vector<Term> premises,
                                      const ExtraObligations& extra, double share) {
  const auto may_hold = [&](const SideCondition& side) {
    return !std::holds_alternative<Impossible>(solver_.solve(premises, side.conditions, share));
  };
  const int64_t extra_stack = runs.target.stack.lowest_rsp() - runs.rewrite.stack.lowest_rsp();
  if (extra_stack > kMaxExtraStack) {
    return cannot_decide(fmt::format("the rewrite needs {} more bytes of stack", extra_stack));
  }
  for (const SideCondition& misuse : stack_misuses(inputs_, runs.target)) {
    if (may_hold(misuse)) return cannot_decide("the target " + misuse.reason);
  }

  auto [goals, inexact] = obligations_of(inputs_, runs, extra);
  // Few proofs need to know that no pointer leads into the stack, and it is a large premise.
  const auto solve = [&](const auto& attempt) {
    Answer answer = attempt();
    const auto* const possible = std::get_if<Possible>(&answer);
    if (possible == nullptr) return answer;
    const Term is_private = stack_is_private(inputs_, runs.target, runs.rewrite);
    if (holds(is_private, possible->assignment, solver_.hints())) return answer;
    premises.push_back(is_private);
    return attempt();
  };
  Answer answer = solve([&, &goals = goals] { return solver_.solve(premises, goals, share); });
  if (std::holds_alternative<Impossible>(answer)) {
    goals = inexact.violations;
    answer = solve([&, &inexact = inexact] {
      return real::decide(inexact, {solver_, premises, share, options_.effort, is_refuted});
    });
  }
  if (auto* undecided = std::get_if<Undecided>(&answer)) return *undecided;
  if (auto* possible = std::get_if<Possible>(&answer)) {
    return Disagreement{std::move(possible->assignment), std::move(goals)};
  }
  for (const auto& [side, run] : {std::pair("target", &runs.target), {"rewrite", &runs.rewrite}}) {
    const SideCondition escape = stack_escapes(inputs_, *run);
    if (may_hold(escape)) return cannot_decide(fmt::format("the {} {}", side, escape.reason));
  }
  return Agreement{};
}

std::vector<Hint> layout_hints(const Inputs& inputs, const Run& target) {
  std::vector<Hint> hints;
  for (const Root& root : inputs.roots()) hints.push_back(root.hint);
  if (!inputs.contract().parameters.empty()) return hints;
  size_t pointers = 0;
  for (const Extent& extent : target.footprint.extents()) {
    const LinearForm base(extent.start.base);
    for (const auto& [term, coefficient] : base.summands()) {
      if (coefficient == 1 && term->bits == 64 && inputs.has(term) &&
          std::ranges::find(hints, term, &Hint::variable) == hints.end()) {
        hints.push_back({term, usual_pointer(pointers++), Hint::Role::pointer});
      }
    }
  }
  return hints;
}

}  // namespace supo::proof
