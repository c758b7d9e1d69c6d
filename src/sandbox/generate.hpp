#pragma once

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
/// if need be with values from `witnesses`, which do.
Generated generate_testcases(const x86::Program& target, const contract::Contract& contract,
                             size_t count, uint64_t seed, std::span<const Testcase> witnesses = {});

/// Testcases on which loops run for up to about `rounds`, where counts, ends and lists decide that.
std::vector<Testcase> generate_long_testcases(const x86::Program& target,
                                              const contract::Contract& contract, size_t count,
                                              uint64_t seed, uint32_t rounds);

}  // namespace supo::sandbox
