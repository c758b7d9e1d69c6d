#pragma once

#include <array>
#include <span>
#include <vector>

#include "contract/contract.hpp"
#include "cost/timing/stage.hpp"
#include "sandbox/testcase.hpp"

namespace supo::cost::timing {

enum class Mode : uint8_t { latency, throughput };

/// The machine code that calls a program over and over.
class Harness {
 public:
  /// It makes one call for each 32-bit address of a record, from `begin` to before `end`.
  using Loop = void(const uint32_t* begin, const uint32_t* end);

  /// The first program is the target. Throws Error if the contract leaves no registers for the
  /// loop.
  Harness(std::span<const x86::Program> programs, const contract::Contract& contract,
          const Stage& stage);

  /// All that the loop needs for one call.
  [[nodiscard]] Bytes record(const Stage::Call& call) const;

  /// A Loop that runs at `origin`, on the stack of the testcases.
  [[nodiscard]] Bytes loop(Mode mode, uint64_t origin, uint64_t callee) const;

 private:
  class Writer;

  std::vector<x86::Register> inputs_;  ///< Widest first, so that each is aligned in a record.
  std::vector<x86::Register> outputs_;
  unsigned stack_words_ = 0;
  unsigned spoilt_blocks_ = 0;
  bool stores_results_ = false;
  std::array<uint8_t, 3> kept_{};  ///< General registers that survive a call.
  uint8_t spare_vector_ = 0;       ///< Neither an input nor an output.
};

}  // namespace supo::cost::timing
