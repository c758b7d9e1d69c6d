#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "cost/timing/pages.hpp"
#include "sandbox/execute.hpp"

namespace supo::cost::timing {

/// The memory in which programs really run: their symbols, the stack, and what testcases point to.
class Stage {
 public:
  static constexpr uint64_t kBlockBytes = 16;

  struct Call {
    const sandbox::Testcase* testcase = nullptr;
    uint64_t result_address = sandbox::kStackPointer + 8;  ///< The target's last store.
    /// The blocks in which a target with branches overwrites what it has read. Unless they are put
    /// back, a sort would be timed on sorted data.
    std::set<uint64_t> spoilt;
  };

  /// The first program is the target. Throws Error if it returns on none of the testcases that fit
  /// into this process, or if another program then does not.
  Stage(Pages& pages, std::span<const x86::Program> programs,
        std::span<const sandbox::Testcase> testcases);

  [[nodiscard]] std::span<const Call> calls() const { return calls_; }
  [[nodiscard]] std::span<const uint64_t> symbol_addresses(size_t program) const {
    return symbol_addresses_[program];
  }
  /// How many eight-byte words of arguments the target reads from the stack.
  [[nodiscard]] unsigned stack_words() const { return stack_words_; }
  [[nodiscard]] bool stores_results() const { return !originals_.empty(); }

  /// The most blocks that any call spoils.
  [[nodiscard]] unsigned spoilt_blocks() const { return spoilt_blocks_; }

  /// Undoes what the programs have stored.
  void reset() const;

 private:
  std::vector<uint64_t> place_symbols(const x86::Program& program);
  uint64_t address_of(const x86::Symbol& symbol);
  void add_call(std::span<const x86::Program> programs, const sandbox::Testcase& testcase);
  void lay_out(const sandbox::Execution& execution, Call& call);

  Pages& pages_;
  std::vector<x86::Symbol> symbols_;  ///< Of all the programs, the target's first.
  std::vector<std::vector<uint64_t>> symbol_addresses_;
  std::vector<Call> calls_;
  std::map<uint64_t, uint8_t> originals_;  ///< Of the bytes that are stored to, outside the stack.
  unsigned stack_words_ = 0;
  unsigned spoilt_blocks_ = 0;
};

}  // namespace supo::cost::timing
