// One inductive step. Both sides start from the states that a node describes, and run to the cut
// points of the next. There, each binding and fact of that node becomes an obligation:
//
//   start    rax = 8 * i, i < n / 8          run     add rax, 8; cmp rax, rdx; jne
//   update   i = i + 1                       show    8 * i + 8 == 8 * (i + 1), i + 1 < n / 8
#include "proof/induction/segment.hpp"

#include <algorithm>

#include "proof/real/shapes.hpp"
#include "proof/rules/observed.hpp"
#include "proof/rules/preconditions.hpp"
#include "proof/rules/windows.hpp"

namespace supo::proof {
namespace {

bool reads_memory(Term term) {
  return std::ranges::any_of(parts_of({&term, 1}, Addresses::skip),
                             [](Term part) { return part->kind == Kind::cell; });
}

Assignment values_of(const Substitution& witness) {
  Assignment values;
  for (const auto& [unknown, constant] : witness) values[unknown] = constant->value;
  return values;
}

/// Whether a variable takes in pointers that `said` does not show, and so could cancel its own.
bool hides_roots(Inputs& inputs, Term said, Instance& at_end) {
  if (inputs.origin(said) != nullptr || inputs.sources(said).empty() ||
      inputs.may_be_any_pointer(said)) {
    return false;
  }
  return std::ranges::any_of(unknowns_in({&said, 1}, Addresses::skip), [&](Term it) {
    return !inputs.has(it) && !inputs.sources(at_end(it)).empty();
  });
}

/// Whether it takes the bits of a variable that is given a computed float. In real arithmetic those
/// may be undefined, which excuses any claim; but at the next node, a variable's bits never are.
bool takes_bits_of_result(Term said, Instance& at_end) {
  return std::ranges::any_of(parts_of({&said, 1}, Addresses::skip), [&](Term part) {
    const bool is_arithmetic = part->kind == Kind::apply && part->op >= semantics::Op::float_add &&
                               part->op <= semantics::Op::float_fma;
    return !is_arithmetic && std::ranges::any_of(part->args, [&](Term it) {
      return it->kind == Kind::variable && real::is_computed(at_end(it));
    });
  });
}

void oblige(TransitionObligations& all, Term holds, TransitionObligations::Subject subject) {
  if (holds->is(1)) return;
  all.extra.violations.push_back(~holds);
  all.violation_subjects.push_back(subject);
}

}  // namespace

bool shows_roots(Inputs& inputs, Term said, Term held, size_t side) {
  if (inputs.depends_on_rsp(held) != inputs.depends_on_rsp(said) && inputs.keeps_stack_apart())
    return false;
  if (side == kRewrite) return true;
  const auto flows_into = [&](Term term) {
    return [&inputs, term](const Root* root) {
      return std::ranges::count(inputs.sources(term), root) != 0;
    };
  };
  // With `p - q` in an index that is really 0, an address behind q would seem to come from p.
  if (!std::ranges::all_of(inputs.sources(said), [&](const Root* root) {
        return root->address->is_constant() || flows_into(held)(root);
      })) {
    return false;
  }
  if (inputs.may_be_any_pointer(said)) return true;
  // The halves of a pointer are that pointer again once they lie side by side.
  const auto origin = [&](Term it) {
    return inputs.origin(it->kind == Kind::extract ? it->args[0] : it);
  };
  const bool is_claimed =
      origin(said) != nullptr && (said->bits == 64 || origin(said)->is_restrict());
  return std::ranges::all_of(inputs.sources(held), flows_into(said)) &&
         (!is_claimed || origin(said) == origin(held));
}

std::vector<Term> known_at(Comparison& comparison, const Relation& relation, size_t node) {
  Inputs& inputs = comparison.inputs();
  std::vector<Term> known = preconditions_of(inputs);
  for (const VariableArray& array : variable_arrays(inputs)) {
    require_well_formed(!reads_memory(array.size), "the size of an array is in memory");
    known.push_back(less(array.size, like(array.size, kAddressSpaceBytes)));
    known.push_back(~less(array.start + array.size, array.start));
  }
  if (node == 0) return known;
  std::erase_if(known, reads_memory);
  for (const Term fact : relation.nodes[node].facts) {
    require_well_formed(fact->bits == 1, "a fact is not a condition");
    known.push_back(fact);
  }
  return known;
}

Segment::Segment(Comparison& comparison, const Relation& relation,
                 std::span<const StrideLemma> lemmas, size_t node, const Case& which)
    : comparison_(comparison),
      relation_(relation),
      node_(node),
      case_(which),
      path_(comparison.inputs(), values_of(which.witness), which.joins_addresses),
      target_start_(comparison.inputs().entry()),
      at_start_(comparison, relation, target_start_, touched_, &path_) {
  Inputs& inputs = comparison.inputs();
  const RelationNode entry;
  const RelationNode& from = node == 0 ? entry : relation.nodes[node];
  target_start_.memory = Memory(inputs, {.path = &path_});
  for (const auto& [variable, value] : which.equations) {
    require_well_formed(!reads_memory(value) && at_start_(value) == value &&
                            inputs.sources(variable).empty() && inputs.sources(value).empty(),
                        "an equation is about pointers or memory");
  }
  at_start_.assign(which.equations);
  for (const Touched& bytes : from.touched) {
    at_start_.with_same_roots(bytes.address);
    touched_.add(at_start_.extent(bytes.address, bytes.size, bytes.is_write));
  }

  const auto run_side = [&](size_t side, const x86::Program& program, RunOptions options) {
    const CutState& cut = from.sides[side];
    State rewrite_start;
    State& state = side == kTarget ? target_start_ : rewrite_start;
    state = node == 0 ? inputs.entry() : unknown_state(inputs, program);
    for (Term& word : state.words) word = inputs.is_entry_value(word) ? at_start_(word) : word;
    options.memory.path = &path_;
    if (side == kRewrite && node != 0) options.memory.rounded = relation.rounded;
    state.memory = Memory(inputs, options.memory);
    Run run(program, inputs, options.red_zone);
    if (side == kTarget) run.footprint = touched_;
    at_start_.establish(cut, state, run, real_values_);
    options.passes = which.passes[side];
    options.passes.try_emplace(cut.instruction);
    options.max_terms += inputs.terms().size();
    require_well_formed(options.passes.rbegin()->first < program.code.size(),
                        "a cut point lies outside the code");
    return explore(std::move(run), {cut.instruction, state}, inputs, options);
  };
  Run target = run_side(kTarget, comparison.target(), comparison.for_target({}));
  check_window_endings(target, inputs.contract());
  require_well_formed(node == 0 || !at_start_.uses_unbound(bases_of(target.footprint)),
                      "an address of the target comes from a value that has no binding");
  Run rewrite = run_side(kRewrite, comparison.rewrite(), comparison.for_rewrite({}, target));
  std::vector<Term> premises = premises_of_run(inputs, target);
  for (const Term known : known_at(comparison, relation, node))
    premises.push_back(at_start_(known));
  runs_ = {std::move(target), std::move(rewrite), std::move(premises)};
  separate_stores();

  for (const StrideLemma& lemma : lemmas) {
    const Arrival* const first = arrival(kTarget, lemma.loop().head.instruction, 0);
    if (first == nullptr) continue;
    const State& state = first->state;
    std::vector<Term> facts =
        lemma.apply(at_start_.at(state, runs_->target.footprint), state, runs_->target);
    if (facts.empty()) continue;
    assumes_length_fits_ |= !lemma.length_fits()->is(1);
    facts.push_back(lemma.length_fits());
    for (const Term fact : facts) runs_->premises.push_back(~state.guard | fact);
  }
}

const Arrival* Segment::arrival(size_t side, uint32_t instruction, unsigned skips) {
  for (const Arrival& each : run(side).arrivals) {
    if (each.instruction == instruction && skips-- == 0) return &each;
  }
  return nullptr;
}

Instance Segment::after(const Transition& edge, const BySide<const State*>& states,
                        Substitution& ghosts) {
  Inputs& inputs = comparison_.inputs();
  Instance at_end = at_start_.at(*states[kTarget], runs_->target.footprint);
  const auto assign = [&](Substitution values) {
    for (const auto& [ghost, value] : values) {
      require_well_formed(!inputs.has(ghost), "an entry value is assigned");
      require_well_formed(!inputs.keeps_stack_apart() || !inputs.depends_on_rsp(value),
                          "a variable holds an address on the stack");
      ghosts.emplace_back(ghost, value);
    }
    at_end.assign(values);
  };
  Substitution updates = edge.updates;
  for (auto& [ghost, value] : updates) value = at_start_.in_run(value);
  assign(updates);
  updates.clear();
  for (const size_t side : kSides) {
    for (const Binding& binding : relation_.nodes[edge.to].sides[side].bindings) {
      if (!binding.defines) continue;
      require_well_formed(binding.defines->bits == binding.value->bits, "a variable is too narrow");
      const Term rest = at_end(binding.value - binding.defines);
      updates.emplace_back(binding.defines, at_end.read(binding, *states[side], run(side)) - rest);
    }
  }
  assign(updates);
  return at_end;
}

void Segment::oblige_bindings(TransitionObligations& all, const RelationNode& to,
                              const BySide<const State*>& states, Instance& at_end) {
  const Term always = like(all.is_taken, 1);
  for (const size_t side : kSides) {
    const State& state = *states[side];
    for (const Binding& binding : to.sides[side].bindings) {
      const Term held = at_end.read(binding, state, run(side));
      const Term said = at_end(binding.value);
      // Which arrays are rounded goes by the origins of the rewrite's addresses too.
      const size_t rules = relation_.rounded.empty() ? side : kTarget;
      const bool is_admissible =
          shows_roots(comparison_.inputs(), binding.value, held, rules) &&
          (rules == kRewrite || !hides_roots(comparison_.inputs(), binding.value, at_end)) &&
          (side == kRewrite || node_ == 0 || !at_end.uses_unbound({&held, 1})) &&
          !(binding.is_real && takes_bits_of_result(binding.value, at_end));
      oblige(all, like(always, is_admissible ? 1 : 0), {&binding, side});
      if (!binding.is_real) {
        oblige(all, in_either_arithmetic(equal(held, said)), {&binding, side});
        continue;
      }
      require_well_formed(held->bits == 32 || held->bits == 64, "a float has another width");
      all.extra.claims.push_back(side == kTarget ? real::Claim{always, held, always, said}
                                                 : real::Claim{always, said, always, held});
      all.claim_subjects.push_back({&binding, side});
    }
    oblige(all, like(always, return_addresses(state) == to.sides[side].return_addresses ? 1 : 0),
           {.words = "the return addresses lie where they should"});
  }
  oblige(all,
         like(always, keeps_stack_for_call(to.sides[kTarget], *states[kTarget], at_end) ? 1 : 0),
         {.words = "the stack is as a function that does not return will need it"});
}

// Such a function gets what the target has put on the stack, so no node may forget any of it.
bool Segment::keeps_stack_for_call(const CutState& cut, const State& state, Instance& at_end) {
  const auto calls = [](const x86::Instruction& it) { return exit_flow(it) == x86::Flow::call; };
  if (std::ranges::none_of(comparison_.target().code, calls)) return true;
  return std::ranges::all_of(state.stack, [&](const auto& byte) {
    const Term address = byte.first.anchor + static_cast<uint64_t>(byte.first.offset);
    return std::ranges::any_of(cut.bindings, [&](const Binding& binding) {
      if (binding.storage.kind != Storage::Kind::stack) return false;
      const Term offset = address - at_end(binding.storage.address);
      return offset->is_constant() && offset->value < binding.value->bits / 8;
    });
  });
}

// Under reassociation, the next node takes its bindings and facts to hold of real numbers too.
// (k + 2^40) - 2^40 is 0 on the machine, but k in real arithmetic.
Term Segment::in_either_arithmetic(Term condition) const {
  const bool may_round =
      comparison_.inputs().contract().numerics.mode == contract::Numerics::Mode::reassociate;
  return may_round && real::is_computed(condition) ? like(condition, 0) : condition;
}

void Segment::oblige_memory(TransitionObligations& all, const RelationNode& to, const State& target,
                            Instance& at_end) {
  Inputs& inputs = comparison_.inputs();
  const Footprint& footprint = runs_->target.footprint;
  for (const auto& [address, size, is_write] : to.touched) {
    const Extent bytes = at_end.extent(address, size, is_write);
    const bool is_touched =
        footprint.plainly_covers(bytes) && shows_roots(inputs, address, bytes.start.base, kTarget);
    oblige(all, like(all.is_taken, is_touched ? 1 : 0),
           {.words = "the target accesses all that the rewrite will"});
  }
  for (size_t i = 0; i < inputs.frame().size(); ++i) {
    const Term word = target.memory.load({{inputs.rsp(), 8 * i}, 8, target.guard}, footprint);
    oblige(all, equal(word, inputs.frame()[i]),
           {.words = "the arguments on the stack are unchanged"});
  }
  // The bytes that may differ have been read by now. For the comparison, they get the target's.
  for (const Binding& binding : to.sides[kRewrite].bindings) {
    if (binding.storage.kind != Storage::Kind::memory) continue;
    const Extent bytes = at_end.extent(binding.storage.address, binding.value->bits / 8, true);
    all.runs.rewrite.memory.store(bytes, target.memory.load(bytes, footprint), footprint);
  }
  if (inputs.contract().numerics.mode != contract::Numerics::Mode::reassociate) return;
  for (const real::Claim& claim : real::claims_of(inputs, all.runs.target, all.runs.rewrite).each) {
    const auto has = [&](const Root* root) {
      return std::ranges::count(relation_.rounded, root) != 0;
    };
    const bool is_declared = has(nullptr) || has(inputs.origin(claim.base));
    oblige(all, is_declared ? like(all.is_taken, 1) : ~claim.differs(),
           {.words = "floats in memory are rounded alike"});
  }
}

std::optional<TransitionObligations> Segment::follow(const Transition& edge) {
  require_well_formed(edge.to != 0 && edge.to < relation_.nodes.size(), "an edge leads nowhere");
  const RelationNode& to = relation_.nodes[edge.to];
  BySide<const State*> states{};
  bool one_stays = false;
  for (const size_t side : kSides) {
    const Arrival* const end = arrival(side, to.sides[side].instruction, edge.skips[side]);
    if (end == nullptr) return std::nullopt;
    states[side] = &end->state;
    one_stays |= end == &run(side).arrivals.front();
  }
  TransitionObligations all{states[kTarget]->guard & states[kRewrite]->guard, *runs_};
  all.extra.real_values = real_values_;
  for (const size_t side : kSides) {
    Run& part = side == kTarget ? all.runs.target : all.runs.rewrite;
    part.exits.clear();
    part.arrivals.clear();
    part.outruns = like(all.is_taken, 0);
    part.memory = states[side]->memory;
  }

  Instance at_end = after(edge, states, all.ghosts);
  oblige_bindings(all, to, states, at_end);
  for (const Term fact : to.facts) oblige(all, in_either_arithmetic(at_end(fact)), {.fact = fact});
  oblige(all, equal(states[kTarget]->kept_accesses, states[kRewrite]->kept_accesses),
         {.words = "both sides have made as many kept accesses"});
  oblige_memory(all, to, *states[kTarget], at_end);
  if (one_stays && edge.to <= node_) {
    oblige(all,
           edge.to == node_ && to.rank ? less(at_end(to.rank), at_start_(to.rank))
                                       : like(all.is_taken, 0),
           {.words = "one side does not go on for ever while the other waits"});
  }
  return all;
}

// Memory will be compared wherever either side has stored.
void Segment::separate_stores() {
  const std::vector<Extent> extents = runs_->target.footprint.extents();
  for (const Extent& a : extents) {
    for (const Extent& b : extents) {
      if (a.is_write && b.is_write && a.start.base < b.start.base &&
          !are_restricted(comparison_.inputs(), a.start.base, b.start.base)) {
        path_.are_apart(a, b);
      }
    }
  }
}

std::vector<Term> Segment::conditions() const {
  std::vector<Term> conditions = path_.conditions();
  for (const auto& [variable, value] : case_.equations)
    conditions.push_back(equal(variable, value));
  return conditions;
}

}  // namespace supo::proof
