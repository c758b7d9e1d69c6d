#include "prover/induction/describe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "proof/rules/preconditions.hpp"
#include "prover/induction/formula.hpp"
#include "prover/induction/samples.hpp"

namespace supo::proof {
namespace {

constexpr size_t kLanesToShow = 2;
constexpr double kDiagnosisShare = 0.01;

std::string word_name(unsigned word, unsigned low, unsigned bits, std::string_view prime) {
  const unsigned vectors = first_word(x86::vector(0));
  if (word >= vectors) {
    return fmt::format("zmm{}{}[{}]", (word - vectors) / 8, prime,
                       ((word - vectors) % 8 * 64 + low) / bits);
  }
  const bool is_mask = word >= first_word(x86::mask(0));
  const x86::Register whole = is_mask ? x86::mask(word - first_word(x86::mask(0))) : x86::gpr(word);
  if (bits == 64 || (!is_mask && low == 0))
    return x86::name(is_mask ? whole : x86::gpr(word, bits)) + std::string(prime);
  return fmt::format("{}{}[{}:{}]", x86::name(whole), prime, low + bits - 1, low);
}

std::string describe_binding(const FormulaWriter& formula, const Binding& binding, size_t side) {
  const bool is_memory = binding.storage.kind == Storage::Kind::memory;
  return fmt::format(
      "{} = {}{}",
      is_memory ? formula(number_at(binding.storage.address, binding.value->bits / 8)) + "'"
                : storage_name(binding, side),
      formula(binding.value), binding.is_real ? ", but for rounding" : "");
}

/// The ghost variables that change while the sides stay at the node.
TermSet changing_at(const Relation& relation, size_t node) {
  TermSet changing;
  for (const CutState& cut : relation.nodes[node].sides) {
    for (const Binding& binding : cut.bindings) {
      if (binding.defines) changing.insert(binding.defines);
    }
  }
  for (const Ghost& ghost : relation.ghosts) {
    if (ghost.name == fmt::format("i{}", node)) changing.insert(ghost.variable);
  }
  return changing;
}

std::string describe_node(Comparison& comparison, const RelationNode& node) {
  return fmt::format(
      "{} and {}", describe_loop(comparison.target(), kTarget, node.sides[kTarget].instruction),
      describe_loop(comparison.rewrite(), kRewrite, node.sides[kRewrite].instruction));
}

std::string describe_subject(const FormulaWriter& formula,
                             const TransitionObligations::Subject& subject) {
  if (subject.binding != nullptr) return describe_binding(formula, *subject.binding, subject.side);
  return subject.fact ? formula(subject.fact) : std::string(subject.words);
}

/// What of the next node does not follow, or else what rule is broken on the way.
std::string find_subject(Comparison& comparison, const Relation& relation,
                         const FailedStep& failed) {
  std::vector<StrideLemma> lemmas;
  for (const CountedLoop& loop : relation.counted_loops)
    lemmas.emplace_back(comparison, relation, loop);
  const Case& which = relation.nodes[failed.node].cases.at(failed.which.value_or(0));
  Segment segment(comparison, relation, lemmas, failed.node, which);
  const std::optional<TransitionObligations> edge =
      failed.edge ? segment.follow(which.edges[*failed.edge]) : std::nullopt;
  segment.close();
  const Runs& runs = edge ? edge->runs : segment.runs();
  std::vector<Term> premises = segment.conditions();
  std::ranges::copy(edge ? runs.premises : runs.both_end(), std::back_inserter(premises));
  if (edge) premises.push_back(edge->is_taken);
  const auto may_hold = [&](Term it) {
    return !comparison.solver().rules_out(premises, it, kDiagnosisShare);
  };

  const FormulaWriter formula(comparison.inputs(), relation);
  for (size_t i = 0; edge && i < edge->extra.violations.size(); ++i) {
    if (may_hold(edge->extra.violations[i]))
      return describe_subject(formula, edge->violation_subjects[i]);
  }
  const auto is_extra = [&](const Extent& it) {
    return may_hold(runs.target.footprint.misses(it.part(0, 1)) |
                    runs.target.footprint.misses(it.part(it.size - 1, 1)));
  };
  const auto* const found = std::get_if<Disagreement>(&failed.finding);
  if (found != nullptr && variable_arrays(comparison.inputs()).empty() &&
      std::ranges::any_of(runs.rewrite.footprint.extents(), is_extra)) {
    return "the rewrite accesses only what the target does";
  }
  if (edge && !edge->claim_subjects.empty() && found == nullptr)
    return describe_subject(formula, edge->claim_subjects[0]);
  return edge ? "both sides access memory alike, and leave it the same"
              : "both sides end with the same results";
}

}  // namespace

std::string storage_name(const Binding& binding, size_t side) {
  const std::string_view prime = side == kRewrite ? "'" : "";
  const Storage& storage = binding.storage;
  switch (storage.kind) {
    case Storage::Kind::word:
      return word_name(storage.index, storage.low, binding.value->bits, prime);
    case Storage::Kind::flag:
      return fmt::format("{}{}", x86::name(static_cast<x86::Flag>(storage.index)), prime);
    case Storage::Kind::stack:
      return fmt::format("stack{}[{}]", prime,
                         static_cast<int64_t>(Location::of(storage.address).offset));
    case Storage::Kind::memory: break;
  }
  return "stale";
}

std::vector<std::string> describe_relation(Comparison& comparison, const Relation& relation) {
  const FormulaWriter formula(comparison.inputs(), relation);
  std::vector<std::string> lines;
  for (size_t index = 1; index < relation.nodes.size(); ++index) {
    const RelationNode& node = relation.nodes[index];
    const TermSet changing = changing_at(relation, index);
    const auto changes = [&](Term term) {
      return std::ranges::any_of(unknowns_in({&term, 1}), [&](Term it) {
        return it->kind == Kind::cell || changing.contains(it);
      });
    };
    lines.push_back(
        fmt::format("at {}, after i{} rounds:", describe_node(comparison, node), index));
    for (const size_t side : kSides) {
      std::map<unsigned, size_t> lanes_shown;
      for (const Binding& binding : node.sides[side].bindings) {
        if (!changes(binding.value) || binding.value == binding.defines) continue;
        const bool is_lane = binding.storage.kind == Storage::Kind::word &&
                             binding.storage.index >= first_word(x86::vector(0));
        const size_t shown = is_lane ? lanes_shown[binding.storage.index / 8]++ : 0;
        if (shown < kLanesToShow) lines.push_back("  " + describe_binding(formula, binding, side));
        if (shown == kLanesToShow) lines.back() += ", and so on";
      }
    }
    size_t shown = 0;
    for (const Term fact : node.facts) {
      if (changes(fact) && shown++ < 2 * kLanesToShow) lines.push_back("  " + formula(fact));
    }
  }
  return lines;
}

std::string describe_failure(Comparison& comparison, const Relation& relation,
                             const FailedStep& failed) {
  const auto* const undecided = std::get_if<Undecided>(&failed.finding);
  if (undecided != nullptr && undecided->cause == Undecided::Cause::rule) return undecided->reason;
  const auto loop_at = [&](size_t node) { return describe_loop(comparison, relation.nodes[node]); };
  std::string place = failed.node == 0 ? "before the loops" : "in " + loop_at(failed.node);
  if (failed.which && failed.edge) {
    const size_t to = relation.nodes[failed.node].cases[*failed.which].edges[*failed.edge].to;
    if (to != failed.node) place = "on the way to " + loop_at(to);
  }
  if (!failed.which || (undecided != nullptr && undecided->cause == Undecided::Cause::method))
    return fmt::format("{}, {}", place, undecided != nullptr ? undecided->reason : "a step fails");
  return fmt::format(
      "{}, {} that {}", place,
      undecided != nullptr ? "the solver ran out of effort to show" : "it could not be shown",
      find_subject(comparison, relation, failed));
}

std::string describe_loop(const Comparison& comparison, const RelationNode& node) {
  return node.rank
             ? describe_loop(comparison.target(), kTarget, node.sides[kTarget].instruction)
             : describe_loop(comparison.rewrite(), kRewrite, node.sides[kRewrite].instruction);
}

std::string describe_loop(const x86::Program& program, size_t side, uint32_t cut) {
  const std::string place = cut < program.offsets.size()
                                ? fmt::format("offset {:#x}", program.offsets[cut])
                                : fmt::format("instruction {}", cut + 1);
  return fmt::format("the {}'s loop at {}", side == kTarget ? "target" : "rewrite", place);
}

}  // namespace supo::proof
