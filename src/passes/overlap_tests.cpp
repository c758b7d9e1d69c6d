#include "passes/overlap_tests.hpp"

#include <algorithm>

namespace supo::passes {
namespace {

using dag::Op;
using dag::Value;

/// The prover takes nearer arrays one distance at a time, which is slow if it must also divide by
/// the stride. So arrays that drift together go to the old loop at this distance.
constexpr int64_t kFarApart = 17 << 10;

/// The bytes that the rounds access from one base.
struct Span {
  dag::Place start;
  int64_t size = 0;
};

}  // namespace

std::vector<dag::Value> overlap_tests(const contract::Contract& contract, dag::Analysis& analysis,
                                      CountedLoop& loop, const Rounds& rounds) {
  if (has_separate_arrays(contract)) return {};
  std::map<Value, Span, dag::Sum::ById> stored;
  std::map<Value, Span, dag::Sum::ById> accessed;
  const auto extend = [](auto& spans, dag::Place place, int64_t size) {
    Span& span = spans.try_emplace(place.base, place).first->second;
    const int64_t end = std::max(span.start.offset + span.size, place.offset + size);
    span.start.offset = std::min(span.start.offset, place.offset);
    span.size = end - span.start.offset;
  };
  std::vector<Value> roots = rounds.early_exits;
  for (const auto& [place, byte] : rounds.end.stores) {
    extend(stored, place, 1);
    roots.insert(roots.end(), {byte.slice.whole, byte.condition});
  }
  for (const CountedLoop::Carried& each : loop.carried)
    roots.push_back(loop.value_in(rounds.end, each));
  roots.push_back(loop.distance);
  accessed = stored;
  for (const Value variable : analysis.loads.variables_in(roots)) {
    if (const dag::Place* const place = analysis.loads.place_of(variable))
      extend(accessed, *place, variable->bits / 8);
  }
  const Value rsp = rounds.end.registers.read(x86::gpr(x86::rsp));
  std::vector<Value> tests;
  for (const auto& [base, store] : stored) {
    for (const auto& [other_base, other] : accessed) {
      if (other_base == base || (stored.contains(other_base) && other_base->id < base->id))
        continue;
      if (contract.has_unaliased_slots && (base == rsp || other_base == rsp)) continue;
      dag::Sum gap = analysis.addresses.of(base, 64);
      gap.add(analysis.addresses.of(other_base, 64), -1);
      gap.constant += store.start.offset - other.start.offset;
      // Going up in step, a store harms only the loads of later rounds, which lie above it.
      const bool is_behind = !stored.contains(other_base) && loop.step_of(base) > 0 &&
                             loop.step_of(base) == loop.step_of(other_base) &&
                             store.size == other.size;
      int64_t least = is_behind ? 1 : 1 - store.size;
      int64_t end = other.size;
      if (loop.step_of(other_base) && !std::has_single_bit(static_cast<uint64_t>(loop.stride))) {
        if (loop.step_of(base) > loop.step_of(other_base)) least = -kFarApart;
        if (loop.step_of(base) < loop.step_of(other_base)) end = kFarApart;
      }
      gap.constant -= least;
      tests.push_back(analysis.graph.apply(Op::less_unsigned, analysis.sums.value(gap),
                                           static_cast<uint64_t>(end - least)));
    }
  }
  return tests;
}

}  // namespace supo::passes
