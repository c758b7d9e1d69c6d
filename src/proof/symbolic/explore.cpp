// Symbolic execution with state merging. States wait at instructions, and two that reach the
// same one become one, whose values choose by the path taken:
//
//        test edi, edi
//        jns 1f
//        neg edi
//     1: ...              one state, with edi = edi < 0 ? -edi : edi
//
// The graph's order sees to it that every state has arrived before an instruction runs. A loop is
// run again as long as a state waits at its head, so each round has one state for each instruction.
#include <algorithm>
#include <optional>
#include <utility>

#include "cfg/graph.hpp"
#include "proof/symbolic/dead_flags.hpp"
#include "proof/symbolic/interpret.hpp"
#include "proof/symbolic/masks.hpp"
#include "semantics/lift.hpp"
#include "x86/calls.hpp"
#include "x86/print.hpp"

namespace supo::proof {
namespace {

using x86::Flow;

constexpr unsigned kMaxFixedRounds = 1024;
constexpr size_t kMaxSteps = 200'000;

class Explorer {
 public:
  Explorer(Run run, Inputs& inputs, const RunOptions& options)
      : code_(run.program->code),
        graph_(cfg::graph_of(code_)),
        inputs_(inputs),
        options_(options),
        run_(std::move(run)),
        masks_(find_masks(code_)),
        passes_(options.passes) {
    for (const auto& [cut, passes] : passes_) unbounded_.insert(graph_.loop_of(cut));
  }

  Run explore(Arrival start) && {
    run_.faults = run_.outruns = inputs_.terms().truth(false);
    run_.memory = start.state.memory;
    if (!passes_.empty()) ++passes_.try_emplace(start.instruction).first->second;
    arrive(start.instruction, std::move(start.state));
    run_all(0, graph_.order().size());
    for (const auto& fault : run_.fault_events) run_.faults = run_.faults | fault.guard;
    run_.outruns = run_.outruns & ~run_.faults;
    for (const Exit& exit : run_.exits) run_.memory.merge(exit.state.memory);
    if (run_.exits.size() == 1) run_.exits[0].state.guard = inputs_.entry().guard;
    return std::move(run_);
  }

 private:
  /// Runs the instructions at these positions in the graph's order.
  void run_all(size_t begin, size_t end) {
    while (begin < end) {
      const cfg::Node next = graph_.order()[begin++];
      if (const cfg::Loop* const loop = graph_.loop_of(next);
          loop != nullptr && loop->head == next) {
        run_loop(*loop);
        begin = loop->end;
      } else {
        run_instruction(next);
      }
    }
  }

  void run_loop(const cfg::Loop& loop) {
    unsigned rounds = 0;
    unsigned fixed_rounds = 0;
    while (true) {
      const Term entered = run_instruction(loop.head);
      run_all(loop.begin + 1, loop.end);
      const auto again = waiting_.find(loop.head);
      if (again == waiting_.end()) return;
      if (unbounded_.contains(&loop)) continue;
      const Term guard = again->second.guard;
      if (guard == entered && ++fixed_rounds <= kMaxFixedRounds) continue;
      if (++rounds > options_.bound) {
        run_.outruns = either(run_.outruns, guard);
        waiting_.erase(again);
        return;
      }
    }
  }

  /// Gives the guard of the state that was waiting there, if one was.
  Term run_instruction(uint32_t index) {
    auto waiting = waiting_.extract(index);
    if (waiting.empty()) return {};
    if (++steps_ > kMaxSteps || inputs_.terms().size() > options_.max_terms) {
      fail<Unsupported>("the code is too long to prove{}",
                        graph_.loops().empty() ? "" : " once its loops are unrolled");
    }
    State& state = waiting.mapped();
    const Term guard = state.guard;
    if (const auto cut = passes_.find(index); cut != passes_.end()) {
      run_.arrivals.push_back({index, state, steps_});
      if (cut->second == 0) {
        run_.outruns = either(run_.outruns, guard);
        return guard;
      }
      --cut->second;
    }
    run_.visits[index].push_back(guard);
    if (index == code_.size()) {
      leave(Flow::ret, index, std::move(state));
      return guard;
    }
    try {
      execute(index, std::move(state));
    } catch (const Unsupported& error) {
      fail<Unsupported>("{} {}", x86::describe_instruction(*run_.program, index), error.what());
    }
    return guard;
  }

  void execute(uint32_t index, State state) {
    const Term rsp = state.rsp();
    const auto is = [&](const x86::Instruction& stand_in) {
      return inputs_.has_private_stack() && code_[index] == stand_in;
    };
    if (is(x86::return_stand_in())) run_.stack.leave_callee(state);
    const Step step{inputs_, options_, run_, state, index, steps_};
    const std::optional<State> before =
        masks_.contains(index) ? std::optional(state) : std::nullopt;
    if (!blocks_.contains(index)) lift_from(index);
    Term is_taken = interpret(step, blocks_.at(index));
    if (before) {
      for (const Term outcome : mask_outcomes(code_[index], *before, state))
        step.note(run_.masks, like(state.guard, 1), outcome);
    }
    if (inputs_.has_private_stack() && state.rsp() != rsp) run_.stack.follow_rsp(state);
    if (is(x86::call_stand_in())) run_.stack.enter_callee(state);

    const Flow flow = code_[index].form().flow;
    if (flow == Flow::next) return arrive(index + 1, std::move(state));
    if (flow == Flow::jump) return jump(index, std::move(state));
    if (flow != Flow::branch) return leave(flow, index, std::move(state));
    if (options_.doubts_constants && is_taken->is_constant())
      is_taken = is_taken->owner->variable(1);
    State taken = state;
    taken.guard = state.guard & is_taken;
    state.guard = state.guard & ~is_taken;
    if (!taken.guard->is(0)) jump(index, std::move(taken));
    if (!state.guard->is(0)) arrive(index + 1, std::move(state));
  }

  /// Lifts the instructions that certainly follow too, to see which flags they replace unread.
  void lift_from(uint32_t first) {
    uint32_t end = first + 1;
    while (end < code_.size() && code_[end - 1].form().flow == Flow::next &&
           !blocks_.contains(end) && semantics::is_modelled(code_[end].form())) {
      ++end;
    }
    x86::RegisterSet live = x86::RegisterSet::everything();
    while (end-- > first) live = drop_dead_flags(blocks_[end] = semantics::lift(code_[end]), live);
  }

  void jump(uint32_t index, State state) {
    if (!code_[index].jumps_within()) return leave(Flow::jump, index, std::move(state));
    arrive(static_cast<uint32_t>(code_[index].immediate), std::move(state));
  }

  void arrive(uint32_t index, State state) {
    if (const auto earlier = waiting_.find(index); earlier != waiting_.end()) {
      earlier->second.merge(state);
    } else {
      waiting_.emplace(index, std::move(state));
    }
  }

  void leave(Flow flow, uint32_t index, State state) {
    if (flow != Flow::call) {
      state.stack.clear();
    } else if (inputs_.has_private_stack()) {
      run_.stack.drop_red_zone(state);
    }
    const auto same = std::ranges::find_if(run_.exits, [&](const Exit& exit) {
      return exit.flow == flow && (flow == Flow::ret || exit.instruction == index);
    });
    if (same == run_.exits.end()) {
      run_.exits.push_back({flow, index, std::move(state)});
    } else {
      same->state.merge(state);
    }
  }

  std::span<const x86::Instruction> code_;
  cfg::Graph graph_;
  Inputs& inputs_;
  const RunOptions& options_;
  Run run_;
  std::set<uint32_t> masks_;
  std::unordered_map<uint32_t, semantics::Block> blocks_;
  std::map<uint32_t, unsigned> passes_;  ///< Those that are left.
  std::set<const cfg::Loop*> unbounded_;
  std::map<uint32_t, State> waiting_;
  size_t steps_ = 0;
};

}  // namespace

Run explore(const x86::Program& program, Inputs& inputs, const RunOptions& options) {
  Arrival start{0, inputs.entry()};
  start.state.memory = Memory(inputs, options.memory);
  return explore(Run(program, inputs, options.red_zone), std::move(start), inputs, options);
}

Run explore(Run run, Arrival start, Inputs& inputs, const RunOptions& options) {
  return Explorer(std::move(run), inputs, options).explore(std::move(start));
}

}  // namespace supo::proof
