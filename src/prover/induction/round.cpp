#include "prover/induction/round.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <tuple>

#include "proof/terms/operations.hpp"
#include "prover/induction/samples.hpp"

namespace supo::proof {
namespace {

struct Piece {
  Storage storage;
  unsigned bits = 0;
};

/// The live registers as words, the live flags, and the stack as it was stored.
std::vector<Piece> whole_pieces(const LoopNest& nest, const Arrival& arrival) {
  std::vector<Piece> pieces;
  const x86::RegisterSet live = nest.carried(arrival.instruction);
  for (const x86::Register reg : whole_registers(live)) {
    const bool is_narrow = reg.file == x86::RegisterFile::vector &&
                           !live.overlaps(x86::RegisterSet(reg) - x86::vector(reg.index, 128));
    // SSE code leaves the upper part as it is, which may be all that is live.
    const bool is_upper =
        reg.file == x86::RegisterFile::vector && !live.overlaps(x86::vector(reg.index, 128));
    for (unsigned i = is_upper ? 2 : 0; i < (is_narrow ? 128 : nest.visible_bits(reg)) / 64; ++i)
      pieces.push_back({{Storage::Kind::word, first_word(reg) + i}, 64});
  }
  for_each_bit(live.flags(),
               [&](unsigned flag) { pieces.push_back({{Storage::Kind::flag, flag}, 1}); });
  Slot next_slot;
  Slice next_byte;
  for (const auto& [slot, byte] : arrival.state.stack) {
    if (slot == next_slot && byte.whole == next_byte.whole && byte.low == next_byte.low) {
      pieces.back().bits += 8;
    } else {
      const Term address = slot.anchor + static_cast<uint64_t>(slot.offset);
      pieces.push_back({{.kind = Storage::Kind::stack, .address = address}, 8});
    }
    next_slot = {slot.anchor, slot.offset + 1};
    next_byte = {byte.whole, byte.low + 8};
  }
  return pieces;
}

std::vector<Term> pieces_of(Term term) {
  return term->kind == Kind::concat ? term->args : std::vector{term};
}

/// The width of the lanes that were computed last, or 0 if nothing shows it.
unsigned computed_lane_bits(Term word) {
  unsigned narrowest = 0;
  unsigned low = 0;
  for (const Term piece : pieces_of(word)) {
    const bool is_computed = piece->kind >= Kind::sum && std::has_single_bit(piece->bits);
    if (is_computed && piece->bits >= 8 && low % piece->bits == 0)
      narrowest = narrowest == 0 ? piece->bits : std::min(narrowest, piece->bits);
    low += piece->bits;
  }
  return narrowest;
}

/// The ends of the lanes of a general register: what a round changes, and what it clears or keeps.
std::vector<unsigned> scalar_lane_ends(const CarriedValue& value) {
  const auto is_idle = [&](unsigned low, unsigned bits) {
    const Term rest = extract(value.next, low, bits);
    return rest->is_constant() || rest == extract(value.now, low, bits);
  };
  // `cmp ax, dx; cmova eax, edx` moves upper bits too, which have no say in the choice.
  const auto is_narrow_choice = [&](unsigned bits) {
    const Term low = extract(value.next, 0, bits);
    return low->kind == Kind::select && value.now->kind == Kind::variable &&
           std::ranges::count(unknowns_in({low->args.data(), 1}), value.now) != 0 &&
           substitute(low, {{value.now, resize(extract(value.now, 0, bits), 64)}}) == low;
  };
  if (!is_idle(32, 32)) return {64};
  for (const unsigned end : {8U, 16U}) {
    if (is_idle(end, 32 - end) || is_narrow_choice(end)) return {end, 32, 64};
  }
  return {32, 64};
}

std::vector<Piece> lane_pieces(std::span<const CarriedValue> words, unsigned element_bits) {
  const auto is_vector = [](const CarriedValue& it) {
    return it.storage.kind == Storage::Kind::word && it.storage.index >= first_word(x86::vector(0));
  };
  std::vector<Piece> lanes;
  for (const CarriedValue& word : words) {
    std::vector<unsigned> ends{word.now->bits};
    if (word.now->bits == 64 && word.next != word.now) {
      unsigned bits = computed_lane_bits(word.next);
      if (bits == 0) bits = element_bits;
      ends = scalar_lane_ends(word);
      if (is_vector(word) ||
          (word.storage.kind == Storage::Kind::stack && computed_lane_bits(word.next) != 0)) {
        ends.clear();
        for (unsigned end = bits; end <= 64; end += bits) ends.push_back(end);
      }
    }
    unsigned low = 0;
    for (const unsigned end : ends) {
      Storage storage = word.storage;
      if (storage.kind == Storage::Kind::word) storage.low = low;
      if (storage.kind == Storage::Kind::stack) storage.address = storage.address + low / 8;
      lanes.push_back({storage, end - low});
      low = end;
    }
  }
  return lanes;
}

void write_storage(const Storage& storage, Term value, State& state, Run& run) {
  if (storage.kind == Storage::Kind::flag) {
    state.flags[storage.index] = value;
    state.is_undefined[storage.index] = like(value, 0);
  } else if (storage.kind == Storage::Kind::word) {
    Lanes bytes = recut(std::array{state.words[storage.index]}, 8);
    std::ranges::copy(recut(std::array{value}, 8), &bytes[storage.low / 8]);
    state.words[storage.index] = concat(bytes);
  } else if (const auto place = run.stack.claim(storage.address, value->bits / 8)) {
    Stack::store(state, *place, 0, value, state.guard, 0);
  }
}

Round run_round(Inputs& inputs, const LoopNest& nest, const Run& before, const Arrival& arrival,
                std::span<const Piece> pieces) {
  Run run(nest.program(), inputs, before.stack.red_zone());
  Arrival start = arrival;
  start.state.guard = inputs.entry().guard;
  start.state.memory = Memory(inputs, {.abstracts_stores = true});
  Round round{.repeats = ~start.state.guard};
  for (const auto& [storage, bits] : pieces) {
    Term now = read_storage(storage, bits, arrival.state, before);
    if (!inputs.depends_on_rsp(now)) now = inputs.terms().variable(bits);
    write_storage(storage, now, start.state, run);
    round.values.push_back({storage, now, now});
  }
  RunOptions options{.passes = nest.passes(0), .red_zone = before.stack.red_zone()};
  options.max_terms += inputs.terms().size();
  for (auto& [cut, passes] : options.passes)
    passes = cut != arrival.instruction && nest.is_within(cut, arrival.instruction) ? 1 : 0;
  run = explore(std::move(run), std::move(start), inputs, options);
  for (const Arrival& back : std::span(run.arrivals).subspan(1)) {
    if (back.instruction != arrival.instruction) continue;
    round.repeats = back.state.guard;
    for (CarriedValue& value : round.values)
      value.next = read_storage(value.storage, value.now->bits, back.state, run);
    round.accesses = run.footprint.extents();
    std::erase_if(round.accesses,
                  [&](const Extent& it) { return (it.guard & round.repeats)->is(0); });
  }
  return round;
}

}  // namespace

const CarriedValue* Round::find(Term now) const {
  const auto found = std::ranges::find(values, now, &CarriedValue::now);
  return found == values.end() ? nullptr : &*found;
}

bool Round::is_invariant(Term term) const {
  return std::ranges::all_of(unknowns_in({&term, 1}), [&](Term unknown) {
    const CarriedValue* const value = find(unknown);
    return value == nullptr || value->next == value->now;
  });
}

TermMap<Term> Round::earlier(uint64_t rounds) const {
  TermMap<Term> before;
  for (const auto& [storage, now, next] : values) {
    if (now->kind != Kind::variable) continue;
    const Term step = next - now;
    if (next->is_constant()) {
      before[now] = next;
    } else if (!has_cell(step) && is_invariant(step)) {
      before[now] = now - step * like(now, rounds);
    }
  }
  return before;
}

bool Round::is_affine(Term term) const {
  return std::ranges::all_of(unknowns_in({&term, 1}), [&](Term unknown) {
    const CarriedValue* const value = find(unknown);
    if (value == nullptr || value->next->is_constant()) return true;
    const Term step = value->next - value->now;
    return !has_cell(step) && is_invariant(step);
  });
}

unsigned Round::element_bits() const {
  uint64_t bytes = sizeof(uint64_t);
  for (const Extent& access : accesses) bytes = std::min(bytes, std::bit_floor(access.size));
  return static_cast<unsigned>(8 * bytes);
}

uint64_t Round::stride() const {
  const TermMap<Term> before = earlier(1);
  // Small numbers do not wrap around, as an index of 32 bits may.
  Samples small(2, [&](Term unknown, Samples&) {
    const CarriedValue* const value = find(unknown);
    if (value != nullptr && value->next->is_constant()) return Values(2, value->next->value);
    return Values{(4096 + unknown->id % 97) & unknown->ones(),
                  (8192 + unknown->id % 89) & unknown->ones()};
  });
  uint64_t longest = 0;
  for (const Extent& access : accesses) {
    const Term address = access.start.base;
    if (has_cell(address) || !is_affine(address)) continue;
    const Values& steps = small(address - substitute(address, before));
    if (steps[0] != steps[1]) return 0;
    longest = std::max(longest, static_cast<uint64_t>(std::abs(static_cast<int64_t>(steps[0]))));
  }
  return longest;
}

bool is_copy_of_target(const BySide<Round>& rounds,
                       const std::function<Term(size_t side, const CarriedValue&)>& at_start) {
  // Each side's addresses and test, in its first round and in its second.
  BySide<std::set<std::tuple<Term, uint64_t, bool>>> seen;
  for (const size_t side : kSides) {
    TermMap<Term> values;
    for (const CarriedValue& value : rounds[side].values) values[value.now] = at_start(side, value);
    for (int count = 0; count < 2; ++count) {
      seen[side].emplace(substitute_everywhere(rounds[side].repeats, values), 0, false);
      for (const Extent& access : rounds[side].accesses)
        seen[side].emplace(substitute_everywhere(access.start.address(), values), access.size,
                           access.is_write);
      TermMap<Term> next;
      for (const CarriedValue& value : rounds[side].values)
        next[value.now] = substitute_everywhere(value.next, values);
      values = std::move(next);
    }
  }
  return seen[kTarget] == seen[kRewrite];
}

Term read_storage(const Storage& storage, unsigned bits, const State& state, const Run& run) {
  if (storage.kind == Storage::Kind::flag) return state.used_flag(storage.index);
  if (storage.kind == Storage::Kind::word)
    return extract(state.words[storage.index], storage.low, bits);
  Stack stack = run.stack;
  const std::optional<Stack::Place> place = stack.claim(storage.address, bits / 8);
  std::vector<Slice> bytes;
  for (int64_t i = 0; place && i < bits / 8; ++i) {
    const auto byte = state.stack.find({place->anchor, place->least + i});
    if (byte != state.stack.end()) bytes.push_back(byte->second);
  }
  return bytes.size() == bits / 8 ? join_bytes(bytes) : state.guard->owner->variable(bits);
}

Round idle_round(Inputs& inputs, const LoopNest& nest, const Run& run, const Arrival& arrival) {
  Round round{.repeats = inputs.entry().guard};
  for (const auto& [storage, bits] : whole_pieces(nest, arrival)) {
    const Term held = read_storage(storage, bits, arrival.state, run);
    const Term now = inputs.depends_on_rsp(held) ? held : inputs.terms().variable(bits);
    round.values.push_back({storage, now, now});
  }
  return round;
}

Round round_from(Inputs& inputs, const LoopNest& nest, const Run& run, const Arrival& arrival,
                 unsigned element_bits) {
  const Round by_words = run_round(inputs, nest, run, arrival, whole_pieces(nest, arrival));
  return run_round(inputs, nest, run, arrival, lane_pieces(by_words.values, element_bits));
}

}  // namespace supo::proof
