#include <algorithm>
#include <array>

#include "campaign/campaign.hpp"
#include "sandbox/execute.hpp"
#include "unit/oracle/oracle.hpp"
#include "unit/oracle/values.hpp"

namespace supo::campaign {
namespace {

using contract::Contract;
using sandbox::Testcase;

constexpr size_t kInputsForProof = 160;
constexpr uint64_t kFirstArray = oracle::kWritable + 1024;
constexpr uint64_t kSecondArray = oracle::kWritable + 2048;
constexpr uint64_t kStack = oracle::kWritable + 3072;
/// How far from its pointer an access can be.
constexpr uint64_t kReach = 96;

bool uses_pointers(const Pair& pair) {
  const auto is_pointer = [](const x86::Instruction& instruction) {
    return instruction.address.base == x86::r8 || instruction.address.base == x86::r9;
  };
  return std::ranges::any_of(pair.target.code, is_pointer) ||
         std::ranges::any_of(pair.rewrite.code, is_pointer);
}

bool agree(oracle::Result target, oracle::Result rewrite, const Contract& contract) {
  for (oracle::Result* side : {&target, &rewrite})
    std::erase_if(side->changed, [](const auto& byte) { return byte.first - kStack + 128 < 192; });
  if (target.ending != rewrite.ending || target.changed != rewrite.changed) return false;
  if (target.ending != sandbox::Ending::returned) return true;
  bool is_same = std::ranges::all_of(contract.outputs, [&](x86::Register reg) {
    return std::ranges::equal(target.registers.bytes(reg), rewrite.registers.bytes(reg));
  });
  const x86::RegisterSet kept = x86::RegisterSet::everything() - contract.clobbers;
  for_each_bit(kept.flags(), [&](unsigned i) {
    is_same &= target.registers.flags[i] == rewrite.registers.flags[i];
  });
  for_each_bit(kept.indices(x86::RegisterFile::gpr), [&](unsigned i) {
    is_same &= target.registers.gprs[i] == rewrite.registers.gprs[i];
  });
  return is_same;
}

/// Judges the claim that the two sides are equivalent.
Finding compare(const Pair& pair, const Contract& contract, std::vector<Testcase> inputs) {
  const std::array cases{oracle::Case{pair.target, inputs},
                         oracle::Case{pair.rewrite, std::move(inputs)}};
  const std::vector<oracle::Results> results = oracle::run_on_host(cases);
  Finding finding = Finding::unobservable;
  for (size_t i = 0; i < results[0].size(); ++i) {
    if (!sandbox::is_deliberate(results[0][i].ending)) continue;
    if (!agree(results[0][i], results[1][i], contract)) return Finding::contradicted;
    finding = Finding::confirmed;
  }
  return finding;
}

/// Pointers overlap, or lie at the edge of a page, where an access too many faults.
void place_pointers(Testcase& input, Random& random) {
  uint64_t& first = input.registers.gprs[x86::r8];
  uint64_t& second = input.registers.gprs[x86::r9];
  first = kFirstArray + (random.one_in(2) ? 0 : random.below(32));
  second = random.one_in(4) ? kSecondArray : first + random.below(49) - 24;
  const sandbox::VectorBytes bytes = oracle::random_vector(random);
  for (size_t i = random.one_in(4) ? 0 : 32; i < 32; ++i) input.memory[first + i] = bytes[i];
  if (random.one_in(8)) {
    constexpr std::array kEdges{oracle::kWritable, oracle::kReadOnly,
                                oracle::kReadOnly + oracle::kPageBytes};
    first = random.pick(kEdges) - random.below(32);
  }
  if (random.one_in(2)) std::swap(first, second);
}

/// Besides corners, registers hold ties, and the neighbours of the programs' own constants.
std::vector<Testcase> random_inputs(const Pair& pair, Random& random) {
  std::vector<uint64_t> constants{0};
  for (const x86::Program* side : {&pair.target, &pair.rewrite}) {
    for (const x86::Instruction& instruction : side->code) {
      if (instruction.form().immediate_operand() != nullptr)
        constants.push_back(static_cast<uint64_t>(instruction.immediate));
    }
  }
  const bool has_pointers = uses_pointers(pair);
  std::vector<Testcase> inputs(kInputsForProof, {.fill_seed = oracle::kFillSeed});
  for (size_t i = 0; i < inputs.size(); ++i) {
    // Vectors are slow to make, so other kinds change them seldom.
    inputs[i].registers = pair.kind == "vector" || i % 32 == 0
                              ? oracle::random_registers(random, x86::host_cpu().features)
                              : inputs[i - 1].registers;
    auto& [vectors, gprs, masks, flags] = inputs[i].registers;
    for (uint64_t& value : gprs) {
      const uint64_t nudge = random.one_in(2) ? 0 : random.below(3) - 1;
      value = random.one_in(4)   ? random.pick(constants) + nudge
              : random.one_in(5) ? gprs[random.below(8)] + nudge
                                 : oracle::random_integer(random, 64);
    }
    for (uint8_t& flag : flags) flag = random.next() & 1;
    flags[static_cast<size_t>(x86::Flag::df)] = 0;
    gprs[x86::rsp] = kStack + 8;
    if (has_pointers) place_pointers(inputs[i], random);
  }
  return inputs;
}

/// The same input in the oracle's page. Pointers keep their alignment, and their overlap.
Testcase relocated(const Testcase& original) {
  Testcase moved{.registers = original.registers, .fill_seed = oracle::kFillSeed};
  const auto& from = original.registers.gprs;
  auto& to = moved.registers.gprs;
  const uint64_t distance = from[x86::r9] - from[x86::r8];
  to[x86::rsp] = kStack + from[x86::rsp] % 64;
  to[x86::r8] = kFirstArray + from[x86::r8] % 64;
  to[x86::r9] = distance + 2 * kReach <= 4 * kReach ? to[x86::r8] + distance
                                                    : kSecondArray + from[x86::r9] % 64;
  for (const x86::Gpr pointer : {x86::r8, x86::r9}) {
    for (uint64_t offset = 0 - kReach; offset != kReach; ++offset)
      moved.memory[to[pointer] + offset] = original.byte_at(from[pointer] + offset);
  }
  return moved;
}

bool may_not_show(const Pair& pair, const proof::Counterexample& counterexample) {
  const auto is_invisible = [](const proof::Counterexample::Difference& difference) {
    return difference.name.starts_with("access to ") || difference.rewrite == "undefined";
  };
  const auto is_undefined = [](const proof::Counterexample::Input& input) {
    return input.name.starts_with("undefined value");
  };
  return std::ranges::all_of(counterexample.differences, is_invisible) ||
         std::ranges::any_of(counterexample.inputs, is_undefined) ||
         sandbox::execute(pair.rewrite, counterexample.testcase).undefined_uses > 0;
}

}  // namespace

Finding judge_proof(const Pair& pair, const Contract& contract, Random& random) {
  return compare(pair, contract, random_inputs(pair, random));
}

Finding judge_refutation(const Pair& pair, const Contract& contract,
                         const proof::Counterexample& counterexample) {
  const Finding sameness = compare(pair, contract, {relocated(counterexample.testcase)});
  if (sameness == Finding::contradicted) return Finding::confirmed;
  return sameness == Finding::confirmed && may_not_show(pair, counterexample)
             ? Finding::unobservable
             : Finding::contradicted;
}

}  // namespace supo::campaign
