#include "kernel/reorder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernel/native.hpp"
#include "semantics/effects.hpp"
#include "support/random.hpp"

namespace supo::kernel {
namespace {

constexpr unsigned kMovesInStep = 6;
constexpr size_t kFarthestMove = 16;
constexpr double kOrderTemperature = 0.001;
constexpr double kStepSeconds = 4e-3;
constexpr double kFinalSeconds = 0.2;
constexpr double kLeastGain = 1.01;

/// The instructions of the loops that hold no other loop.
std::vector<size_t> innermost_instructions(const x86::Program& program) {
  std::vector<size_t> all;
  size_t last_end = 0;
  for (size_t end = 0; end < program.code.size(); ++end) {
    const x86::Instruction& jump = program.code[end];
    if (!jump.jumps_within() || std::cmp_greater(jump.immediate, end)) continue;
    const auto head = static_cast<size_t>(jump.immediate);
    for (size_t i = head; head >= last_end && i < end; ++i) all.push_back(i);
    last_end = end;
  }
  return all;
}

bool commute(const x86::Instruction& a, const x86::Instruction& b) {
  if (a.form().flow != x86::Flow::next || b.form().flow != x86::Flow::next) return false;
  const semantics::Effects x = semantics::effects(a);
  const semantics::Effects y = semantics::effects(b);
  return !x.writes.overlaps(y.reads | y.writes) && !y.writes.overlaps(x.reads) &&
         !(x.stores && (y.loads || y.stores)) && !(y.stores && x.loads);
}

/// Up or down, as far as its dependences allow.
void move_instruction(x86::Program& program, const std::set<size_t>& labels, size_t index,
                      Random& random) {
  std::vector<x86::Instruction>& code = program.code;
  const bool goes_up = random.one_in(2);
  for (size_t left = 1 + random.below(kFarthestMove); left > 0; --left, index += goes_up ? -1 : 1) {
    const size_t later = goes_up ? index : index + 1;
    if (labels.contains(later) || !commute(code[later - 1], code[later])) return;
    std::swap(code[later - 1], code[later]);
  }
}

}  // namespace

x86::Program reorder(const tensor::Spec& spec, const x86::Program& program, int64_t length,
                     uint64_t seed, const std::function<bool()>& goes_on) {
  const std::vector<size_t> movable = innermost_instructions(program);
  const std::set<size_t> labels = x86::jump_targets(program.code);
  const Numbers inputs = random_inputs(spec, length, 1, 0);
  const auto gain = [&](const x86::Program& from, const x86::Program& to, double seconds) {
    const auto times = time_kernels(spec, inputs, {encode(from), encode(to)}, length, seconds);
    return times ? times->front() / times->back() : 0;
  };
  Random random(seed);
  x86::Program current = program;
  while (!movable.empty() && goes_on()) {
    x86::Program next = current;
    for (unsigned i = 0; i < kMovesInStep; ++i)
      move_instruction(next, labels, random.pick(movable), random);
    if (next != current && std::log(gain(current, next, kStepSeconds)) >
                               kOrderTemperature * std::log(1 - random.unit()))
      current = std::move(next);
  }
  return current != program && gain(program, current, kFinalSeconds) >= kLeastGain ? current
                                                                                   : program;
}

}  // namespace supo::kernel
