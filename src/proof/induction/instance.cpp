#include "proof/induction/instance.hpp"

#include <algorithm>

#include "proof/terms/operations.hpp"
#include "semantics/effects.hpp"

namespace supo::proof {
namespace {

void check_fits(const Storage& storage, unsigned bits) {
  using enum Storage::Kind;
  require_well_formed(
      storage.kind == word
          ? storage.index < kRegisterWords && storage.low < 64 && storage.low + bits <= 64
      : storage.kind == flag ? storage.index < x86::kFlagCount && bits == 1
                             : storage.address && storage.address->bits == 64 && bits % 8 == 0,
      "a value does not fit where it is said to be");
}

}  // namespace

void require_well_formed(bool condition, std::string_view what) {
  if (!condition) fail<Unsupported>("in the relation between the loops, {}", what);
}

Instance::Instance(Comparison& comparison, const Relation& relation, const State& state,
                   const Footprint& footprint, PathCondition* path)
    : comparison_(&comparison), state_(&state), footprint_(&footprint), path_(path) {
  const Inputs& inputs = comparison.inputs();
  for (const Term variable : inputs.entry_variables()) values_[variable] = variable;
  for (const Ghost& ghost : relation.ghosts) {
    require_well_formed(ghost.variable->kind == Kind::variable && !inputs.has(ghost.variable),
                        "a ghost variable is not a new one");
    values_[ghost.variable] = ghost.variable;
  }
}

Instance Instance::at(const State& state, const Footprint& footprint) const {
  Instance later = *this;
  later.state_ = &state;
  later.footprint_ = &footprint;
  later.instances_.clear();
  return later;
}

void Instance::assign(const Substitution& values) {
  for (const auto& [variable, value] : values) {
    require_well_formed(values_.contains(variable) && variable->bits == value->bits,
                        "a value is given to something other than a variable of its width");
    values_[variable] = value;
  }
  instances_.clear();
}

void Instance::declare(Term variable, Term value) {
  values_[variable] = value;
  instances_.clear();
}

Term Instance::operator()(Term term) {
  if (const auto known = instances_.find(term); known != instances_.end()) return known->second;
  if (term->kind == Kind::variable) {
    require_well_formed(values_.contains(term), "a variable is not declared");
    return values_.at(term);
  }
  Term instance;
  if (term->kind == Kind::cell) {
    require_well_formed(Space{term->value} == Space::memory, "a byte is not in memory");
    instance = state_->memory.load(extent(term->args[0], 1, false), *footprint_);
  } else {
    std::vector<Term> args;
    args.reserve(term->args.size());
    for (const Term arg : term->args) args.push_back((*this)(arg));
    instance = rebuild(term, args);
  }
  return instances_[term] = instance;
}

Term Instance::in_run(Term term) const {
  Instance wider = at(*state_, *footprint_);
  for (const Term part : parts_of({&term, 1}, Addresses::visit)) {
    if (part->kind == Kind::cell && Space{part->value} != Space::memory)
      wider.instances_[part] = cell(Space{part->value}, wider(part->args[0]));
  }
  return wider(term);
}

Extent Instance::extent(Term address, uint64_t size, bool is_write) {
  require_well_formed(address->bits == 64 && size <= kMaxAccessBytes << 8, "an address is not one");
  const Term here = (*this)(address);
  Extent bytes{path_ != nullptr ? path_->locate(here, true) : Location::of(here), size,
               state_->guard, is_write};
  if (!comparison_->sharing().kept.empty() && !is_private(comparison_->inputs(), bytes))
    bytes.epoch = concat(like(state_->guard, 0), state_->kept_accesses);
  return bytes;
}

Stack::Place Instance::place_on_stack(Term address, unsigned size, Run& run) {
  const std::optional<Stack::Place> place = comparison_->inputs().has_private_stack()
                                                ? run.stack.claim((*this)(address), size)
                                                : std::nullopt;
  if (!place) fail<Unsupported>("in the relation between the loops, a slot is not on the stack");
  return *place;
}

void Instance::write(const Storage& storage, Term value, State& state, Run& run) {
  check_fits(storage, value->bits);
  const unsigned size = value->bits / 8;
  switch (storage.kind) {
    case Storage::Kind::word: {
      Term& word = state.words[storage.index];
      const unsigned end = storage.low + value->bits;
      if (storage.low > 0) value = concat(extract(word, 0, storage.low), value);
      word = end < 64 ? concat(value, extract(word, end, 64 - end)) : value;
      return;
    }
    case Storage::Kind::flag:
      state.flags[storage.index] = value;
      state.is_undefined[storage.index] = like(value, 0);
      return;
    case Storage::Kind::stack:
      return Stack::store(state, place_on_stack(storage.address, size, run), 0, value, state.guard,
                          0);
    case Storage::Kind::memory:
      require_well_formed(&state != state_, "the target's memory has a binding");
      return state.memory.store(extent(storage.address, size, true), value, *footprint_);
  }
}

// An equation can simplify `c ? p : q` to `p`, whose origin no edge has had to show.
Term Instance::with_same_roots(Term term) {
  Inputs& inputs = comparison_->inputs();
  const Term instance = (*this)(term);
  require_well_formed(
      inputs.origin(instance) == inputs.origin(term) &&
          std::ranges::is_permutation(inputs.sources(instance), inputs.sources(term)),
      "a case changes which pointers a value comes from");
  return instance;
}

void Instance::establish(const CutState& cut, State& state, Run& run, TermMap<Term>& real_values) {
  for (const Binding& binding : cut.bindings) {
    Term value = with_same_roots(binding.value);
    if (binding.is_real) {
      value = real_values.emplace(value->owner->variable(value->bits), value).first->first;
      rounded_.insert(value);
    }
    write(binding.storage, value, state, run);
  }
  state.residues.clear();  // The code has not made those stores, so they are no wipes.
  for (const Term address : cut.return_addresses) {
    const Stack::Place place = place_on_stack(address, sizeof(uint64_t), run);
    require_well_formed(place.least == place.most, "a return address has no fixed place");
    state.return_addresses.push_back({place.anchor, place.least});
  }
  if (comparison_->inputs().has_private_stack()) run.stack.follow_rsp(state);
}

bool Instance::uses_unbound(std::span<const Term> terms) const {
  return std::ranges::any_of(unknowns_in(terms), [&](Term it) {
    return it->kind == Kind::variable && it->bits > 1 && !values_.contains(it) &&
           !rounded_.contains(it) && !comparison_->inputs().has(it);
  });
}

Term Instance::read(const Binding& binding, const State& state, Run& run) {
  const Storage& storage = binding.storage;
  const unsigned bits = binding.value->bits;
  check_fits(storage, bits);
  switch (storage.kind) {
    case Storage::Kind::word: return extract(state.words[storage.index], storage.low, bits);
    case Storage::Kind::flag: return state.used_flag(storage.index);
    case Storage::Kind::memory:
      return state.memory.load(extent(storage.address, bits / 8, false), *footprint_);
    case Storage::Kind::stack: break;
  }
  const uint64_t depth = run.stack.depth();
  const Stack::Place place = place_on_stack(storage.address, bits / 8, run);
  require_well_formed(run.stack.depth() == depth, "a slot lies below all that the code has used");
  State copy = state;
  return run.stack.load(copy, place, 0, bits / 8);
}

State unknown_state(const Inputs& inputs, const x86::Program& program) {
  const x86::RegisterSet written = semantics::written_by(program.code);
  State state = inputs.entry();
  for (const x86::Register reg : whole_registers(written)) {
    for (Term& word : std::span(state.words).subspan(first_word(reg), reg.bits / 64))
      word = inputs.terms().variable(64);
  }
  for_each_bit(written.flags(), [&](unsigned flag) {
    state.flags[flag] = inputs.terms().variable(1);
    state.is_undefined[flag] = inputs.terms().truth(true);
  });
  return state;
}

std::vector<Term> bases_of(const Footprint& footprint, bool only_writes) {
  std::vector<Term> bases;
  for (const Extent& extent : footprint.extents()) {
    if (extent.is_write || !only_writes) bases.push_back(extent.start.base);
  }
  return bases;
}

std::vector<Term> return_addresses(const State& state) {
  std::vector<Term> addresses;
  addresses.reserve(state.return_addresses.size());
  for (const Slot& slot : state.return_addresses)
    addresses.push_back(slot.anchor + static_cast<uint64_t>(slot.offset));
  return addresses;
}

}  // namespace supo::proof
