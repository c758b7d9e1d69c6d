// Induction over a product program, after Churchill, Padon, Sharma and Aiken, "Semantic Program
// Alignment for Equivalence Checking". For each node of the relation:
//
//   1. its cases cover every state that it describes;
//   2. in each case, the sides take an edge or they both end;
//   3. along an edge, the next node holds, and the rewrite obeys every rule;
//   4. where both end, they agree.
//
// Then the sides go from node to node together, from the entry until both end. Neither can go on
// for ever alone: an edge on which one stays leads to a later node, or lowers a rank.
#include "proof/induction/check.hpp"

#include <algorithm>

#include "proof/rules/assumptions.hpp"
#include "proof/rules/hardening.hpp"
#include "proof/rules/new_leaks.hpp"
#include "proof/rules/preconditions.hpp"

namespace supo::proof {
namespace {

/// Enough for a loop to show what it counts up to.
constexpr unsigned kRoundsForLengths = 4;
constexpr size_t kTermsForHardening = 150'000;
constexpr double kArrayShare = 0.02;

std::vector<Term> operator+(std::vector<Term> all, std::span<const Term> more) {
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

class RelationChecker {
 public:
  RelationChecker(Comparison& comparison, const Relation& relation, double share)
      : comparison_(comparison),
        inputs_(comparison.inputs()),
        solver_(comparison.solver()),
        relation_(relation),
        share_(share) {}

  std::variant<Theorem, FailedStep> check() {
    require_well_formed(!relation_.nodes.empty(), "there is no entry");
    if (inputs_.contract().keeps_hardening) {
      const Runs runs =
          comparison_.unroll({.bound = 1,
                              .max_terms = inputs_.terms().size() + kTermsForHardening,
                              .doubts_constants = true,
                              .memory = {.abstracts_stores = true}});
      longest_stack_step_ = std::max(kGuardPageBytes, runs.target.stack.longest_step());
      if (auto lost = check_hardening(runs)) return FailedStep{.finding = *lost};
    }
    for (const CountedLoop& loop : relation_.counted_loops)
      lemmas_.emplace_back(comparison_, relation_, loop);
    for (size_t node = 0; node < relation_.nodes.size(); ++node) {
      if (std::optional<FailedStep> failed = check_node(node)) return *failed;
    }
    if (!may_end_) return FailedStep{.finding = cannot_decide("neither side ever ends")};
    return Theorem{std::move(assumptions_)};
  }

 private:
  /// For a run through all the code, and for each segment, which shows the later rounds.
  std::optional<Undecided> check_hardening(const Runs& runs) {
    if (!inputs_.contract().keeps_hardening) return std::nullopt;
    if (std::optional<Undecided> lost = comparison_.check_hardening(runs)) return lost;
    // No node says which slots hold a canary, what is left in the others, or which were probed.
    if (!runs.target.canary_copies.empty() || has_wipe(inputs_, runs.target))
      fail<Unsupported>("induction does not follow the target's stack protector or its wipes");
    if (runs.rewrite.stack.longest_step() > longest_stack_step_)
      fail<Unsupported>("the rewrite may go down the stack without a probe");
    return std::nullopt;
  }

  std::optional<FailedStep> check_node(size_t node) {
    const std::vector<Case>& cases = relation_.nodes[node].cases;
    std::vector<Term> uncovered;
    const PublicBits known = comparison_.follows_timing() ? public_at(node) : PublicBits();
    for (size_t which = 0; which < cases.size(); ++which) {
      FailedStep step{node, which};
      uncovered.push_back(~check_case(step, known));
      if (!std::holds_alternative<Agreement>(step.finding)) return step;
    }
    if (solver_.rules_out(known_at(comparison_, relation_, node), all_of(uncovered), share_))
      return std::nullopt;
    return FailedStep{.node = node, .finding = cannot_decide("some states have no case")};
  }

  /// Gives the states that the case is for. Leaves what it has found in `step`.
  Term check_case(FailedStep& step, const PublicBits& known) {
    const Case& which = relation_.nodes[step.node].cases[step.which.value_or(0)];
    Segment segment(comparison_, relation_, lemmas_, step.node, which);
    std::vector<std::optional<TransitionObligations>> edges;
    for (const Transition& edge : which.edges) edges.push_back(segment.follow(edge));
    segment.close();
    const std::vector<Term> conditions = segment.conditions();
    const Runs& runs = segment.runs();
    const std::vector<Term> premises = runs.premises + conditions;
    const Footprint accessible = within_arrays(runs, premises);
    const auto fails = [&](Finding finding) {
      step.finding = std::move(finding);
      return !std::holds_alternative<Agreement>(step.finding);
    };

    if (const std::optional<Undecided> lost = check_hardening(runs); lost && fails(*lost))
      return always();

    const Term both_end = ~runs.target.outruns & ~runs.rewrite.outruns;
    Term is_stuck = ~both_end;
    for (size_t i = 0; i < edges.size(); ++i) {
      std::optional<TransitionObligations>& edge = edges[i];
      if (!edge) continue;
      step.edge = i;
      is_stuck = is_stuck & ~edge->is_taken;
      edge->extra.accessible = accessible;
      if (fails(comparison_.compare_behaviour(edge->runs, premises + std::array{edge->is_taken},
                                              edge->extra, share_))) {
        return always();
      }
    }
    step.edge.reset();
    if (!solver_.rules_out(premises, is_stuck, share_)) {
      fails(cannot_decide("the sides may not get to the same point"));
    } else if (!both_end->is(0) &&
               fails(comparison_.compare_behaviour(
                   runs, premises + std::array{both_end},
                   {.accessible = accessible, .real_values = segment.real_values()}, share_))) {
      return always();
    } else if (std::optional<Undecided> leak = check_timing(which, runs, conditions, known)) {
      fails(*leak);
    }
    may_end_ = may_end_ || !solver_.rules_out(premises, both_end, share_);
    note_assumptions(segment);
    return all_of(conditions);
  }

  /// The rewrite's accesses that lie in an array declared `[static n]`. It is cheaper to show that
  /// of a whole access than of each byte.
  Footprint within_arrays(const Runs& runs, std::span<const Term> premises) {
    Footprint inside;
    for (const Extent& extent : runs.rewrite.footprint.extents()) {
      if (runs.target.footprint.plainly_covers(extent)) continue;
      const Term first = extent.start.address();
      for (const VariableArray& array : variable_arrays(inputs_)) {
        // The array is far smaller than the address space, so all between its ends lies in it.
        if ((array.is_writable || !extent.is_write) &&
            inputs_.origin(first) == inputs_.origin(array.start) &&
            solver_.rules_out(
                premises,
                extent.guard & ~(array.holds(first) & array.holds(first + (extent.size - 1))),
                kArrayShare)) {
          inside.add(extent);
        }
      }
    }
    return inside;
  }

  /// The pointers and lengths at a node, and the ghost variables that only count edges.
  PublicBits public_at(size_t node) {
    Case few_rounds;
    const uint32_t cut = node == 0 ? 0 : relation_.nodes[node].sides[kTarget].instruction;
    few_rounds.passes[kTarget][cut] = kRoundsForLengths;
    if (lengths_.empty()) {
      const RunOptions options{.bound = kRoundsForLengths, .memory = {.abstracts_stores = true}};
      const Run whole = explore(comparison_.target(), inputs_, comparison_.for_target(options));
      lengths_ = public_unknowns(inputs_, whole.leaks);
      add_revealed_by_addresses(lengths_, whole.leaks);
      add_counters(lengths_);
    }
    PublicBits known = lengths_;
    if (node == 0) return known;
    const Segment segment(comparison_, relation_, {}, node, few_rounds);
    // The relation chooses the terms in these leaks, and could put a secret into one and take it
    // out again. So they count only for a variable that is some value of the target's, less one
    // that is known.
    const auto learn = [&](const PublicBits& revealed) {
      for (const Binding& binding : relation_.nodes[node].sides[kTarget].bindings) {
        for (const Term ghost : unknowns_in({&binding.value, 1})) {
          if (!revealed.contains(ghost) || inputs_.has(ghost) || ghost->bits > binding.value->bits)
            continue;
          const Term rest = binding.value - resize(ghost, binding.value->bits);
          const auto is_known = [&](Term it) { return is_public_in({&rest, 1}, it, known); };
          if (std::ranges::all_of(unknowns_in({&rest, 1}), is_known))
            known[ghost] |= revealed.at(ghost);
        }
      }
    };
    const PublicBits lengths = public_unknowns(inputs_, segment.runs().target.leaks);
    // Memory may have changed since the entry.
    std::erase_if(known, [&](const auto& it) {
      return it.first->kind == Kind::cell && !lengths.contains(it.first);
    });
    learn(lengths);
    PublicBits revealed = known;
    add_revealed_by_addresses(revealed, segment.runs().target.leaks);
    learn(revealed);
    return known;
  }

  void add_counters(PublicBits& known) const {
    TermSet others;
    for (const RelationNode& node : relation_.nodes) {
      for (const CutState& side : node.sides) {
        for (const Binding& binding : side.bindings) {
          if (binding.defines) others.insert(binding.defines);
        }
      }
      for (const Case& which : node.cases) {
        for (const Transition& edge : which.edges) {
          for (const auto& [ghost, value] : edge.updates) {
            if (!value->is_constant() && !(value - ghost)->is_constant()) others.insert(ghost);
          }
        }
      }
    }
    for (const Ghost& ghost : relation_.ghosts) {
      if (!others.contains(ghost.variable)) known[ghost.variable] = ghost.variable->ones();
    }
  }

  /// Two inputs are compared only within one case, so no secret may choose between cases.
  std::optional<Undecided> check_timing(const Case& which, const Runs& runs,
                                        std::span<const Term> conditions, const PublicBits& known) {
    if (!comparison_.follows_timing() || !comparison_.reveals().empty()) return std::nullopt;
    std::vector<Term> choosers;
    for (const auto& [unknown, value] : which.witness) choosers.push_back(unknown);
    for (const auto& [variable, value] : which.equations)
      choosers.insert(choosers.end(), {variable, value});
    const bool has_secrets = inputs_.contract().timing == contract::Timing::constant;
    for (const Term part : parts_of(choosers, Addresses::skip)) {
      if (part->is_unknown() && (has_secrets || !is_public_in(conditions, part, known)))
        return comparison_.object_to_leak(
            "how the rewrite's loop runs may reveal what the target's timing does not");
    }
    return comparison_.check_timing(runs, runs.premises + conditions, known, share_);
  }

  void note_assumptions(const Segment& segment) {
    std::vector<std::string> words = assumptions_of(inputs_, comparison_.sharing(),
                                                    segment.runs().target, segment.runs().rewrite);
    if (!lemmas_.empty() || !variable_arrays(inputs_).empty()) {
      words.emplace_back("no array has 2^57 bytes, or wraps around the end of the address space");
    }
    if (segment.assumes_length_fits()) {
      words.emplace_back(
          "the target's own product of a length and an element's size does not overflow");
    }
    for (std::string& each : words) {
      if (std::ranges::count(assumptions_, each) == 0) assumptions_.push_back(std::move(each));
    }
  }

  Term always() { return inputs_.terms().truth(true); }
  Term all_of(const std::vector<Term>& conditions) {
    return bitwise(Kind::bit_and, conditions + std::array{always()});
  }

  Comparison& comparison_;
  Inputs& inputs_;
  Solver& solver_;
  const Relation& relation_;
  double share_;
  std::vector<StrideLemma> lemmas_;
  PublicBits lengths_;
  std::vector<std::string> assumptions_;
  int64_t longest_stack_step_ = 0;  ///< That the rewrite may take.
  bool may_end_ = false;
};

}  // namespace

std::variant<Theorem, FailedStep> check_relation(Comparison& comparison, const Relation& relation,
                                                 double share) {
  return RelationChecker(comparison, relation, share).check();
}

}  // namespace supo::proof
