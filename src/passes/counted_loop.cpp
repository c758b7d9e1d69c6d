// Reads a loop by running one round of it on expressions. In
//
//   1: add eax, [rdi]; add rdi, 4; cmp rdi, rdx; jne 1b
//
// rdi is a counter, eax is carried, and the distance rdx - (rdi + 4) shrinks by 4 in each round.
#include "passes/counted_loop.hpp"

#include <algorithm>

#include "mir/forms.hpp"
#include "semantics/effects.hpp"
#include "support/error.hpp"

namespace supo::passes {
namespace {

using dag::Op;
using dag::Value;
using x86::RegisterFile;

constexpr size_t kMostLoops = 6;

/// The conditions under which each departure is taken, given that none before it was.
std::vector<Value> conditions_of(dag::Graph& graph, std::span<const dag::Departure> departures) {
  std::set<Value> stays;
  std::vector<Value> conditions;
  for (const dag::Departure& departure : departures) {
    std::vector<Value> own = departure.state.path;
    std::erase_if(own, [&](Value condition) { return stays.contains(condition); });
    conditions.push_back(conjunction(graph, own));
    stays.insert(graph.negation(conditions.back()));
  }
  return conditions;
}

}  // namespace

CountedLoop::CountedLoop(const Target& target, dag::Analysis& analysis, size_t index,
                         LastRound last_round)
    : target_(target),
      analysis_(analysis),
      tracer_(analysis, target.program, target.contract),
      loop_(tracer_.control().loops()[index]),
      rounds_{tracer_.fresh_state()} {
  for (const cfg::Node node : tracer_.control().nodes_of(loop_))
    written_ |= semantics::effects(target.program.code[node]).writes;
  written_ = written_.widened();
  const x86::RegisterSet live = tracer_.liveness().before[loop_.head];
  if ((live & written_).indices(RegisterFile::mask) != 0 || (live - x86::Flag::df).flags() != 0)
    fail<Unsupported>("it carries flags or masks");

  // A register that the loop leaves zero-extended is taken to start so.
  std::vector<dag::Departure> departures;
  // An outer loop may change what this one does not.
  x86::RegisterSet changed;
  const cfg::Loop* outermost = &loop_;
  while (outermost->parent) outermost = &tracer_.control().loops()[*outermost->parent];
  for (const cfg::Node node : tracer_.control().nodes_of(*outermost))
    changed |= semantics::effects(target.program.code[node]).writes;
  dag::State start = tracer_.state_at(loop_, x86::RegisterSet::everything() - changed.widened());
  assume_usual_values(start);
  std::optional<dag::State> next = tracer_.round(loop_, start, departures);
  for_each_bit(next ? written_.indices(RegisterFile::gpr) : 0, [&](unsigned gpr) {
    const x86::Register reg = x86::gpr(gpr);
    if (!analysis.ranges.of(next->registers.read(reg)).as_unsigned.fits_unsigned(32)) return;
    start.registers.write(reg, 0,
                          analysis.graph.resize(start.registers.read(x86::gpr(gpr, 32)), 64));
  });
  departures.clear();
  next = tracer_.round(loop_, start, departures);
  if (!next) fail<Unsupported>("it never repeats");
  has_stores = !next->stores.empty();
  has_early_exits = departures.size() > 1;
  classify_registers(start, *next);
  classify_memory(*next);
  find_count(*next, departures);
  rounds_.end = start;
  if (last_round == LastRound::left_to_old_loop) {
    if (std::erase_if(carried, [](const Carried& it) { return !it.is_needed_at_head; }) == 0)
      fail<Unsupported>("its exit needs nothing of the last round");
    is_tested_last = false;
  }
}

void CountedLoop::assume_usual_values(dag::State& start) {
  x86::RegisterSet read;
  for (const cfg::Node node : tracer_.control().nodes_of(loop_)) {
    const x86::Instruction& instruction = target_.program.code[node];
    // What is only compared is a bound, which would tie the loop to one length.
    if (instruction.mnemonic() != ZYDIS_MNEMONIC_CMP) read |= semantics::effects(instruction).reads;
  }
  for (const UsualValue& usual : target_.usual) {
    if (!read.overlaps(usual.reg) || written_.overlaps(usual.reg) ||
        start.registers.read(usual.reg, 0, 64)->is_constant())
      continue;
    assumed.push_back(usual);
    for (unsigned low = 0; low < usual.reg.bits; low += 64)
      start.registers.write(
          usual.reg, low,
          analysis_.graph.constant(64, load_unaligned<uint64_t>(&usual.bytes[low / 8])));
  }
}

void CountedLoop::classify_registers(const dag::State& start, const dag::State& next) {
  const x86::RegisterSet live = tracer_.liveness().before[loop_.head];
  for (const RegisterFile file : {RegisterFile::gpr, RegisterFile::vector}) {
    for_each_bit(written_.indices(file), [&](unsigned index) {
      const x86::Register whole = x86::whole_register(file, index);
      unsigned bits = next.registers.natural_width(whole);
      if (file == RegisterFile::gpr) {
        const bool is_narrow = start.registers.read(whole)->is(Op::zero_extend);
        bits = std::min(is_narrow ? 32U : 64U,
                        live.overlaps(whole) ? std::max(mir::extent(live, file, index), 8U) : 64);
      }
      const x86::Register reg = x86::make_register(file, index, bits);
      const Value value = start.registers.read(reg);
      dag::Sum change = analysis_.sums.of(next.registers.read(reg), bits);
      change.add(analysis_.sums.of(value, bits), -1, bits);
      if (file == RegisterFile::gpr && change.terms.empty() && bits >= 32) {
        counters.push_back({reg, change.constant});
      } else {
        // SSE code leaves the upper parts as they are.
        const x86::Register low = file == RegisterFile::vector ? x86::vector(index, 128) : whole;
        carried.push_back({reg, value, live.overlaps(low)});
      }
    });
  }
}

void CountedLoop::classify_memory(const dag::State& next) {
  std::vector<Value> results;
  for (const Carried& each : carried) results.push_back(value_in(next, each));
  for (auto at = next.stores.begin(); at != next.stores.end();) {
    const auto& [place, byte] = *at;
    const Value whole = byte.slice.whole;
    results.insert(results.end(), {whole, byte.condition});
    if (!is_invariant(place.base)) {
      ++at;
      continue;
    }
    unsigned bits = 0;
    for (; at != next.stores.end() && at->first == place + bits / 8 &&
           at->second == dag::StoredByte{{whole, bits}, analysis_.graph.constant(1, 1)};
         ++at)
      bits += 8;
    if (!std::has_single_bit(bits)) fail<Unsupported>("only some rounds store to a fixed place");
    carried.push_back({x86::gpr(0, bits), analysis_.loads.at(place, bits), false, place});
  }
  invariants_.clear();
  results.insert(results.end(), next.path.begin(), next.path.end());
  const std::set<const Carried*> read = carried_in(results);
  for (Carried& each : carried) each.is_needed_at_head |= each.memory && read.contains(&each);
}

const CountedLoop::Carried* CountedLoop::carried_at(Value load) const {
  const dag::Place* const place = analysis_.loads.place_of(load);
  const auto found = std::ranges::find_if(carried, [&](const Carried& it) {
    return place != nullptr && it.memory && it.memory->base == place->base &&
           it.memory->offset < place->offset + load->bits / 8 &&
           place->offset < it.memory->offset + it.reg.bits / 8;
  });
  return found != carried.end() ? &*found : nullptr;
}

Value CountedLoop::value_in(const dag::State& state, const Carried& value) const {
  if (!value.memory) return state.registers.read(value.reg);
  return analysis_.graph.resize(state.stores.at(*value.memory).slice.whole, value.reg.bits);
}

cfg::Node CountedLoop::target_of(const dag::Departure& departure) const {
  return departure.is_taken
             ? static_cast<cfg::Node>(target_.program.code[departure.instruction].immediate)
             : departure.instruction + 1;
}

void CountedLoop::find_count(const dag::State& next, std::span<const dag::Departure> departures) {
  const std::vector<Value> conditions = conditions_of(analysis_.graph, departures);
  size_t i = departures.size();
  while (i > 0 && !take_count(analysis_.graph.negation(conditions[i - 1]))) --i;
  if (i == 0) fail<Unsupported>("nothing counts its rounds");
  const dag::Departure& end = departures[i - 1];
  exit_ = {end.instruction, end.is_taken};

  const dag::Liveness& liveness = tracer_.liveness();
  const bool leaves = end.is_taken && dag::is_exit(target_.program.code[end.instruction]);
  const x86::RegisterSet live =
      (leaves ? liveness.leaving[end.instruction] : liveness.before[target_of(end)]) & written_;
  const auto is_final = [&](x86::Register reg) {
    return !live.overlaps(reg) || end.state.registers.read(reg) == next.registers.read(reg);
  };
  is_tested_last = i == departures.size() && end.state.stores == next.stores && live.flags() == 0 &&
                   std::ranges::all_of(counters, is_final, &Counter::reg) &&
                   std::ranges::all_of(
                       carried, [&](const Carried& it) { return it.memory || is_final(it.reg); });
  std::erase_if(carried, [&](const Carried& it) {
    return !it.is_needed_at_head && !it.memory && !(is_tested_last && live.overlaps(it.reg));
  });
}

// Samples may take a comparison of a register's low half for one of the whole.
bool CountedLoop::take_count(Value condition) {
  return take_count(condition, analysis_.as_comparison(condition)) ||
         take_count(condition, analysis_.as_comparison(condition, 32)) ||
         take_count(condition, analysis_.as_comparison(analysis_.as_one_comparison(condition)));
}

bool CountedLoop::take_count(Value condition, const std::optional<dag::Comparison>& test) {
  dag::Graph& graph = analysis_.graph;
  if (!test || semantics::is_float(test->op) || (test->op == Op::equal && !test->is_negated))
    return false;
  is_ordered = test->op != Op::equal;
  is_strict = is_ordered && !test->is_negated;
  const Value a = graph.resize(test->a, test->bits);
  const Value b = graph.resize(test->b, test->bits);
  // The loop goes on while a < b, a >= b, or a != b.
  Value gap = is_strict ? graph.apply(Op::sub, b, a) : graph.apply(Op::sub, a, b);
  std::optional<int64_t> step = step_of(gap, test->bits);
  if (step > 0 && !is_ordered) {
    gap = graph.apply(Op::sub, b, a);
    step = -*step;
  }
  if (!step || *step >= 0 || *step < -(1 << 16)) return false;
  goes_on = condition;
  stride = -*step;
  count_bits = test->bits;
  distance = graph.resize(gap, 64);
  return true;
}

x86::RegisterSet CountedLoop::idle() const {
  x86::RegisterSet used = written_;
  for (const cfg::Node node : tracer_.control().nodes_of(loop_))
    used |= semantics::effects(target_.program.code[node]).reads;
  return tracer_.liveness().before[loop_.head] - used.widened();
}

int64_t CountedLoop::distance_for(unsigned rounds) const {
  const int64_t passed = static_cast<int64_t>(rounds) - (is_tested_last ? 1 : 0);
  return is_ordered ? (passed - 1) * stride + (is_strict ? 1 : 0) : passed * stride;
}

const Rounds& CountedLoop::unroll(unsigned count) {
  dag::Graph& graph = analysis_.graph;
  while (rounds_.early_exits.size() < count) {
    std::vector<dag::Departure> departures;
    std::optional<dag::State> next = tracer_.round(loop_, std::move(rounds_.end), departures);
    if (!next) fail<Unsupported>("it has only a few rounds");
    rounds_.end = std::move(*next);
    const std::vector<Value> conditions = conditions_of(graph, departures);
    Value leaves = graph.constant(1, 0);
    for (size_t i = 0; i < departures.size(); ++i) {
      if (exit_ != std::pair(departures[i].instruction, departures[i].is_taken))
        leaves = graph.apply(Op::bit_or, leaves, conditions[i]);
    }
    rounds_.early_exits.push_back(leaves);
  }
  rounds_.array_stores = rounds_.end.stores;
  std::erase_if(rounds_.array_stores, [&](const auto& it) { return is_invariant(it.first.base); });
  return rounds_;
}

bool CountedLoop::is_invariant(Value value) {
  if (const auto known = invariants_.find(value); known != invariants_.end()) return known->second;
  const std::optional<dag::Input> input = dag::Input::of(value);
  const dag::Place* const place = analysis_.loads.place_of(value);
  bool holds = std::ranges::all_of(value->args, [&](Value arg) { return is_invariant(arg); });
  if (place != nullptr) holds = is_invariant(place->base) && carried_at(value) == nullptr;
  if (input && input->kind == dag::Input::Kind::reg)
    holds = !written_.overlaps(x86::whole_register(input->file, input->index));
  return invariants_[value] = holds;
}

std::optional<int64_t> CountedLoop::step_of(Value value, unsigned bits) {
  dag::Sums& sums = analysis_.addresses;
  if (!carried_in({value}).empty() ||
      std::ranges::any_of(dag::parts_of({&value, 1}), [&](Value part) {
        return analysis_.loads.place_of(part) && !is_invariant(part);
      })) {
    return std::nullopt;
  }
  dag::Sum change = sums.of(later(value, 1), bits);
  change.add(sums.of(value, bits), -1, bits);
  return change.terms.empty() ? std::optional(change.constant) : std::nullopt;
}

Value CountedLoop::later(Value value, int64_t rounds) {
  dag::Graph& graph = analysis_.graph;
  const dag::Registers entry = tracer_.fresh_state().registers;
  std::unordered_map<Value, Value> moved;
  for (const auto& [reg, step] : counters) {
    const Value now = graph.apply(Op::add, entry.read(reg), static_cast<uint64_t>(step * rounds));
    moved[entry.read(x86::gpr(reg.index))] = graph.resize(now, 64);
  }
  return graph.substitute(value, moved);
}

std::set<const CountedLoop::Carried*> CountedLoop::carried_in(std::vector<Value> values) const {
  std::set<const Carried*> found;
  for (const Value variable : analysis_.loads.variables_in(std::move(values))) {
    const std::optional<dag::Input> input = dag::Input::of(variable);
    if (const Carried* const loaded = carried_at(variable)) found.insert(loaded);
    for (const Carried& each : carried) {
      if (!each.memory && input && input->kind == dag::Input::Kind::reg &&
          input->file == each.reg.file && input->index == each.reg.index)
        found.insert(&each);
    }
  }
  return found;
}

CountedLoop::Opened CountedLoop::open() const {
  auto [function, block_of] =
      mir::lift_as_allocated(target_.program, target_.contract, target_.cpu.features);
  const mir::Block& last = function.blocks[block_of[exit_.first]];
  const mir::BlockId exit = (exit_.second ? last.branch_target() : last.next).value_or(0);
  const mir::BlockId head = block_of[loop_.head];
  const mir::BlockId entry = function.add_block();
  std::set<mir::BlockId> inside;
  for (const cfg::Node node : tracer_.control().nodes_of(loop_)) inside.insert(block_of[node]);
  for (mir::BlockId id = 0; id < function.blocks.size(); ++id) {
    mir::Block& block = function.blocks[id];
    if (inside.contains(id) || id == entry) continue;
    if (block.next == head) block.next = entry;
    if (block.branch_target() == head) block.code.back().machine.immediate = entry;
  }
  function.layout.insert(
      std::ranges::find_if(function.layout, [&](mir::BlockId id) { return inside.contains(id); }),
      entry);
  return {std::move(function), entry, head, block_of[exit_.first], exit, inside};
}

mir::BlockId CountedLoop::Opened::copy_loop() {
  std::map<mir::BlockId, mir::BlockId> copies;
  for (const mir::BlockId id : std::vector(function.layout)) {
    if (blocks.contains(id)) function.layout.push_back(copies[id] = function.add_block());
  }
  const auto copy_of = [&](mir::BlockId id) { return copies.contains(id) ? copies[id] : id; };
  for (const auto& [id, copy] : copies) {
    mir::Block& block = function.blocks[copy] = function.blocks[id];
    if (block.next) block.next = copy_of(*block.next);
    if (const auto target = block.branch_target())
      block.code.back().machine.immediate = copy_of(*target);
  }
  return copy_of(head);
}

void for_each_counted_loop(const Target& target, LastRound last_round,
                           const std::function<void(CountedLoop&, dag::Analysis&)>& transform) {
  const size_t loops = cfg::graph_of(target.program.code).loops().size();
  for (size_t i = 0; i < std::min(loops, kMostLoops); ++i) {
    try {
      dag::Analysis analysis;
      CountedLoop loop(target, analysis, i, last_round);
      transform(loop, analysis);
    } catch (const Unsupported&) {
      continue;
    }
  }
}

}  // namespace supo::passes
