#include "dag/trace.hpp"

#include <algorithm>
#include <utility>

#include "semantics/effects.hpp"
#include "support/error.hpp"
#include "support/random.hpp"

namespace supo::dag {
namespace {

constexpr size_t kMostSteps = 12'000;
constexpr size_t kMostNodes = 200'000;
/// A round of a loop that is longer than this, in conditions, is taken never to end.
constexpr size_t kLongestPath = 80;
constexpr uint64_t kMostDeclaredBytes = 4096;
constexpr Int128 kMostChoicesOfAddress = 32;

/// Whether it holds by logic alone, as far as random truth values for its comparisons show.
bool is_tautology(Value condition) {
  for (uint64_t seed = 0; seed < 16; ++seed) {
    std::unordered_map<Value, uint64_t> known;
    const auto truth = [&](const auto& self, Value it) -> uint64_t {
      if (known.contains(it)) return known[it];
      const auto arg = [&](size_t i) { return self(self, it->args[i]); };
      return known[it] = it->is_constant()     ? -it->immediate
                         : it->is(Op::bit_not) ? ~arg(0)
                         : it->is(Op::bit_and) ? arg(0) & arg(1)
                         : it->is(Op::bit_or)  ? arg(0) | arg(1)
                                               : mix(mix(seed + 1) + it->id);
    };
    if (~truth(truth, condition) != 0) return false;
  }
  return true;
}

Value either(Graph& graph, Value a, Value b) {
  const Value one = graph.apply(Op::bit_or, a, b);
  return is_tautology(one) ? graph.constant(1, 1) : one;
}

/// `then` where the condition holds, and `otherwise` elsewhere. Either may be no store at all.
StoredByte choose(Graph& graph, Value condition, StoredByte then, StoredByte otherwise) {
  const auto when = [&](Value side, const StoredByte& byte) {
    return byte.condition ? graph.apply(Op::bit_and, side, byte.condition) : graph.constant(1, 0);
  };
  const Value is_written =
      then.condition == otherwise.condition
          ? then.condition
          : either(graph, when(condition, then), when(graph.negation(condition), otherwise));
  if (!then.condition || !otherwise.condition)
    return {(then.condition ? then : otherwise).slice, is_written};
  Slice a = then.slice;
  Slice b = otherwise.slice;
  if (a.low != b.low || a.whole->bits != b.whole->bits) {
    a = {graph.extract(a.whole, a.low, 8)};
    b = {graph.extract(b.whole, b.low, 8)};
  }
  return {{graph.select(condition, a.whole, b.whole), a.low}, is_written};
}

/// Decides comparisons such as p + 8 < p + 64, since no array wraps around.
Value with_pointers_compared(Analysis& analysis, Value condition) {
  Graph& graph = analysis.graph;
  const std::vector<Value>& args = condition->args;
  if (condition->is(Op::equal) || condition->is(Op::less_unsigned)) {
    if (args[0]->bits != 64) return condition;
    Sum gap = analysis.sums.of(args[0], 64);
    if (!gap.add(analysis.sums.of(args[1], 64), -1).terms.empty()) return condition;
    return graph.constant(
        1, (condition->is(Op::equal) ? gap.constant == 0 : gap.constant < 0) ? 1 : 0);
  }
  if (args.empty() || args[0]->bits != 1) return condition;
  std::vector<Value> decided;
  for (const Value arg : args) decided.push_back(with_pointers_compared(analysis, arg));
  return graph.apply(condition->op, 1, decided);
}

/// Visits each 64 bits of the general and vector registers of a set.
template <typename Visit>
void for_each_word(x86::RegisterSet set, Visit visit) {
  for (const x86::RegisterFile file : {x86::RegisterFile::gpr, x86::RegisterFile::vector}) {
    for_each_bit(set.indices(file), [&](unsigned index) {
      for (unsigned low = 0; low < x86::register_bits(file); low += 64)
        visit(x86::whole_register(file, index), low);
    });
  }
}

class TracedMemory final : public Memory {
 public:
  TracedMemory(Analysis& analysis, const x86::Program& program, Stores& stores)
      : analysis_(analysis), graph_(analysis.graph), program_(program), stores_(stores) {}

  Value load(Value address, unsigned bits) override {
    Sum sum = analysis_.addresses.of(address, 64);
    for (const auto& [term, multiple] : sum.terms) {
      const std::optional<Input> input = Input::of(term);
      if (!input || input->kind != Input::Kind::symbol || multiple != 1) continue;
      const x86::Symbol& symbol = program_.symbols[input->index];
      if (symbol.kind != x86::Symbol::Kind::constant) continue;
      sum.terms.erase(sum.terms.find(term));
      return graph_.lookup(symbol.bytes, analysis_.sums.value(sum), bits);
    }
    Value result = nullptr;
    for (const auto& [condition, place] : places_of(sum))
      result = result ? graph_.select(condition, load(place, bits), result) : load(place, bits);
    return result;
  }

  void store(Value address, Value value) override {
    for (const auto& [condition, place] : places_of(analysis_.addresses.of(address, 64))) {
      for (unsigned i = 0; i < value->bits / 8; ++i) {
        StoredByte& byte = stores_[place + i];
        const StoredByte written{{value, 8 * i}, graph_.constant(1, 1)};
        byte = condition->equals(1) ? written : choose(graph_, condition, written, byte);
      }
    }
  }

 private:
  /// Merged paths may leave a choice among a few offsets. Each comes with its condition.
  std::vector<std::pair<Value, Place>> places_of(Sum address) {
    Sum choice;
    for (const auto& [term, multiple] : address.terms) {
      const Value inner = term->is_resize() ? term->args[0] : term;
      if (inner->is(Op::select)) choice.terms[term] = multiple;
    }
    const Value offset = analysis_.sums.value(choice);
    const Range& range = analysis_.ranges.of(offset);
    const int64_t stride = int64_t{1} << std::min(std::countr_zero(range.ones), 8);
    const bool is_choice = range.as_signed.span() / stride < kMostChoicesOfAddress;
    if (is_choice) address.add(choice, -1);
    const Place start{analysis_.sums.value({address.terms}), address.constant};
    if (!is_choice) return {{graph_.constant(1, 1), start}};
    std::vector<std::pair<Value, Place>> places;
    for (auto i = static_cast<int64_t>(range.as_signed.low); i <= range.as_signed.high; i += stride)
      places.emplace_back(graph_.apply(Op::equal, offset, static_cast<uint64_t>(i)), start + i);
    return places;
  }

  Value load(Place place, unsigned bits) {
    std::vector<Slice> slices;
    Value condition = nullptr;
    bool is_uniform = true;
    for (unsigned i = 0; i < bits / 8; ++i) {
      const auto found = stores_.find(place + i);
      const StoredByte byte = found != stores_.end() ? found->second : StoredByte();
      is_uniform &= i == 0 || byte.condition == condition;
      condition = byte.condition;
      slices.push_back(byte.slice);
    }
    if (!is_uniform) {
      const std::array halves{load(place, bits / 2), load(place + bits / 16, bits / 2)};
      return graph_.concat(halves);
    }
    if (condition != nullptr && condition->equals(1)) return graph_.join(slices);
    analysis_.loads.allow(place, bits / 8);
    const Value old = analysis_.loads.at(place, bits);
    return condition != nullptr ? graph_.select(condition, graph_.join(slices), old) : old;
  }

  Analysis& analysis_;
  Graph& graph_;
  const x86::Program& program_;
  Stores& stores_;
};

}  // namespace

Value conjunction(Graph& graph, std::span<const Value> conditions) {
  Value all = graph.constant(1, 1);
  for (const Value condition : conditions) all = graph.apply(Op::bit_and, all, condition);
  return all;
}

Tracer::Tracer(Analysis& analysis, const x86::Program& program, const contract::Contract& contract)
    : analysis_(analysis),
      program_(program),
      contract_(contract),
      control_(cfg::graph_of(program.code)),
      liveness_(program, contract, contract.live_out()),
      waiting_(control_.size()) {}

Departure Tracer::run(const State& start) {
  for (const contract::Parameter& parameter : contract_.parameters) {
    if (parameter.reg && parameter.is_pointer) {
      analysis_.loads.allow({start.registers.read(*parameter.reg)},
                            std::min(parameter.declared_bytes, kMostDeclaredBytes));
    }
  }
  waiting_[0] = start;
  sweep(0, static_cast<uint32_t>(control_.order().size()), nullptr);
  if (departures_.empty()) fail<Unsupported>("it never ends");
  Departure end = std::move(departures_[0]);
  for (const Departure& other : std::span(departures_).subspan(1)) {
    if (program_.code[other.instruction].address != program_.code[end.instruction].address)
      fail<Unsupported>("it has several exits");
    merge(end.state, other.state, liveness_.leaving[end.instruction]);
  }
  return end;
}

State Tracer::state_at(const cfg::Loop& loop, x86::RegisterSet kept) {
  Graph& graph = analysis_.graph;
  const cfg::Dominators dominators(control_);
  Registers before = fresh_state().registers;
  const auto forget = [&](x86::RegisterSet written) {
    for_each_word(
        written, [&](x86::Register reg, unsigned low) { before.write(reg, low, graph.fresh(64)); });
  };
  for (const cfg::Node node : control_.order().first(loop.begin)) {
    const x86::Instruction& instruction = program_.code[node];
    Stores none;
    TracedMemory memory(analysis_, program_, none);
    const bool is_sure = dominators.dominates(node, loop.head) &&
                         (control_.loop_of(node) == nullptr ||
                          control_.contains(*control_.loop_of(node), loop.head));
    if (is_sure) execute(instruction, liveness_.after[node], before, memory);
    if (!is_sure) forget(semantics::effects(instruction).writes);
  }
  State state = fresh_state();
  for_each_word(kept & liveness_.before[loop.head], [&](x86::Register reg, unsigned low) {
    const Value value = before.read(reg, low, 64);
    const bool is_known = std::ranges::all_of(parts_of({&value, 1}), [](Value part) {
      return !part->is_variable() || Input::of(part).value_or(Input()).kind == Input::Kind::symbol;
    });
    const unsigned bits =
        std::bit_ceil<unsigned>(std::bit_width(analysis_.ranges.of(value).ones | 0xff));
    if (is_known || (bits < 64 && reg.file == x86::RegisterFile::gpr))
      state.registers.write(
          reg, low, is_known ? value : graph.resize(state.registers.read(reg, low, bits), 64));
  });
  return state;
}

std::optional<State> Tracer::round(const cfg::Loop& loop, State start,
                                   std::vector<Departure>& departures) {
  bounds_ = &loop;
  start.path.clear();
  waiting_[loop.head] = std::move(start);
  sweep(loop.begin, loop.end, &loop);
  std::ranges::move(std::exchange(departures_, {}), std::back_inserter(departures));
  return std::exchange(waiting_[loop.head], std::nullopt);
}

void Tracer::sweep(uint32_t begin, uint32_t end, const cfg::Loop* loop) {
  const auto is_waiting = [&](cfg::Node node) { return waiting_[node].has_value(); };
  for (uint32_t position = begin; position < end; ++position) {
    const cfg::Node node = control_.order()[position];
    const cfg::Loop* const inner = control_.loop_of(node);
    if (inner != loop && inner != nullptr && inner->head == node) {
      while (std::ranges::any_of(control_.nodes_of(*inner), is_waiting))
        sweep(inner->begin, inner->end, inner);
      position = inner->end - 1;
    } else if (is_waiting(node)) {
      step(node);
    }
  }
}

void Tracer::step(cfg::Node node) {
  State state = std::exchange(waiting_[node], std::nullopt).value_or(fresh_state());
  if (++steps_ > kMostSteps || analysis_.graph.size() > kMostNodes ||
      state.path.size() > kLongestPath || node == program_.code.size()) {
    fail<Unsupported>("it runs too long");
  }
  const x86::Instruction& instruction = program_.code[node];
  TracedMemory memory(analysis_, program_, state.stores);
  Value condition = execute(instruction, liveness_.after[node], state.registers, memory);
  if (condition != nullptr) condition = with_pointers_compared(analysis_, condition);
  if (condition == nullptr || condition->is_constant()) {
    const bool is_taken =
        condition ? condition->equals(1) : instruction.form().flow != x86::Flow::next;
    return go(node, is_taken, std::move(state));
  }
  has_forked_ = true;
  State taken = state;
  taken.path.push_back(condition);
  state.path.push_back(analysis_.graph.negation(condition));
  go(node, true, std::move(taken));
  go(node, false, std::move(state));
}

void Tracer::go(cfg::Node from, bool is_taken, State state) {
  const x86::Instruction& instruction = program_.code[from];
  const cfg::Node to = is_taken ? static_cast<cfg::Node>(instruction.immediate) : from + 1;
  if ((is_taken && is_exit(instruction)) ||
      (bounds_ != nullptr && !control_.contains(*bounds_, to))) {
    departures_.push_back({from, is_taken, std::move(state)});
  } else if (std::optional<State>& other = waiting_[to]) {
    merge(*other, state, liveness_.before[to]);
  } else {
    other = std::move(state);
  }
}

void Tracer::merge(State& into, const State& other, x86::RegisterSet live) {
  Graph& graph = analysis_.graph;
  const auto [ours, theirs] = std::ranges::mismatch(into.path, other.path);
  const Value is_ours = conjunction(graph, {ours, into.path.end()});
  const Value is_theirs = conjunction(graph, {theirs, other.path.end()});
  const Value condition =
      analysis_.height(is_ours) < analysis_.height(is_theirs) ? graph.negation(is_ours) : is_theirs;
  into.path.erase(ours, into.path.end());
  if (const Value one = either(graph, is_ours, is_theirs); !one->equals(1))
    into.path.push_back(one);

  into.registers.merge(condition, other.registers, live);
  for (const auto& [place, byte] : other.stores) into.stores.try_emplace(place);
  for (auto& [place, byte] : into.stores) {
    const auto found = other.stores.find(place);
    const StoredByte then = found != other.stores.end() ? found->second : StoredByte();
    if (then != byte) byte = choose(graph, condition, then, byte);
  }
}

}  // namespace supo::dag
