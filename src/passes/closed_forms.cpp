// Newton's forward differences. If a register's third difference over the rounds is zero, then
// after n rounds it is
//
//   r + n * d1 + n * (n - 1) / 2 * d2
//
// The loop stays for its last round, which leaves everything else as it should be.
#include "mir/lower.hpp"
#include "passes/counted_loop.hpp"
#include "passes/passes.hpp"
#include "support/error.hpp"

namespace supo::passes {
namespace {

using dag::Op;
using dag::Value;

/// `values` are those of one register after no round, one round, and so on.
Value extrapolate(dag::Analysis& analysis, std::vector<Value> values, Value rounds) {
  dag::Graph& graph = analysis.graph;
  const unsigned bits = values[0]->bits;
  std::vector<dag::Sum> differences;
  for (const Value value : values) differences.push_back(analysis.sums.of(value, bits));
  for (size_t order = 1; order < differences.size(); ++order) {
    for (size_t i = differences.size(); i-- > order;)
      differences[i].add(differences[i - 1], -1, bits);
  }
  if (differences.back() != dag::Sum()) fail<Unsupported>("a value is no polynomial of the rounds");
  const Value less_one = graph.apply(Op::sub, rounds, 1);
  // The even factor is halved first, so that no bit is lost.
  const Value pairs = bits < 64
                          ? graph.apply(Op::shift_right, graph.apply(Op::mul, rounds, less_one), 1)
                          : graph.apply(Op::mul, graph.apply(Op::shift_right, rounds, 1),
                                        graph.apply(Op::bit_or, less_one, 1));
  const auto times = [&](Value factor, const dag::Sum& sum) {
    return graph.apply(Op::mul, graph.resize(factor, bits),
                       graph.resize(analysis.sums.value(sum), bits));
  };
  return graph.apply(Op::add, graph.apply(Op::add, values[0], times(rounds, differences[1])),
                     times(pairs, differences[2]));
}

x86::Program close(const Target& target, CountedLoop& loop, dag::Analysis& analysis) {
  dag::Graph& graph = analysis.graph;
  if (loop.has_stores || loop.has_early_exits ||
      (loop.is_ordered && !std::has_single_bit(static_cast<uint64_t>(loop.stride))))
    fail<Unsupported>("it does more than count");
  std::vector<x86::Register> registers;
  for (const CountedLoop::Counter& counter : loop.counters) registers.push_back(counter.reg);
  for (const CountedLoop::Carried& value : loop.carried) {
    if (value.is_needed_at_head) registers.push_back(value.reg);
  }
  std::vector<std::vector<Value>> histories(registers.size());
  for (unsigned round = 0; round <= 3; ++round) {
    const dag::Registers& now = loop.unroll(round).end.registers;
    for (size_t i = 0; i < registers.size(); ++i) histories[i].push_back(now.read(registers[i]));
  }
  // As many as pass the test.
  // An equation holds after a whole number of steps, so their odd factor divides out exactly.
  const int twos = std::countr_zero(static_cast<uint64_t>(loop.stride));
  const Value distance = graph.apply(Op::mul, graph.resize(loop.distance, loop.count_bits),
                                     odd_inverse(loop.stride >> twos));
  const Value gap = graph.apply(Op::sub, graph.resize(distance, 64), loop.is_strict ? 1 : 0);
  const Value rounds =
      graph.apply(Op::add, graph.apply(Op::shift_right, gap, twos), loop.is_ordered ? 1 : 0);

  auto [function, entry, head, test, exit, blocks] = loop.open();
  mir::Builder builder(function, entry);
  ScalarEmitter scalars(target, analysis, builder);
  if (loop.is_ordered) builder.branch(scalars.test(graph.negation(loop.goes_on)), head);
  std::vector<mir::Reg> finals;
  for (const std::vector<Value>& history : histories) {
    const mir::Reg value = scalars.get(extrapolate(analysis, history, rounds));
    finals.push_back(builder.copy(builder.gpr().as(value.bits), value));
  }
  for (size_t i = 0; i < registers.size(); ++i)
    builder.copy(builder.input(x86::gpr(registers[i].index)).as(finals[i].bits), finals[i]);
  builder.jump(head);
  // The last round needs no test.
  function.blocks[test].code.pop_back();
  function.blocks[test].next = exit;
  return mir::lower(mir::with_webs(std::move(function)), target.contract);
}

}  // namespace

Programs close_loops(const Target& target) {
  Programs programs;
  for_each_counted_loop(target, LastRound::rewritten,
                        [&](CountedLoop& loop, dag::Analysis& analysis) {
                          programs.push_back(close(target, loop, analysis));
                        });
  return programs;
}

}  // namespace supo::passes
