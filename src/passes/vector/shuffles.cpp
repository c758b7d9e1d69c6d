#include "passes/vector/shuffles.hpp"

#include <algorithm>
#include <set>

#include "mir/forms.hpp"
#include "passes/vector/operations.hpp"
#include "sandbox/execute.hpp"
#include "semantics/lift.hpp"

namespace supo::passes {
namespace {

using sandbox::VectorBytes;
using Operands = std::array<VectorBytes, 3>;

/// Runs a form on chosen operands.
class Probe {
 public:
  explicit Probe(const x86::Form& form) : instruction_(x86::example(form)) {
    for (const mir::Role& role : mir::roles_of(instruction_)) {
      if (role.is_read) sources.push_back(role.reg);
    }
  }

  /// With each immediate from `first` up to `end`. The form must not read its result, if there are
  /// several.
  std::vector<VectorBytes> run(const Operands& operands, int first = 0, int end = 1) const {
    sandbox::Testcase testcase;
    for (size_t i = 0; i < sources.size(); ++i)
      testcase.registers.vectors[sources[i].index] = operands.at(i);
    x86::Program program;
    for (int immediate = first; immediate < end; ++immediate) {
      program.code.push_back(instruction_);
      program.code.back().immediate = static_cast<int8_t>(immediate);
    }
    program.code.push_back({.form_id = mir::forms_named("ret")[0]->id});
    std::vector<VectorBytes> results;
    sandbox::execute(program, testcase, {.on_step = [&](uint32_t, const sandbox::Registers& now) {
                       results.push_back(now.vectors[instruction_.registers[0]]);
                     }});
    results.resize(end - first);
    return results;
  }

  std::vector<x86::Register> sources;

 private:
  x86::Instruction instruction_;
};

Operands fill(uint8_t (*byte)(unsigned)) {
  Operands operands;
  for (unsigned i = 0; i < 3 * 64; ++i) operands[i / 64][i % 64] = byte(i);
  return operands;
}
Operands labels() {
  return fill([](unsigned i) { return static_cast<uint8_t>(i + 1); });
}
Operands noise() {
  return fill([](unsigned i) { return static_cast<uint8_t>(mix(i + 1) | 1); });
}

void find_fixed(const x86::Form& form, const Probe& probe, int first, int end,
                std::vector<FixedShuffle>& found) {
  const Operands others = noise();
  const std::vector<VectorBytes> labelled = probe.run(labels(), first, end);
  const std::vector<VectorBytes> checks = probe.run(others, first, end);
  std::set<VectorBytes> seen{VectorBytes()};
  for (size_t n = 0; n < labelled.size(); ++n) {
    FixedShuffle shuffle{x86::name(form.mnemonic), form.specs[0].bits};
    bool only_moves = seen.insert(labelled[n]).second;
    for (unsigned i = 0; only_moves && i < 64; ++i) {
      const uint8_t source = shuffle.sources[i] = labelled[n][i] - 1;
      only_moves = source == FixedShuffle::kZero
                       ? checks[n][i] == 0
                       : source < 128 && checks[n][i] == others[source / 64][source % 64];
    }
    if (!only_moves) continue;
    for (const x86::Register source : probe.sources) shuffle.operand_bits.push_back(source.bits);
    if (form.immediate_operand() != nullptr) shuffle.immediate = first + static_cast<int>(n);
    found.push_back(std::move(shuffle));
  }
}

bool behaves_as(const Probe& probe, const Permute& permute) {
  Operands operands = noise();
  VectorBytes& control = operands.at(permute.control) = {};
  VectorBytes expected{};
  for (unsigned i = 0; i < permute.bits / 8; ++i) {
    const unsigned index = mix(i / permute.element + 7) % permute.reach();
    const bool is_zeroed = permute.can_zero && i == 0;
    if (i % permute.element == 0) control[i] = static_cast<uint8_t>(is_zeroed ? 0x80 : index);
    const unsigned byte =
        index * permute.element + i % permute.element + (permute.is_in_lane ? i & ~15U : 0);
    const unsigned table = byte / (permute.bits / 8);
    expected[i] =
        is_zeroed
            ? 0
            : operands.at(table < permute.control ? table : table + 1)[byte % (permute.bits / 8)];
  }
  return probe.run(operands)[0] == expected;
}

std::optional<Permute> find_permute(const x86::Form& form, const Probe& probe) {
  const auto operands = static_cast<unsigned>(probe.sources.size());
  Permute permute{
      .name = x86::name(form.mnemonic), .bits = form.specs[0].bits, .tables = operands - 1};
  for (permute.element = 1; permute.element <= 8; permute.element *= 2) {
    // An instruction that overwrites its indices would have to be given a copy in a loop.
    for (permute.control = operands == 3 ? 1 : 0; permute.control < 2; ++permute.control) {
      for (const bool is_in_lane : {true, false}) {
        permute.is_in_lane = is_in_lane;
        if ((is_in_lane && operands == 3) || !behaves_as(probe, permute)) continue;
        permute.can_zero = true;
        permute.can_zero = behaves_as(probe, permute);
        return permute;
      }
    }
  }
  return std::nullopt;
}

bool moves_lanes_by_data(const x86::Form& form) {
  return std::ranges::count(semantics::lift(x86::example(form)).nodes, semantics::Op::permute,
                            &semantics::Node::op) != 0;
}

}  // namespace

Shuffles::Shuffles(x86::Features features) : by_move_(size_t{64} * 64) {
  // Every shuffle that takes an immediate does something with this one.
  constexpr int kTrial = 8;
  for (const x86::Form* form : vector_forms(features)) {
    const Probe probe(*form);
    if (form->immediate_operand() == nullptr && moves_lanes_by_data(*form)) {
      if (const std::optional<Permute> permute = find_permute(*form, probe))
        permutes.push_back(*permute);
      continue;
    }
    if (probe.sources.empty() || probe.sources.size() > 2 ||
        probe.sources[0].index == x86::example(*form).registers[0]) {
      continue;
    }
    std::vector<FixedShuffle> trial;
    find_fixed(*form, probe, kTrial, kTrial + 1, trial);
    if (!trial.empty())
      find_fixed(*form, probe, 0, form->immediate_operand() != nullptr ? 256 : 1, fixed_);
  }
  std::ranges::stable_sort(fixed_, {}, [](const FixedShuffle& it) {
    return std::tuple(!it.name.starts_with("vp") || it.name.starts_with("vpermil"), it.name,
                      it.bits);
  });
  for (const FixedShuffle& shuffle : fixed_) {
    for (size_t i = 0; i < 64; ++i) {
      if (shuffle.sources[i] != FixedShuffle::kZero)
        by_move_[64 * i + shuffle.sources[i] % 64].push_back(&shuffle);
    }
  }
}

}  // namespace supo::passes
