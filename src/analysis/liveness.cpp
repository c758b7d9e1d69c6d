// Liveness in two steps. The first summarises the way from each instruction to a return, whoever
// the caller is. The second passes what callers read down to their callees:
//
//     g:  mov ecx, edi      reads edi; passes all but rax and rcx
//         call f            so ecx is live after f, and r8 too, which this passes on to h
//         add eax, ecx
//         ret
//     h:  call g
//         add eax, r8d
//
// A function in another file kills nothing here, unless it is the C library's. If code reads a
// caller-saved register after a call, that is a result, or the compiler knew that the callee keeps
// it (as with ms_abi).

#include "analysis/liveness.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <bit>
#include <numeric>
#include <queue>
#include <utility>

namespace supo::analysis {
namespace {

using x86::RegisterSet;
namespace abi = x86::abi;
using Dependents = std::vector<boost::container::small_vector<uint32_t, 2>>;

constexpr RegisterSet kEverything = RegisterSet::everything();
constexpr Summary kReturn{{}, kEverything, {}, true};
constexpr Summary kUnknown{kEverything, kEverything, {}, true};
/// An unwinder or a signal handler may take over, and go on in a caller.
constexpr Summary kDeadEnd{abi::kCalleeSaved};
constexpr Summary kThrow{{}, abi::kCalleeSaved, {}, true};

Summary summary_of(Import import) {
  RegisterSet reads = x86::gpr(x86::rsp);
  const auto add_vectors = [&](unsigned count, unsigned bits) {
    for (unsigned i = 0; i < count; ++i) reads |= x86::vector(i, bits);
  };
  switch (import) {
    case Import::unknown: return {abi::kArguments, kEverything, {}, true};
    case Import::of_floats: add_vectors(2, 128); break;
    case Import::of_glibc:
      add_vectors(abi::kVectorArguments, 128);
      reads |= x86::gpr(x86::rax, 8);
      [[fallthrough]];
    case Import::of_integers:
      for (const auto argument : abi::kIntegerArguments) reads |= x86::gpr(argument);
  }
  return {reads, abi::kCalleeSaved, {}, true};
}

Summary either(const Summary& a, const Summary& b) {
  return {a.reads | b.reads, a.passes | b.passes, a.changes | b.changes, a.returns || b.returns};
}

Summary in_sequence(const Summary& first, const Summary& second) {
  const bool returns = first.returns && second.returns;
  return {first.reads | (first.passes & second.reads), first.passes & second.passes,
          returns ? first.changes | second.changes : RegisterSet(), returns};
}

/// Updates each of `dependents.size()` items, and again whenever `update` says that an item which
/// it depends on has changed. Passes from the last item to the first gather many changes into one.
template <typename Update>
void iterate(const Dependents& dependents, Update update) {
  std::vector<uint32_t> later(dependents.size());
  std::iota(later.begin(), later.end(), 0);
  std::vector<bool> is_pending(dependents.size(), true);
  while (!later.empty()) {
    std::priority_queue pass(std::less<>(), std::exchange(later, {}));
    while (!pass.empty()) {
      const uint32_t item = pass.top();
      pass.pop();
      is_pending[item] = false;
      if (!update(item)) continue;
      for (const uint32_t dependent : dependents[item]) {
        if (is_pending[dependent]) continue;
        is_pending[dependent] = true;
        dependent < item ? pass.push(dependent) : later.push_back(dependent);
      }
    }
  }
}

/// Where an indirect call or jump may go with a private convention: with -mcmodel=large, or in
/// hand-written code, a call whose callee is well known goes through a register.
std::span<const RoutineId> named_callees(const FlowGraph& graph, const Node& node) {
  if (!node.is_indirect || node.table != kNoTable) return {};
  return graph.routines[node.routine].addresses_taken;
}

/// One way into a routine, and what happens after it returns until `caller` does.
struct Entrance {
  RoutineId caller = 0;
  Summary continuation;
};

}  // namespace

Liveness::Liveness(const FlowGraph& graph)
    : summaries_(graph.nodes.size() + graph.tables.size()), after_calls_(graph.routines.size()) {
  solve_summaries(graph);
  solve_returns(graph);
}

RegisterSet Liveness::live_before(const FlowGraph& graph, NodeId node,
                                  RegisterSet at_return) const {
  if (node == kNoNode || graph.nodes[node].is_padding) return kEverything;
  const RoutineId routine = graph.nodes[node].routine;
  // What a function changes without saving it may be a global register variable, which any callee
  // or signal handler can read.
  const RegisterSet never_saved = abi::kCalleeSaved - graph.routines[routine].spilled;
  return summaries_[node].reads | (summaries_[node].passes & at_return) | never_saved |
         graph.routines[routine].frame_pointers | x86::gpr(x86::rsp);
}

Summary Liveness::summarise(const FlowGraph& graph, const Node& node) const {
  if (node.is_unknown) return kUnknown;
  Summary taken = node.is_return ? kReturn : summary(node.target);
  if (node.table != kNoTable) taken = summaries_[graph.nodes.size() + node.table];
  if (node.leaves_file) taken = either(taken, summary_of(node.import));
  for (const RoutineId callee : named_callees(graph, node)) {
    taken.reads |= summary(graph.routines[callee].entry).reads;
  }
  const Summary next = summary(node.next);
  const Summary own{node.usage->reads, kEverything - node.usage->kills, node.usage->writes, true};
  Summary rest = node.is_call ? in_sequence(taken, next) : either(taken, next);
  if (node.next == kNoNode &&
      (node.is_call || (node.target == kNoNode && node.table == kNoTable && !taken.returns))) {
    rest = either(rest, kDeadEnd);
  }
  return either(in_sequence(own, rest), in_sequence(kThrow, summary(node.landing_pad)));
}

Summary Liveness::summarise(std::span<const NodeId> table) const {
  Summary any;
  for (const NodeId target : table) any = either(any, summary(target));
  return any;
}

void Liveness::solve_summaries(const FlowGraph& graph) {
  const auto first_table = static_cast<NodeId>(graph.nodes.size());
  Dependents predecessors(summaries_.size());
  for (NodeId id = 0; id < first_table; ++id) {
    const Node& node = graph.nodes[id];
    for (const NodeId successor : {node.next, node.target, node.landing_pad}) {
      if (successor != kNoNode) predecessors[successor].push_back(id);
    }
    for (const RoutineId callee : named_callees(graph, node)) {
      const NodeId entry = graph.routines[callee].entry;
      if (entry != kNoNode) predecessors[entry].push_back(id);
    }
    if (node.table != kNoTable) predecessors[first_table + node.table].push_back(id);
  }
  for (TableId table = 0; table < graph.tables.size(); ++table) {
    for (const NodeId target : graph.tables[table])
      predecessors[target].push_back(first_table + table);
  }
  iterate(predecessors, [&](NodeId id) {
    const Summary now = id < first_table ? summarise(graph, graph.nodes[id])
                                         : summarise(graph.tables[id - first_table]);
    return std::exchange(summaries_[id], now) != now;
  });
}

void Liveness::solve_returns(const FlowGraph& graph) {
  std::vector<std::vector<Entrance>> entrances(graph.routines.size());
  Dependents callees(graph.routines.size());
  const auto enter = [&](const Node& from, RoutineId callee, bool is_call) {
    if (!is_call && callee == from.routine) return;
    entrances[callee].push_back({from.routine, is_call ? summary(from.next) : kReturn});
    callees[from.routine].push_back(callee);
  };
  for (const Node& node : graph.nodes) {
    if (node.target != kNoNode) enter(node, graph.nodes[node.target].routine, node.is_call);
    if (node.next != kNoNode) enter(node, graph.nodes[node.next].routine, false);
    if (node.landing_pad != kNoNode) enter(node, graph.nodes[node.landing_pad].routine, false);
    if (node.table != kNoTable) {
      for (const NodeId target : graph.tables[node.table])
        enter(node, graph.nodes[target].routine, false);
    }
    for (const RoutineId callee : named_callees(graph, node)) enter(node, callee, node.is_call);
  }
  // One that saves several scratch registers may leave it to its callees to keep the others.
  const auto left_for_callers = [&](const Routine& routine) {
    const RegisterSet saved = restored_by(routine) & abi::kCallerSaved;
    const bool keeps_all = std::popcount(saved.indices(x86::RegisterFile::gpr)) > 1;
    return abi::kResults |
           (keeps_all ? kEverything - summary(routine.entry).changes.widened() : RegisterSet());
  };
  iterate(callees, [&](RoutineId routine) {
    RegisterSet live;
    for (const auto& [caller, continuation] : entrances[routine]) {
      live |=
          abi::kCalleeSaved | continuation.reads |
          (continuation.passes & (left_for_callers(graph.routines[caller]) | after_calls_[caller]));
    }
    return std::exchange(after_calls_[routine], live) != live;
  });
}

}  // namespace supo::analysis
