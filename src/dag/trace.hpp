// Symbolic execution that unrolls loops and merges paths, so that branches become selects:
//
//   cmp edi, esi; jle 1f; mov [rdx], edi; mov esi, edi; 1:
//
// leaves esi = (esi < edi ? edi : esi), and stores edi at rdx if esi < edi.
#pragma once

#include "cfg/graph.hpp"
#include "dag/analysis.hpp"
#include "dag/execute.hpp"
#include "dag/liveness.hpp"

namespace supo::dag {

struct StoredByte {
  Slice slice;
  Value condition = nullptr;  ///< The byte is written only if this holds.

  bool operator==(const StoredByte&) const = default;
};
using Stores = std::map<Place, StoredByte>;

struct State {
  Registers registers;
  Stores stores;
  std::vector<Value> path;  ///< The conditions that all hold on the way here.
};

/// A way out of the code that was traced.
struct Departure {
  uint32_t instruction = 0;
  bool is_taken = true;  ///< False if it falls through a branch.
  State state;
};

class Tracer {
 public:
  /// All three must outlive it.
  Tracer(Analysis& analysis, const x86::Program& program, const contract::Contract& contract);

  [[nodiscard]] const cfg::Graph& control() const { return control_; }
  [[nodiscard]] const Liveness& liveness() const { return liveness_; }
  [[nodiscard]] State fresh_state() const { return {Registers(analysis_.graph, 32)}; }

  /// Whether a branch has gone both ways.
  [[nodiscard]] bool has_forked() const { return has_forked_; }
  /// How many instructions it has run.
  [[nodiscard]] size_t steps() const { return steps_; }

  /// The whole program, to its one exit. Like round(), it throws Unsupported if that takes too
  /// long, as it does when data decides the rounds of a loop.
  Departure run() { return run(fresh_state()); }
  Departure run(const State& start);
  /// A fresh state at the loop's head, with what the code before has plainly left in the registers
  /// of `kept`: constants, addresses of symbols, and zeros in the high bits.
  State state_at(const cfg::Loop& loop, x86::RegisterSet kept);
  /// One round. Gives the state that comes back to the head, and adds those that leave.
  std::optional<State> round(const cfg::Loop& loop, State start,
                             std::vector<Departure>& departures);

 private:
  void sweep(uint32_t begin, uint32_t end, const cfg::Loop* loop);
  void step(cfg::Node node);
  void go(cfg::Node from, bool is_taken, State state);
  void merge(State& into, const State& other, x86::RegisterSet live);

  Analysis& analysis_;
  const x86::Program& program_;
  const contract::Contract& contract_;
  cfg::Graph control_;
  Liveness liveness_;
  const cfg::Loop* bounds_ = nullptr;          ///< The loop that round() stays in.
  std::vector<std::optional<State>> waiting_;  ///< By instruction.
  std::vector<Departure> departures_;
  size_t steps_ = 0;
  bool has_forked_ = false;
};

/// Of a list that may be empty.
Value conjunction(Graph& graph, std::span<const Value> conditions);

}  // namespace supo::dag
