#include "proof/rules/obligations.hpp"

#include <algorithm>

#include "proof/rules/observed.hpp"
#include "proof/rules/preconditions.hpp"
#include "x86/print.hpp"

namespace supo::proof {
namespace {

using x86::Flow;

Lanes read(const State& state, Part part) {
  Lanes words = state.read(part.reg);
  words.erase(words.begin(), words.begin() + part.low / 64);
  const unsigned low = part.low % 64;
  if (low != 0) words[0] = extract(words[0], low, words[0]->bits - low);
  return words;
}

class ViolationFinder {
 public:
  ViolationFinder(Inputs& inputs, const Run& target, const Run& rewrite, const Exemptions& exempt)
      : inputs_(inputs), target_(target), rewrite_(rewrite), exempt_(exempt) {}

  std::vector<Term> violations() && {
    for (const auto& fault : rewrite_.fault_events) forbid(fault.guard);
    for (const auto& access : rewrite_.beyond_red_zone) forbid(access.guard);
    for (const Exit& expected : target_.exits) {
      for (const Exit& actual : rewrite_.exits) compare_exits(expected, actual);
    }
    compare_memory();
    compare_footprints();
    compare_kept_accesses();
    return std::move(violations_);
  }

 private:
  void forbid(Term condition) {
    if (!condition->is(0) && seen_.insert(condition).second) violations_.push_back(condition);
  }

  void require_equal(Term guard, Term a, Term b) { forbid(guard & ~equal(a, b)); }

  /// Where the words are made of lanes, each lane is a question of its own.
  void require_equal_lanes(Term guard, Term a, Term b) {
    for (const Term lane_is_equal : conjuncts(equal(a, b))) forbid(guard & ~lane_is_equal);
  }

  [[nodiscard]] bool is_same_kind(const Exit& expected, const Exit& actual) const {
    if (expected.flow != actual.flow) return false;
    if (expected.flow == Flow::ret) return true;
    const x86::Instruction& a = target_.program->code[expected.instruction];
    const x86::Instruction& b = rewrite_.program->code[actual.instruction];
    if (expected.flow == Flow::trap) return a.mnemonic() == b.mnemonic();
    return target_.symbols[a.address.symbol] == rewrite_.symbols[b.address.symbol];
  }

  void compare_exits(const Exit& expected, const Exit& actual) {
    const State& a = expected.state;
    const State& b = actual.state;
    const Term guard = a.guard & b.guard;
    if (guard->is(0) || !is_same_kind(expected, actual)) return forbid(guard);
    const Observed observed =
        observed_at(*target_.program, expected.instruction, inputs_.contract());
    for (const x86::Register reg : observed.results) compare_register(guard, reg, a, b);
    for (const x86::Register reg : observed.preserved) compare_register(guard, reg, a, b);
    for (const Part part : observed.live) compare_register(guard, part.reg, a, b, part.low);
    for (const x86::Flag flag : observed.flags) {
      const auto i = static_cast<size_t>(flag);
      const Term expected_flag = a.used_flag(i);
      const Term matters = observed.excused.contains(flag) ? guard & ~a.is_undefined[i] : guard;
      require_equal(matters, expected_flag, b.used_flag(i));
    }
    require_equal(guard, a.kept_accesses, b.kept_accesses);
    for (const auto& [slot, byte] : a.stack) {
      const auto other = b.stack.find(slot);
      require_equal(guard, extract(byte.whole, byte.low, 8),
                    other == b.stack.end() ? inputs_.terms().variable(8)
                                           : extract(other->second.whole, other->second.low, 8));
    }
  }

  void compare_register(Term guard, x86::Register reg, const State& a, const State& b,
                        unsigned low = 0) {
    const Lanes expected = read(a, {reg, low});
    const Lanes actual = read(b, {reg, low});
    if (reg.file == x86::RegisterFile::gpr) return require_equal(guard, expected[0], actual[0]);
    for (size_t i = 0; i < expected.size(); ++i) {
      const auto exempt = exempt_.bits.find({&a, first_word(reg) + i});
      const Term compared = ~like(expected[i], exempt == exempt_.bits.end() ? 0 : exempt->second);
      require_equal_lanes(guard, expected[i] & compared, actual[i] & compared);
    }
  }

  bool stores_integers(const Extent& store) {
    using Element = contract::Element::Kind;
    const Root* const root = inputs_.origin(store.start.address());
    if (root == nullptr || root->parameter == nullptr) return false;
    const Element kind = root->parameter->element.kind;
    return kind != Element::unknown && kind != Element::floating;
  }

  /// Under `ulp:N`, the bytes of a store are left to tests, unless they are declared as integers
  /// and no other store overlaps them.
  Term must_be_exact(const Extent& store) {
    const contract::Contract& contract = inputs_.contract();
    if (contract.numerics.mode != contract::Numerics::Mode::ulp ||
        contract.accesses == contract::Accesses::kept) {
      return store.guard;
    }
    if (!stores_integers(store)) return like(store.guard, 0);
    Term condition = store.guard;
    for (const Run* side : {&target_, &rewrite_}) {
      for (const Store& other : side->memory.stores()) {
        if (!stores_integers(other.extent)) condition = condition & ~overlap(store, other.extent);
      }
    }
    return condition;
  }

  void compare_memory() {
    if (target_.memory.is_identical(rewrite_.memory)) return;
    Footprint compared = exempt_.memory;
    for (const Run* side : {&target_, &rewrite_}) {
      for (const Store& store : side->memory.stores()) {
        const Extent& extent = store.extent;
        if (compared.plainly_covers(extent)) continue;
        const Term guard = must_be_exact(extent);
        if (guard->is(0)) continue;
        if (guard == extent.guard) compared.add(extent);
        const Term expected = target_.memory.stored(extent, target_.footprint);
        require_equal_lanes(guard, expected, rewrite_.memory.stored(extent, target_.footprint));
      }
    }
  }

  /// The top of the stack can always be read, and a slot of the frame is there on every path.
  void allow_stack_slots(Footprint& allowed) {
    constexpr int64_t kMostFrameBytes = 4096;
    const Term always = inputs_.entry().guard;
    allowed.add({{inputs_.rsp()}, sizeof(uint64_t), always});
    for (Extent slot : target_.footprint.extents()) {
      const auto offset = static_cast<int64_t>(slot.start.offset);
      slot.guard = always;
      if (slot.start.base == inputs_.rsp() && is_private(inputs_, slot) &&
          offset >= -x86::abi::kRedZone && offset < kMostFrameBytes)
        allowed.add(slot);
    }
  }

  void compare_footprints() {
    Footprint allowed = target_.footprint;
    allowed.add({{inputs_.rsp()}, inputs_.frame_bytes(), inputs_.entry().guard});
    if (inputs_.contract().is_window()) allow_stack_slots(allowed);
    for (const Extent& array : declared_arrays(inputs_)) allowed.add(array);
    for (const Extent& extent : exempt_.accessible.extents()) allowed.add(extent);
    const std::vector<VariableArray> arrays = variable_arrays(inputs_);
    for (const Extent& extent : rewrite_.footprint.extents()) {
      if (allowed.plainly_covers(extent)) continue;
      for (uint64_t i = 0; i < extent.size; ++i) {
        const Term is_missed = allowed.misses(extent.part(i, 1));
        forbid(arrays.empty() ? is_missed
                              : is_missed & ~any_allows(arrays, (extent.start + i).address(),
                                                        extent.is_write));
      }
    }
  }

  /// The values that they store are compared with the rest of memory.
  void compare_kept_accesses() {
    std::multimap<uint64_t, const Event<KeptAccess>*> by_position;
    uint64_t widest = 0;
    for (const Event<KeptAccess>& access : rewrite_.kept_accesses) {
      const Term position = access.what.position;
      by_position.emplace(position->high, &access);
      widest = std::max(widest, position->high - position->low);
    }
    for (const auto& [guard, instruction, a] : target_.kept_accesses) {
      const auto end = by_position.upper_bound(a.position->high + widest);
      for (auto other = by_position.lower_bound(a.position->low); other != end; ++other) {
        const KeptAccess& b = other->second->what;
        const Term coincide = guard & other->second->guard & equal(a.position, b.position);
        const bool are_alike = a.is_write == b.is_write && a.size == b.size;
        forbid(are_alike ? coincide & ~equal(a.address, b.address) : coincide);
      }
    }
  }

  Inputs& inputs_;
  const Run& target_;
  const Run& rewrite_;
  const Exemptions& exempt_;
  std::vector<Term> violations_;
  TermSet seen_;
};

}  // namespace

std::vector<Term> premises_of(Inputs& inputs, const Run& target) {
  std::vector<Term> premises = preconditions_of(inputs);
  std::ranges::copy(premises_of_run(inputs, target), std::back_inserter(premises));
  return premises;
}

std::vector<Term> premises_of_run(Inputs& inputs, const Run& target) {
  std::vector<Term> premises{~target.faults};
  const std::vector<Extent> extents = target.footprint.extents();
  for (size_t i = 0; i < extents.size(); ++i) {
    for (const Extent& other : std::span(extents).first(i)) {
      if ((extents[i].is_write || other.is_write) &&
          are_restricted(inputs, extents[i].start.base, other.start.base)) {
        premises.push_back(~overlap(extents[i], other));
      }
    }
  }
  return premises;
}

std::vector<Term> violations(Inputs& inputs, const Run& target, const Run& rewrite,
                             const Exemptions& exempt) {
  return ViolationFinder(inputs, target, rewrite, exempt).violations();
}

std::vector<SideCondition> stack_misuses(const Inputs& inputs, const Run& target) {
  std::vector<SideCondition> misuses;
  if (!inputs.has_private_stack()) return misuses;
  for (const auto& access : target.beyond_red_zone) {
    misuses.push_back(
        {{access.guard},
         fmt::format("reaches beyond the red zone with {}",
                     x86::describe_instruction(*target.program, access.instruction))});
  }
  for (const Exit& exit : target.exits) {
    if (exit.flow != Flow::ret && exit.flow != Flow::jump) continue;
    misuses.push_back({{exit.state.guard & ~equal(exit.state.rsp(), inputs.rsp())},
                       "does not restore rsp, so it is not known where it returns to"});
  }
  return misuses;
}

std::vector<Escape> escapes(const Inputs& inputs, const Run& run) {
  std::vector<Escape> all;
  for (const Store& store : run.memory.stores()) {
    all.push_back({store.extent.guard, store.value});
  }
  for (const Exit& exit : run.exits) {
    Observed observed = observed_at(*run.program, exit.instruction, inputs.contract());
    if (exit.flow != Flow::call) {
      std::erase(observed.preserved, x86::gpr(x86::rsp));
      std::ranges::copy(observed.preserved, std::back_inserter(observed.results));
    }
    for (const x86::Register reg : observed.results) {
      for (const Term word : exit.state.read(reg)) all.push_back({exit.state.guard, word});
    }
    for (const Part part : observed.live) {
      for (const Term word : read(exit.state, part)) all.push_back({exit.state.guard, word});
    }
    for (const auto& [slot, byte] : exit.state.stack) all.push_back({exit.state.guard, byte.whole});
  }
  return all;
}

SideCondition stack_escapes(Inputs& inputs, const Run& run) {
  SideCondition escape{.reason = "lets an address on the stack escape"};
  if (!inputs.has_private_stack()) return escape;
  for (const auto& [guard, value] : escapes(inputs, run)) {
    if (inputs.depends_on_rsp(value)) escape.conditions.push_back(guard);
  }
  return escape;
}

Extent stack_extent(const Inputs& inputs, const Run& target, const Run& rewrite) {
  const uint64_t depth = std::max(target.stack.depth(), rewrite.stack.depth());
  return {{inputs.rsp(), 0 - depth}, depth + inputs.frame_bytes(), inputs.entry().guard};
}

Term avoid_stack(Inputs& inputs, const Extent& stack, std::span<const Extent> extents) {
  std::vector<Term> conditions{stack.guard};
  for (const Extent& extent : extents) {
    if (inputs.has_private_stack() && !inputs.depends_on_rsp(extent.start.base))
      conditions.push_back(~overlap(extent, stack));
  }
  return bitwise(Kind::bit_and, conditions);
}

Term stack_is_private(Inputs& inputs, const Run& target, const Run& rewrite) {
  const Extent stack = stack_extent(inputs, target, rewrite);
  Term is_private = avoid_stack(inputs, stack, target.footprint.extents()) &
                    avoid_stack(inputs, stack, declared_arrays(inputs));
  for (const VariableArray& array : variable_arrays(inputs)) {
    if (inputs.has_private_stack()) is_private = is_private & ~array.overlaps(stack);
  }
  return is_private;
}

std::vector<Extent> declared_arrays(const Inputs& inputs) {
  std::vector<Extent> arrays;
  for (const Root& root : inputs.roots()) {
    if (root.parameter == nullptr || root.parameter->declared_bytes == 0) continue;
    arrays.push_back({{root.address},
                      root.parameter->declared_bytes,
                      inputs.entry().guard,
                      !root.parameter->points_to_const});
  }
  return arrays;
}

}  // namespace supo::proof
