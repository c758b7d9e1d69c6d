// Runs both arms of a branch, and chooses between their results:
//
//       cmp eax, ecx                    mov  esi, eax
//       jae 1f                          sub  esi, ecx
//       mov edx, ecx                    cmp  eax, ecx
//       jmp exit0             ->        cmovae eax, esi
//   1:  sub eax, ecx                    cmovb  edx, ecx
//       jmp exit0                       jmp  exit0
//
// That pays only where the branch is often mispredicted, so a workload must judge it. A load that
// only one arm makes reads the top of the stack when the other is taken. Both arms must store to
// the same places, or else to the stack. If an arm would leave early, the old code runs instead.
#include <algorithm>

#include "dag/execute.hpp"
#include "dag/liveness.hpp"
#include "mir/forms.hpp"
#include "mir/lift.hpp"
#include "mir/lower.hpp"
#include "passes/passes.hpp"
#include "passes/scalar.hpp"
#include "semantics/effects.hpp"
#include "support/error.hpp"
#include "support/random.hpp"

namespace supo::passes {
namespace {

using dag::Op;
using dag::Value;

/// The registers are often too few for some orders of the work.
constexpr unsigned kOrdersTried = 100;

/// The code from the start to one arm's exit.
struct Path final : dag::Memory {
  using Cell = std::pair<dag::Place, unsigned>;

  explicit Path(dag::Analysis& of) : analysis(&of), registers(of.graph, 32) {}

  [[nodiscard]] dag::Place place_of(Value address) const {
    const dag::Sum& sum = analysis->addresses.of(address, 64);
    return {analysis->sums.value({sum.terms}), sum.constant};
  }
  Value load(Value address, unsigned bits) override {
    const Cell cell{place_of(address), bits};
    if (stores.contains(cell)) return stores[cell];
    loads.insert(cell);
    return analysis->loads.at(cell.first, bits);
  }
  void store(Value address, Value value) override {
    stores[{place_of(address), value->bits}] = value;
  }

  dag::Analysis* analysis;
  dag::Registers registers;
  std::set<Cell> loads;
  std::map<Cell, Value> stores;
  std::vector<Value> early_exits;
  size_t exit = 0;
};

/// Drops each comparison whose result the flags still hold.
x86::Program without_repeated_comparisons(x86::Program program) {
  std::vector<x86::Instruction>& code = program.code;
  std::optional<x86::Instruction> in_flags;
  for (size_t i = 0; code[i].form().flow != x86::Flow::jump; ++i) {
    const semantics::Effects effects = semantics::effects(code[i]);
    if (code[i] == in_flags) {
      code.erase(code.begin() + static_cast<ptrdiff_t>(i--));
      for (x86::Instruction& jump : code) jump.immediate -= jump.jumps_within() ? 1 : 0;
    } else if (code[i].mnemonic() == ZYDIS_MNEMONIC_CMP && !effects.loads) {
      in_flags = code[i];
    } else if (in_flags && effects.writes.overlaps(x86::RegisterSet::status_flags() |
                                                   semantics::effects(*in_flags).reads)) {
      in_flags.reset();
    }
  }
  return program;
}

class BranchConverter {
 public:
  explicit BranchConverter(const Target& target)
      : target_(target),
        code_(target.program.code),
        liveness_(target.program, target.contract, {}) {
    const auto branch = static_cast<size_t>(
        std::ranges::find(code_, x86::Flow::branch, [](const auto& it) { return it.form().flow; }) -
        code_.begin());
    if (branch == code_.size()) fail<Unsupported>("it has no branch");
    for (size_t i = 0; i <= branch; ++i) condition_ = step(taken_, i);
    condition_ = analysis_.as_one_comparison(condition_);
    other_ = taken_;
    taken_.exit = branch;
    if (code_[branch].jumps_within()) run(taken_, static_cast<size_t>(code_[branch].immediate));
    run(other_, branch + 1);
    if (code_[taken_.exit].address.symbol != code_[other_.exit].address.symbol)
      fail<Unsupported>("its arms do not meet");
    guard_loads(taken_, other_, condition_);
    guard_loads(other_, taken_, graph_.negation(condition_));
    merge_stores();
    merge_registers();
  }

  /// Throws Unsupported.
  x86::Program emit(unsigned borrowed_count, Random& random) {
    auto [function, block_of] =
        mir::lift_as_allocated(target_.program, target_.contract, target_.cpu.features);
    const mir::BlockId entry = function.add_block();
    function.blocks[0].next = entry;
    function.layout.insert(function.layout.begin() + 1, entry);
    mir::Builder builder(function, entry);
    ScalarEmitter scalars(target_, analysis_, builder);
    for (const Path* path : {&taken_, &other_}) {
      for (const Value leaves : path->early_exits)
        builder.branch(scalars.test(when_on(*path, guarded(leaves))), block_of[0]);
    }
    if (taken_.early_exits.empty() && other_.early_exits.empty()) function.layout.resize(2);
    const std::vector<std::pair<x86::Register, mir::Reg>> borrowed =
        borrow(builder, borrowed_count, random);
    std::vector<mir::Output> outputs = emit_results(builder, scalars, random);
    for (const auto& [reg, copy] : borrowed)
      outputs.emplace_back(reg, builder.emit("movq", builder.gpr(), copy));
    builder.exit(target_.program.symbols[code_[other_.exit].address.symbol].name, outputs);
    return without_repeated_comparisons(
        mir::lower(mir::with_webs(std::move(function)), target_.contract));
  }

 private:
  /// In a random order, and in groups that each share one comparison.
  std::vector<mir::Output> emit_results(mir::Builder& builder, ScalarEmitter& scalars,
                                        Random& random) {
    std::vector<Value> order;
    for (const auto& [reg, value] : results_) order.push_back(value);
    for (const auto& [cell, value] : stores_) order.push_back(value);
    for (size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random.below(i)]);
    // Once every load has been made, a store need not wait.
    const bool stores_early = random.one_in(2);
    for (const Value variable : analysis_.loads.variables_in(order)) {
      if (stores_early && analysis_.loads.place_of(variable) != nullptr) scalars.get(variable);
    }
    std::map pending = stores_;
    for (std::span<const Value> rest = order; !rest.empty();) {
      const std::span<const Value> group = rest.first(1 + random.below(rest.size()));
      rest = rest.subspan(group.size());
      emit_group(builder, scalars, group);
      std::erase_if(pending, [&](const auto& store) {
        const auto& [cell, value] = store;
        if (!rest.empty() && !(stores_early && std::ranges::count(group, value) != 0)) return false;
        builder.emit("mov", scalars.address(cell.first).sized(cell.second),
                     scalars.get(value).as(cell.second));
        return true;
      });
    }
    std::vector<mir::Output> outputs;
    for (const auto& [reg, value] : results_) outputs.emplace_back(reg, scalars.get(value));
    return outputs;
  }

  /// A register that one arm leaves alone is the destination of its own conditional move.
  void emit_group(mir::Builder& builder, ScalarEmitter& scalars, std::span<const Value> group) {
    std::vector<Value> selects;
    for (const Value value : group) {
      const bool is_merge =
          value->is(Op::select) &&
          (value->args[0] == condition_ || value->args[0] == graph_.negation(condition_));
      if (is_merge) selects.push_back(value);
      for (const Value part : is_merge ? std::span(value->args).subspan(1) : std::span(&value, 1))
        scalars.get(part);
    }
    if (selects.empty()) return;
    const std::string holds = scalars.test(selects[0]->args[0]);
    const std::string fails = holds.starts_with('n') ? holds.substr(1) : "n" + holds;
    for (const Value select : selects) {
      const bool keeps_first = std::ranges::any_of(results_, [&](const auto& it) {
        return it.second == select && dag::Registers(graph_, 32).read(it.first) == select->args[1];
      });
      const mir::Reg kept = scalars.get(select->args[keeps_first ? 1 : 2]);
      scalars.bind(select,
                   builder.emit("cmov" + (keeps_first ? fails : holds), builder.gpr().as(kept.bits),
                                kept, scalars.get(select->args[keeps_first ? 2 : 1])));
    }
  }

  /// Frees registers that the code does not use, by keeping their values in vector registers.
  std::vector<std::pair<x86::Register, mir::Reg>> borrow(mir::Builder& builder, unsigned count,
                                                         Random& random) const {
    x86::RegisterSet idle =
        liveness_.leaving[other_.exit] - target_.contract.pinned - x86::gpr(x86::rsp);
    for (const x86::Instruction& instruction : code_) {
      const semantics::Effects effects = semantics::effects(instruction);
      idle -= (effects.reads | effects.writes).widened();
    }
    std::vector<std::pair<x86::Register, mir::Reg>> copies;
    while (copies.size() < count && idle.indices(x86::RegisterFile::gpr) != 0) {
      const x86::Register reg = x86::gpr(random.pick_bit(idle.indices(x86::RegisterFile::gpr)));
      idle -= reg;
      copies.emplace_back(reg, builder.emit("movq", builder.vector(128), builder.input(reg)));
    }
    return copies;
  }

  /// The arm's own test would reveal its outcome even where the arm is not taken.
  Value when_on(const Path& path, Value leaves) {
    if (target_.contract.timing == contract::Timing::variable) return leaves;
    const Value is_on = &path == &taken_ ? condition_ : graph_.negation(condition_);
    if (!leaves->is(Op::equal)) return graph_.apply(Op::bit_and, is_on, leaves);
    const Value unequal = graph_.apply(Op::add, leaves->args[1], 1);
    return graph_.apply(Op::equal, graph_.select(is_on, leaves->args[0], unequal), leaves->args[1]);
  }

  Value step(Path& path, size_t index) {
    return dag::execute(code_[index], liveness_.after[index] | liveness_.leaving[index],
                        path.registers, path);
  }

  void run(Path& path, size_t index) {
    while (code_[index].form().flow != x86::Flow::jump || code_[index].jumps_within()) {
      const x86::Instruction& instruction = code_[index];
      if (instruction.jumps_within() && (instruction.form().flow == x86::Flow::branch ||
                                         std::cmp_less_equal(instruction.immediate, index)))
        fail<Unsupported>("an arm has branches of its own");
      if (const Value leaves = step(path, index); instruction.form().flow == x86::Flow::branch)
        path.early_exits.push_back(analysis_.as_one_comparison(leaves));
      index = instruction.jumps_within() ? static_cast<size_t>(instruction.immediate) : index + 1;
    }
    path.exit = index;
  }

  /// Drops what a write to part of a register has left above the bits that are stored.
  Value narrowed(Value value, unsigned bits) {
    if (value->is_resize() && value->args[0]->bits >= bits) return narrowed(value->args[0], bits);
    if (bits >= 32 || !(value->is(Op::add) || value->is(Op::sub)))
      return graph_.resize(value, bits);
    return graph_.apply(value->op, narrowed(value->args[0], bits), narrowed(value->args[1], bits));
  }

  Value stack_pointer() { return dag::Registers(graph_, 32).read(x86::gpr(x86::rsp)); }

  Value guarded(Value value) { return graph_.substitute(value, guarded_); }

  void guard_loads(const Path& own, const Path& other, Value is_taken) {
    // The lowest of a base's loads comes first, and so does a base before those computed from it.
    std::map<Value, dag::Place> lowest;
    for (const auto& [place, bits] : own.loads) {
      if (other.loads.contains({place, bits}) || place.base == stack_pointer()) continue;
      const int64_t offset = lowest.try_emplace(place.base, place).first->second.offset;
      const Value start = graph_.apply(Op::add, guarded(place.base), static_cast<uint64_t>(offset));
      guarded_[analysis_.loads.at(place, bits)] = analysis_.loads.at(
          {graph_.select(is_taken, start, stack_pointer()), place.offset - offset}, bits);
    }
  }

  Value choose(Value then, Value otherwise) {
    return graph_.select(condition_, guarded(then), guarded(otherwise));
  }

  void merge_stores() {
    for (const Path* path : {&taken_, &other_}) {
      for (const auto& [cell, value] : path->stores) {
        const auto stored_by = [&, &at = cell](const Path& side) {
          if (side.stores.contains(at)) return narrowed(side.stores.at(at), at.second);
          if (at.first.base != stack_pointer()) fail<Unsupported>("only one arm stores");
          return analysis_.loads.at(at.first, at.second);
        };
        stores_[cell] = choose(stored_by(taken_), stored_by(other_));
      }
    }
  }

  void merge_registers() {
    const x86::RegisterSet live = liveness_.leaving[other_.exit];
    const dag::Registers entry(graph_, 32);
    for_each_bit(live.indices(x86::RegisterFile::gpr), [&](unsigned index) {
      const x86::Register reg =
          x86::gpr(index, std::max(mir::extent(live, x86::RegisterFile::gpr, index), 32U));
      const Value value = choose(taken_.registers.read(reg), other_.registers.read(reg));
      if (value != entry.read(reg)) results_.emplace_back(reg, value);
    });
  }

  const Target& target_;
  const std::vector<x86::Instruction>& code_;
  dag::Liveness liveness_;
  dag::Analysis analysis_;
  dag::Graph& graph_ = analysis_.graph;
  Path taken_{analysis_};
  Path other_{analysis_};
  Value condition_ = nullptr;
  std::unordered_map<Value, Value> guarded_;  ///< What stands for each load that needs a guard.
  std::map<Path::Cell, Value> stores_;
  std::vector<std::pair<x86::Register, Value>> results_;
};

}  // namespace

Programs convert_branch(const Target& target) {
  BranchConverter converter(target);
  Random random(1);
  Programs programs;
  std::string obstacle;
  for (unsigned borrowed = 0; borrowed <= kMostBorrowed && programs.empty(); ++borrowed) {
    for (unsigned i = 0; i < kOrdersTried; ++i) {
      try {
        programs.push_back(converter.emit(borrowed, random));
      } catch (const Unsupported& unsupported) {
        obstacle = unsupported.what();
      }
    }
  }
  if (programs.empty()) fail<Unsupported>("{}", obstacle);
  return {std::ranges::min(programs, {}, [](const x86::Program& it) { return it.code.size(); })};
}

}  // namespace supo::passes
