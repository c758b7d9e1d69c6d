#pragma once

#include <atomic>
#include <map>
#include <span>
#include <vector>

#include "contract/contract.hpp"
#include "sandbox/lanes.hpp"
#include "sandbox/testcase.hpp"

namespace supo::sandbox {

struct Generated {
  /// On each, the target ends deliberately. Fewer than asked for, or none, if such inputs are rare.
  std::vector<Testcase> testcases;
  std::vector<uint32_t> unreached;  ///< The instructions that none of them runs.
  /// For each testcase, the inputs that are neither addresses, counts nor booleans.
  std::vector<std::vector<Lane>> data;
};

/// Corner values and random ones, chosen so that every branch is taken and the outputs vary.
/// Pointers get buffers of their own between 2^40 and 2^46, and rsp is kStackPointer. Unless a
/// pointer is `restrict`, it overlaps another in a few testcases. All satisfy the preconditions,
/// if need be with values from `witnesses`, which do. Once `cancel` is true, it makes do with the
/// candidates that it has.
Generated generate_testcases(const x86::Program& target, const contract::Contract& contract,
                             size_t count, uint64_t seed, std::span<const Testcase> witnesses = {},
                             const std::atomic<bool>* cancel = nullptr);

/// Testcases on which loops run for up to about `rounds`, where counts, ends and lists decide that.
std::vector<Testcase> generate_long_testcases(const x86::Program& target,
                                              const contract::Contract& contract, size_t count,
                                              uint64_t seed, uint32_t rounds);

struct InputSize {
  /// For whatever acts as a length: a count, a range, a string or a list. If it is not given, it
  /// is 1,024, or less if the code would then run millions of instructions.
  std::optional<int64_t> length;
  std::map<std::string, int64_t> values;  ///< Of integer arguments or registers, by name.
};

struct TimingInputs {
  std::vector<Testcase> testcases;  ///< None if no input was found on which the target ends.
  int64_t length = 0;  ///< Less than was asked for if the code or a precondition allows no more.
};

/// Inputs of one size, with ordinary random data, and enough of them that a branch predictor cannot
/// learn them. Each array is as long as the target needs, and holds data on which it does not stop
/// early. They are for close_loop() if that ends. Throws Error for an unknown name or a huge array.
TimingInputs generate_timing_inputs(const x86::Program& target, const contract::Contract& contract,
                                    const InputSize& size = {}, uint64_t seed = 1);

/// The region with a jump to its own start in place of each jump to an exit that repeats.
x86::Program close_loop(x86::Program region, const contract::Contract& contract);

}  // namespace supo::sandbox
