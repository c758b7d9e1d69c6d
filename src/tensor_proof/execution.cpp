#include "tensor_proof/execution.hpp"

#include <algorithm>

#include "x86/print.hpp"

namespace supo::tensor_proof {
namespace {

constexpr uint64_t kMostSteps = 50'000'000;

bool sets_flags(const semantics::Block& block) {
  return std::ranges::count(block.nodes, semantics::Op::write_flag, &semantics::Node::op) != 0;
}

Value value_in(const State& state, size_t storage, int64_t offset, unsigned bits, Values& values) {
  return offset < state[storage].begin() ? unknown(bits)
                                         : state[storage].load(offset, bits, values);
}

}  // namespace

void Execution::run() {
  if (const cfg::Loop* const loop = code_.graph.loop_of(0))
    arrive(*loop, code_.program.code.size());
  for (std::optional<size_t> index = 0; index;) index = advance(*index);
}

std::optional<size_t> Execution::advance(size_t index) {
  if (++steps_ > kMostSteps)
    fail<Unsupported>("it runs too long, at {}", x86::describe_instruction(code_.program, index));
  const auto where = [&] { return x86::describe_instruction(code_.program, index); };
  if (code_.program.code[index].form().flow == x86::Flow::branch) {
    note_branch(index);
  } else if (values_.distance && sets_flags(code_.blocks[index])) {
    values_.distance.reset();
  }
  std::optional<size_t> next;
  try {
    next = machine_.step(index);
  } catch (const Undecided& error) {
    const cfg::Loop* const loop = code_.graph.loop_of(static_cast<cfg::Node>(index));
    const auto stride = loop != nullptr ? strides_.find(loop->head) : strides_.end();
    if (memory_.has_run_ahead && stride != strides_.end() && stride->second == Stride())
      throw NewLoop(loop->head, {.start = 1});
    fail<Undecided>("at {}, {}", where(), error.what());
  } catch (const Unsupported& error) {
    fail<Unsupported>("at {}, {}", where(), error.what());
  }
  if (next == code_.program.code.size()) fail<Unsupported>("it does not return");
  const cfg::Loop* const loop = next ? code_.graph.loop_of(static_cast<cfg::Node>(*next)) : nullptr;
  if (loop != nullptr && loop->head == next) arrive(*loop, index);
  return next;
}

/// A loop is one over the length if a branch in it comes nearer to that by a fixed amount.
void Execution::note_branch(size_t index) {
  const cfg::Loop* const loop = code_.graph.loop_of(static_cast<cfg::Node>(index));
  if (loop == nullptr || !values_.distance) return;
  const Linear now = *values_.distance;
  const auto [entry, is_first] = activations_[loop->head].distances.try_emplace(index, now);
  const Linear before = std::exchange(entry->second, now);
  if (strides_.contains(loop->head) || before.per_blocks != now.per_blocks) return;
  const Int128 covered = (Int128{before.constant} - now.constant) * lengths_.block;
  const Int128 stride = covered / now.per_blocks;
  if (stride > 0 && stride <= INT32_MAX && covered % now.per_blocks == 0)
    throw NewLoop(loop->head, {static_cast<int64_t>(stride)});
}

void Execution::arrive(const cfg::Loop& loop, size_t from) {
  const auto stride = strides_.find(loop.head);
  Activation& activation = activations_[loop.head];
  if (!code_.graph.contains(loop, static_cast<cfg::Node>(from))) {
    activation = {};
    if (stride != strides_.end() && lengths_.block != 0) activation.at_entry = memory_.state;
  } else if (!activation.at_entry.empty() &&
             stride->second.start + ++activation.rounds * stride->second.indices ==
                 lengths_.block) {
    const State at_entry = std::exchange(activation.at_entry, {});
    if (!activation.distances.empty()) summarise(loop, at_entry, stride->second);
  }
}

void Execution::run_block(const cfg::Loop& loop, int64_t rounds) {
  for (size_t index = loop.head; rounds > 0; rounds -= index == loop.head ? 1 : 0) {
    const std::optional<size_t> next = advance(index);
    if (!next || !code_.graph.contains(loop, static_cast<cfg::Node>(*next)))
      fail<Undecided>("at {}, it leaves a loop early",
                      x86::describe_instruction(code_.program, index));
    index = *next;
  }
}

/// Visits each value of the current state that differs from the earlier one, but for those of the
/// middle blocks.
template <typename Visit>
void Execution::for_each_change(const State& before, const Visit& visit) {
  for (size_t storage = 0; storage < before.size(); ++storage) {
    Storage& now = memory_.state[storage];
    now.reach(before[storage].begin());
    for (int64_t offset = now.begin(); offset < now.end(); offset += now.at(offset).bits / 8) {
      const Value& value = now.at(offset);
      const Value old = value_in(before, storage, offset, value.bits, values_);
      if (old != value && !memory_.is_in_middle(storage, offset))
        visit(storage, offset, old, value);
    }
  }
}

Value Execution::counter_at(const Carried& counter, Blocks blocks) {
  Linear count{.constant = blocks == Blocks::through_current ? 1 : 0};
  (blocks == Blocks::all ? count.per_blocks : count.per_block) = 1;
  return values_.linear(
      counter.first.bits,
      add(values_.form_of(counter.first), count, counter.step).value_or(Linear()));
}

/// Makes the state what is claimed after these blocks. Without `folds`, data stays as it was.
void Execution::enter(const State& first, const std::vector<Carried>& carried, Folds* folds,
                      Blocks blocks) {
  memory_.state = first;
  for (const Carried& each : carried) {
    Value value = each.first;
    if (each.fold && folds != nullptr) {
      value =
          values_.data(values_.forms.formula(folds->at(*each.fold, blocks), each.sort, value.bits));
    } else if (value.steers()) {
      value = counter_at(each, blocks);
    }
    memory_.state[each.storage].reach(each.offset);
    memory_.state[each.storage].store(each.offset, value, values_);
  }
  machine_.forget_flags();
  machine_.reload_stack_pointer();
}

std::vector<Execution::Carried> Execution::guess_counters(const State& at_entry, const State& first,
                                                          Stride stride) {
  std::vector<Carried> counters;
  memory_.state = first;
  for_each_change(
      at_entry, [&](size_t storage, int64_t offset, const Value& old, const Value& now) {
        if (!old.steers() || !now.steers()) return;
        const std::optional<Linear> step = add(values_.form_of(now), values_.form_of(old), -1);
        if (!step || !step->is_constant()) return;
        const Int128 whole = Int128{step->constant} * lengths_.block;
        counters.push_back(
            {storage, offset, now, static_cast<int64_t>(whole / (lengths_.block - stride.start))});
      });
  return counters;
}

std::optional<Fold> Execution::guess_fold(const Value& first, const Value& next, Sort sort,
                                          Folds& folds) try {
  const Polynomial before = values_.forms.expand(values_.expression_of(first), sort);
  Fold fold = folds.split(values_.forms.expand(next.id, sort));
  const Polynomial start = folds.at(fold, Blocks::none);
  if (are_close(start, before, kDoubleRounding)) return fold;
  // Each block may also add something that is the same for all.
  if (start != fold.initial ||
      !std::ranges::includes(start, before, {}, &Term::monomial, &Term::monomial))
    return std::nullopt;
  for (const Term& term : before) fold.initial.push_back(-term);
  collect_terms(fold.initial);
  fold.added.insert(fold.added.end(), fold.initial.begin(), fold.initial.end());
  fold.initial = before;
  return fold;
} catch (const Unsupported&) {
  return std::nullopt;
}

/// A maximum runs if it keeps the data that it had after the first block.
void Execution::note_running_maximum(const Value& first, const Value& next, Folds& folds) try {
  if (first.kind != Value::Kind::data || next.kind != Value::Kind::data ||
      !values_.expressions[next.id].is(semantics::Op::select))
    return;
  Algebra& algebra = values_.algebra;
  const Term now = algebra.as_term(values_.forms.expand(next.id, Sort::real));
  const AtomId top = algebra.sole_atom(now, Algebra::Kind::max);
  const Term before =
      algebra.as_term(values_.forms.expand(first.id, Sort::real)) * Term{1 / now.coefficient};
  const auto is_kept = [&](const Term& member) {
    return std::ranges::count(algebra.args(top), member) != 0;
  };
  if (top != 0 && std::ranges::all_of(algebra.members(before), is_kept))
    folds.add_running_maximum(top);
} catch (const Unsupported&) {
  return;
}

/// Each fold that this gives holds with no block.
void Execution::guess_folds(const State& first, std::vector<Carried>& carried, Folds& folds) {
  std::erase_if(carried, [&](const Carried& counter) { return !is_kept(counter, folds); });
  std::set<std::pair<size_t, int64_t>> counted;
  for (const Carried& counter : carried) {
    for (int i = 0; i < counter.first.bits / 8; ++i)
      counted.emplace(counter.storage, counter.offset + i);
  }
  std::vector<std::pair<Carried, Value>> changed;
  for_each_change(first, [&](size_t storage, int64_t offset, const Value& old, const Value& now) {
    if (!counted.contains({storage, offset})) changed.push_back({{storage, offset, old}, now});
  });
  for (const auto& [value, now] : changed) note_running_maximum(value.first, now, folds);
  for (auto& [value, now] : changed) {
    if (now.kind == Value::Kind::data &&
        (value.first.kind == Value::Kind::data || value.first.kind == Value::Kind::number)) {
      value.sort = values_.forms.sort_of(now.id);
      value.fold = guess_fold(value.first, now, value.sort, folds);
    }
    if (!value.fold) value.first = unknown(now.bits);
    carried.push_back(std::move(value));
  }
}

bool Execution::is_kept(const Carried& value, Folds& folds) try {
  if (!value.first.is_known()) return true;
  const Value now = value_in(memory_.state, value.storage, value.offset, value.first.bits, values_);
  if (!value.fold) return now == counter_at(value, Blocks::through_current);
  return now.kind == Value::Kind::data &&
         are_close(values_.forms.expand(now.id, value.sort),
                   folds.at(*value.fold, Blocks::through_current), kDoubleRounding);
} catch (const Unsupported&) {
  return false;
}

/// Gives up each claim that the block has not kept. False if there was none.
bool Execution::weaken(const State& first, std::vector<Carried>& carried, Folds& folds) {
  bool has_changed = false;
  State claimed = first;
  for (Carried& value : carried) {
    if (!is_kept(value, folds)) {
      value = {value.storage, value.offset, unknown(value.first.bits)};
      has_changed = true;
    }
    claimed[value.storage].reach(value.offset);
    claimed[value.storage].store(value.offset, unknown(value.first.bits), values_);
  }
  // All else is claimed to stay as it was.
  for (size_t storage = 0; storage < claimed.size(); ++storage) {
    const Storage& old = claimed[storage];
    for (int64_t offset = old.begin(); offset < old.end(); offset += old.at(offset).bits / 8) {
      const Value& value = old.at(offset);
      if (!value.is_known() || memory_.is_in_middle(storage, offset) ||
          value == value_in(memory_.state, storage, offset, value.bits, values_))
        continue;
      carried.push_back({storage, offset, unknown(value.bits)});
      has_changed = true;
    }
  }
  return has_changed;
}

void Execution::summarise(const cfg::Loop& loop, const State& at_entry, Stride stride) {
  const int64_t rounds = lengths_.block / stride.indices;
  if (std::exchange(values_.bounds.is_in_block, true)) {
    fail<Unsupported>("at {}, it has a loop over the length within another",
                      x86::describe_instruction(code_.program, loop.head));
  }
  const State first = memory_.state;
  std::vector<Carried> carried = guess_counters(at_entry, first, stride);
  Folds folds(values_.algebra);
  enter(first, carried, nullptr, Blocks::before_current);
  run_block(loop, rounds);
  guess_folds(first, carried, folds);
  do {
    enter(first, carried, &folds, Blocks::before_current);
    run_block(loop, rounds);
  } while (weaken(first, carried, folds));

  // Each block has written its own part of the results, and no other block's.
  const State last = memory_.state;
  values_.bounds.is_in_block = false;
  enter(first, carried, &folds, Blocks::all);
  for (size_t storage = kFirstResult; storage < last.size(); ++storage) {
    for (int64_t offset = 0; offset < last[storage].end();
         offset += last[storage].at(offset).bits / 8) {
      if (memory_.is_in_middle(storage, offset))
        memory_.state[storage].store(offset, last[storage].at(offset), values_);
    }
  }
}

}  // namespace supo::tensor_proof
