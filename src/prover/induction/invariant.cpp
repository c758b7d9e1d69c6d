// An invariant, by optimistic iteration. At first each value is believed to keep its initial value.
// Each edge back to the node may weaken that:
//
//   entry            rax = 0        edx = 0                ymm0 = 0
//   first repeat     rax = 8 * i    edx = a + ... + h      ymm0 = a, ..., h
//   second repeat    no change, so the guess is done
//
// The facts are pruned by Houdini: whatever an edge can break is dropped.
#include "prover/induction/invariant.hpp"

#include <algorithm>

#include "proof/terms/operations.hpp"
#include "prover/induction/facts.hpp"
#include "prover/induction/folds.hpp"
#include "prover/induction/hints.hpp"

namespace supo::proof {
namespace {

/// A larger initial value is no invariant worth writing down: it gets a variable.
constexpr size_t kMostInitialCells = 16;
constexpr size_t kMostPrologueCells = 64;
constexpr double kFactShare = 0.1;

bool is_same(const Binding& a, const Binding& b) {
  return a.storage == b.storage && a.value == b.value && a.is_real == b.is_real;
}

bool is_same(const Touched& a, const Touched& b) {
  return a.address == b.address && a.size == b.size && a.is_write == b.is_write;
}

/// Whether it comes from memory, both on entry and in each round.
bool holds_data(const Tracked& value) {
  return value.carried != nullptr && has_cell(value.carried->next) && has_cell(value.held[0]);
}

/// The cells in the terms, as runs of neighbours.
std::vector<std::vector<Term>> runs_of_cells(std::span<const Term> terms, size_t longest) {
  std::map<std::pair<uint64_t, Location>, Term> by_address;
  for (const Term part : parts_of(terms, Addresses::skip)) {
    if (part->kind == Kind::cell) by_address[{part->value, Location::of(part->args[0])}] = part;
  }
  std::vector<std::vector<Term>> runs;
  std::pair<uint64_t, Location> next;
  for (const auto& [place, byte] : by_address) {
    if (runs.empty() || place != next || runs.back().size() == longest) runs.emplace_back();
    runs.back().push_back(byte);
    next = {place.first, place.second + 1};
  }
  return runs;
}

}  // namespace

Invariant::Invariant(Comparison& comparison, Relation& relation, BySide<Round> rounds,
                     std::vector<Observation> entries, std::vector<Term> entry_facts,
                     std::span<const std::string> hints)
    : comparison_(comparison),
      relation_(relation),
      hints_(hints),
      node_(relation.nodes.size()),
      evidence_{comparison.inputs(), std::move(rounds)} {
  for (const Ghost& ghost : relation.ghosts) scope_.insert(ghost.variable);
  evidence_.observations.assign(entries.begin(), entries.end());
  evidence_.entries = entries.size();
  evidence_.counter = new_ghost(comparison.inputs().terms().variable(64));
  entry_updates_.emplace_back(evidence_.counter, like(evidence_.counter, 0));
  Observation& entry = evidence_.observations.front();
  RelationNode& node = relation.nodes.emplace_back();
  for (const size_t side : kSides) {
    node.sides[side] = {
        entry.arrival(side).instruction, {}, return_addresses(entry.arrival(side).state)};
  }
  needed_bytes_ = relation.nodes[entry.trial().node].touched;

  const Round& round = evidence_.rounds[kTarget];
  TermMap<Term> at_entry;
  for (const CarriedValue& value : round.values)
    at_entry[value.now] = entry.held(kTarget, value.storage, value.now->bits);
  for (const Extent& access : round.accesses) {
    const Term address = substitute_everywhere(access.start.address(), at_entry);
    if (round.is_invariant(access.start.base) && !has_cell(access.start.base) &&
        is_in_scope(address))
      invariant_bytes_.push_back({without_old_memory(address), access.size, access.is_write});
  }
  for (const size_t side : kSides) {
    for (const CarriedValue& value : evidence_.rounds[side].values)
      track(side, value.storage, value.now->bits, &value);
  }
  track_invariant_memory();
  for (const Term fact : entry_facts) {
    const auto is_old = [&](Term it) {
      return it->kind != Kind::cell || old_cells_.contains(it) || without_old_memory(it) == it;
    };
    const std::vector<Term> unknowns = unknowns_in({&fact, 1});
    if (is_in_scope(fact) && unknowns.size() <= kMostInitialCells &&
        std::ranges::all_of(unknowns, is_old))
      entry_facts_.push_back(without_old_memory(fact));
  }

  unsigned float_bits = 0;
  for (const Tracked& value : evidence_.tracked) {
    if (value.side == kTarget && is_float_value(value)) float_bits = value.bits;
  }
  float_bits_ = float_bits;
  for (Observation& observation : evidence_.observations) {
    observation.expect_floats(float_bits);
    for (const auto& [ghost, value] : entry_updates_) observation.at_end().declare(ghost, value);
    for (Tracked& value : evidence_.tracked)
      value.held.push_back(observation.held(value.side, value.binding.storage, value.bits));
  }
  const auto is_known = [&](const Tracked& value) {
    return value.binding.value && entry.at_end()(value.binding.value) == value.held[0];
  };
  // An accumulator that gets a variable can be related only to others that do.
  const bool relates_all = std::ranges::any_of(evidence_.tracked, [&](const Tracked& value) {
    return holds_data(value) && !is_known(value);
  });
  for (Tracked& value : evidence_.tracked) {
    if (!is_known(value) || (relates_all && holds_data(value))) value.form = Tracked::Form::other;
  }
  ghosts_ = relation.ghosts.size();
  relate_values(evidence_);
  update_node();
}

Term Invariant::new_ghost(Term variable) {
  relation_.ghosts.push_back({variable, {}});
  return variable;
}

bool Invariant::is_in_scope(Term term) const {
  return std::ranges::all_of(unknowns_in({&term, 1}), [&](Term unknown) {
    return unknown->kind == Kind::cell || scope_.contains(unknown) ||
           evidence_.inputs.is_entry_value(unknown);
  });
}

// A cell in a node means memory as it is there. So what was loaded before the loop becomes a ghost
// variable, unless the target loads it again in each round.
Term Invariant::without_old_memory(Term term) {
  for (const std::vector<Term>& run : runs_of_cells({&term, 1}, sizeof(uint64_t))) {
    if (std::ranges::all_of(run, [&](Term byte) { return old_cells_.contains(byte); })) continue;
    const Term address = run[0]->args[0];
    const bool is_reloaded = std::ranges::any_of(invariant_bytes_, [&](const Touched& bytes) {
      const Term offset = address - bytes.address;
      return Space{run[0]->value} == Space::memory && offset->is_constant() &&
             offset->value < bytes.size;
    });
    if (is_reloaded) continue;
    const Term ghost = new_ghost(address->owner->variable(8 * static_cast<unsigned>(run.size())));
    scope_.insert(ghost);
    entry_updates_.emplace_back(ghost, concat(run));
    for (unsigned i = 0; i < run.size(); ++i) old_cells_.emplace(run[i], extract(ghost, 8 * i, 8));
  }
  return substitute_everywhere(term, old_cells_);
}

void Invariant::track(size_t side, const Storage& storage, unsigned bits,
                      const CarriedValue* carried) {
  Inputs& inputs = evidence_.inputs;
  Tracked value{side, {storage}, bits};
  value.carried = carried;
  value.variable = new_ghost(inputs.terms().variable(bits));
  value.pointer = new_ghost(inputs.possible_pointer(bits));
  const Term held = carried != nullptr ? evidence_.observations.front().held(side, storage, bits)
                                       : number_at(storage.address, bits / 8);
  const std::vector<Term> parts = parts_of({&held, 1}, Addresses::skip);
  const auto cells = std::ranges::count(parts, Kind::cell, [](Term part) { return part->kind; });
  // What a prologue has computed from an array is tied to that array, as it will be in each round.
  const bool is_from_array = carried != nullptr && has_cell(carried->next) && cells > 0 &&
                             static_cast<size_t>(cells) <= kMostPrologueCells &&
                             is_in_scope(held) &&
                             evidence_.observations.front().at_end()(held) == held;
  if (is_from_array) {
    value.binding.value = held;
  } else if (is_in_scope(held) && static_cast<size_t>(cells) <= kMostInitialCells) {
    value.binding.value = value.initial = without_old_memory(held);
  }
  evidence_.tracked.push_back(std::move(value));
}

// The rewrite may keep in a register what the target stores in every round.
void Invariant::track_invariant_memory() {
  for (const Touched& bytes : invariant_bytes_) {
    for (uint64_t offset = 0; bytes.is_write && offset < bytes.size; offset += sizeof(uint64_t)) {
      const auto size = static_cast<unsigned>(std::min(bytes.size - offset, sizeof(uint64_t)));
      track(kRewrite, {.kind = Storage::Kind::memory, .address = bytes.address + offset}, 8 * size,
            nullptr);
    }
  }
}

Substitution Invariant::repeat_updates(std::span<const Term> inner_counters) const {
  Term next = evidence_.counter + 1;
  for (const Term counter : inner_counters) next = next + counter;
  return {{evidence_.counter, next}};
}

// Samples may miss that a value changes on rare data, so only the term itself can show that one
// which was computed from data has not.
bool Invariant::still_holds(Tracked& value) {
  Observation& repeat = evidence_.observations.back();
  const Term held = value.held.back();
  const Term said = repeat.at_end()(value.binding.value);
  if (!shows_roots(evidence_.inputs, value.binding.value, held, value.side)) return false;
  if (said == held) return true;
  if (value.binding.is_real || repeat.is_rounded(held)) return false;
  const bool is_plain = value.form != Tracked::Form::other && !has_cell(value.binding.value);
  return !(is_plain && has_cell(held)) && repeat.values(said) == repeat.values(held) &&
         !repeat.counts_differ(said, held);
}

void Invariant::weaken(Tracked& value, bool is_first_round, std::span<const Term> inner_counters) {
  TermMap<Term> zeros;
  for (const Term counter : inner_counters) zeros[counter] = like(counter, 0);
  const Term step =
      is_first_round && value.initial
          ? substitute(value.held.back() - evidence_.observations.back().at_end()(value.initial),
                       zeros)
          : Term();
  const bool is_affine =
      step && value.form == Tracked::Form::constant && !has_cell(step) &&
      !has_cell(value.initial) && is_in_scope(step) && value.bits > 1 &&
      (value.carried == nullptr || (!is_float_value(value) && !value.carried->next->is_constant()));
  value.form = is_affine ? Tracked::Form::affine : Tracked::Form::other;
  if (is_affine) value.binding.value = value.initial + step * resize(evidence_.counter, value.bits);
}

// What gains a + b * i in round i has gained a * i + b * i * (i - 1) / 2 before it. No sample shows
// that, since each starts from what the invariant allows.
void Invariant::sum_counters(Tracked& value) {
  const Round& round = evidence_.rounds[value.side];
  if (value.carried == nullptr || !value.initial || value.bits < 8 || !round.accesses.empty())
    return;
  const Term gain = value.carried->next - value.carried->now;
  const Term step = round.is_affine(gain) && !round.is_invariant(gain)
                        ? evidence_.at_node(value.side, gain)
                        : Term();
  if (!step) return;
  const Term i = evidence_.counter;
  const auto at = [&](uint64_t number) { return substitute(step, {{i, like(i, number)}}); };
  const Term pairs = value.bits < 64
                         ? extract(i * i - i, 1, value.bits)
                         : resize(extract(i, 1, 63), 64) * ((i - like(i, 1)) | like(i, 1));
  value.form = Tracked::Form::affine;
  value.binding.value = value.initial + at(0) * resize(i, value.bits) + (at(1) - at(0)) * pairs;
}

bool Invariant::observe(Observation observed, unsigned target_rounds,
                        std::span<const Term> inner_counters) {
  const bool is_first_round = evidence_.observations.size() == evidence_.entries;
  Observation& repeat = evidence_.observations.emplace_back(std::move(observed));
  const Term counter = evidence_.counter;
  repeat.expect_floats(float_bits_);
  if (is_first_round) evidence_.target_rounds = target_rounds;
  const Term next = repeat_updates(inner_counters)[0].second;
  repeat.at_end().declare(counter, repeat.at_end()(is_first_round ? next - counter : next));
  bool must_relate = is_first_round;
  for (Tracked& value : evidence_.tracked) {
    value.held.push_back(repeat.held(value.side, value.binding.storage, value.bits));
    const Binding& binding = value.binding;
    if (binding.defines)
      repeat.at_end().declare(binding.defines,
                              value.held.back() - (binding.value - binding.defines));
  }
  for (Tracked& value : evidence_.tracked) {
    if (still_holds(value)) continue;
    must_relate = true;
    if (value.form != Tracked::Form::other) weaken(value, is_first_round, inner_counters);
  }
  for (Tracked& value : evidence_.tracked) {
    if (is_first_round && hints_.empty()) sum_counters(value);
  }
  if (must_relate) relate_values(evidence_);
  if (!is_first_round && repeat.trial().node == node_) note_bytes_needed(repeat);
  const bool has_changed = update_node();
  if (!has_changed) {
    evidence_.observations.pop_back();
    for (Tracked& value : evidence_.tracked) value.held.pop_back();
  }
  return has_changed;
}

// The rewrite may load again what the target has kept in a register since an earlier round.
void Invariant::note_bytes_needed(Observation& repeat) {
  const Runs& runs = repeat.trial().segment.runs();
  if (!repeat.trial().which.equations.empty()) return;
  for (const Extent& extent : runs.rewrite.footprint.extents()) {
    if (runs.target.footprint.plainly_covers(extent) || has_cell(extent.start.base)) continue;
    const size_t before = needed_bytes_.size();
    for (uint64_t i = 0; i < extent.size; ++i) {
      if (runs.target.footprint.plainly_covers(extent.part(i, 1))) continue;
      const Term address = (extent.start + i).address();
      if (needed_bytes_.size() > before &&
          needed_bytes_.back().address + needed_bytes_.back().size == address) {
        ++needed_bytes_.back().size;
      } else {
        needed_bytes_.push_back({address, 1, extent.is_write});
      }
    }
  }
}

std::vector<Term> Invariant::inductive_facts(std::vector<Term> candidates) {
  const auto prune = [&](Observation& observation, std::vector<Term> open) {
    const std::vector<Term> premises = observation.premises();
    const std::vector<Term> known = conjuncts(bitwise(Kind::bit_and, premises));
    for (const Term fact : open) {
      if (refuted_.contains(fact)) continue;
      const Term said = observation.at_end()(fact);
      if (!std::ranges::includes(known, conjuncts(said)) &&
          !comparison_.solver().rules_out(premises, ~said, kFactShare)) {
        refuted_.insert(fact);
      }
    }
  };
  std::vector<Term> unseen = candidates;
  std::erase_if(unseen, [&](Term fact) { return !true_at_entry_.insert(fact).second; });
  for (size_t i = 0; i < evidence_.entries; ++i) prune(evidence_.observations[i], unseen);
  // A fact that is new has not been assumed in the last round, which therefore need not keep it.
  const std::vector<Term>& assumed = relation_.nodes[node_].facts;
  std::erase_if(candidates, [&](Term fact) { return refuted_.contains(fact); });
  if (evidence_.observations.size() > evidence_.entries && candidates == assumed) {
    prune(evidence_.observations.back(), candidates);
    std::erase_if(candidates, [&](Term fact) { return refuted_.contains(fact); });
  }
  return candidates;
}

bool Invariant::update_node() {
  RelationNode& node = relation_.nodes[node_];
  bool has_changed = false;
  std::vector<Term> said;
  for (const size_t side : kSides) {
    std::vector<Binding> bindings;
    for (const Tracked& value : evidence_.tracked) {
      const Storage& storage = value.binding.storage;
      if (value.side != side ||
          (storage.kind == Storage::Kind::memory && value.form == Tracked::Form::constant))
        continue;
      bindings.push_back(value.binding);
      said.push_back(value.binding.value);
    }
    const auto are_same = [](const Binding& a, const Binding& b) { return is_same(a, b); };
    has_changed |= !std::ranges::equal(bindings, node.sides[side].bindings, are_same);
    node.sides[side].bindings = std::move(bindings);
  }

  std::vector<Term> candidates = entry_facts_;
  if (evidence_.observations.size() == evidence_.entries) {
    candidates.push_back(equal(evidence_.counter, like(evidence_.counter, 0)));
  } else {
    const FactGuesses guesses = guess_facts(evidence_);
    candidates.insert(candidates.end(), guesses.facts.begin(), guesses.facts.end());
    last_round_ = guesses.last_round;
    for (const std::string& hint : hints_) {
      if (const Term fact = read_hint(hint, evidence_); !fact->is_constant())
        candidates.push_back(fact);
    }
  }
  if (has_changed) node.facts.clear();
  std::vector<Term> facts = inductive_facts(std::move(candidates));
  has_changed |= facts != node.facts;
  node.facts = std::move(facts);

  std::vector<Touched> wanted = invariant_bytes_;
  wanted.insert(wanted.end(), needed_bytes_.begin(), needed_bytes_.end());
  for (const std::vector<Term>& run : runs_of_cells(said, kMaxAccessBytes))
    wanted.push_back({run[0]->args[0], run.size()});
  std::vector<Touched> touched;
  const auto are_same = [](const Touched& a, const Touched& b) { return is_same(a, b); };
  for (const Touched& bytes : wanted) {
    const auto covers = [&](Observation& observation) { return observation.has_touched(bytes); };
    if (std::ranges::none_of(touched, [&](const Touched& it) { return is_same(it, bytes); }) &&
        std::ranges::all_of(evidence_.observations, covers)) {
      touched.push_back(bytes);
    }
  }
  has_changed |= !std::ranges::equal(touched, node.touched, are_same);
  node.touched = std::move(touched);
  return has_changed;
}

}  // namespace supo::proof
