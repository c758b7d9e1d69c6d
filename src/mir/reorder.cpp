#include "mir/reorder.hpp"

#include <algorithm>

#include "semantics/effects.hpp"

namespace supo::mir {
namespace {

constexpr size_t kFurthest = 24;

RegId base_of(const Instruction& instruction) {
  const auto base = std::ranges::find(instruction.operands, Operand::base, &Operand::field);
  return base != instruction.operands.end() ? base->use : kNoReg;
}

/// By anything but the flags.
bool depends(const Instruction& a, const Instruction& b, bool separates_bases) {
  for (const Operand& x : a.operands) {
    for (const Operand& y : b.operands) {
      if ((x.def != kNoReg && (x.def == y.use || x.def == y.def)) ||
          (y.def != kNoReg && y.def == x.use))
        return true;
    }
  }
  const semantics::Effects x = semantics::quick_effects(a.machine);
  const semantics::Effects y = semantics::quick_effects(b.machine);
  const bool may_meet = !separates_bases || base_of(a) == base_of(b);
  return may_meet && ((x.stores && (y.loads || y.stores)) || (y.stores && x.loads));
}

}  // namespace

void move_instruction(Block& block, Random& random, bool separates_bases) {
  std::vector<Instruction>& code = block.code;
  const size_t size = code.size() - (code.back().machine.form().flow == x86::Flow::next ? 0 : 1);
  if (size < 2) return;
  // The flags that are live before each instruction.
  std::vector<uint32_t> live(code.size() + 1);
  for (size_t i = code.size(); i-- > 0;) {
    const semantics::Effects effects = semantics::quick_effects(code[i].machine);
    live[i] = ((live[i + 1] & ~effects.kills.flags()) | effects.reads.flags()) &
              x86::RegisterSet::status_flags().flags();
  }
  size_t first = random.below(size);
  size_t end = first + 1;
  const semantics::Effects own = semantics::quick_effects(code[first].machine);
  const bool has_flags = (own.reads | own.writes).flags() != 0;
  while (has_flags && first > 0 && live[first] != 0) --first;
  while (has_flags && end < size && live[end] != 0) ++end;

  const auto at = [&](size_t position) { return code.begin() + static_cast<ptrdiff_t>(position); };
  const bool goes_up = random.one_in(2);
  size_t place = goes_up ? first : end;
  size_t reached = place;
  for (size_t left = 1 + random.below(kFurthest); left > 0 && reached != (goes_up ? 0 : size);
       --left) {
    const Instruction& other = code[goes_up ? --reached : reached++];
    if (std::any_of(at(first), at(end),
                    [&](const Instruction& it) { return depends(it, other, separates_bases); }))
      break;
    if (!has_flags || live[reached] == 0) place = reached;
  }
  if (goes_up) std::rotate(at(place), at(first), at(end));
  if (!goes_up) std::rotate(at(first), at(end), at(place));
}

}  // namespace supo::mir
