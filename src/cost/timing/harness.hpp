#pragma once

#include "cost/timing/benchmark_memory.hpp"

namespace supo::cost::timing {

enum class Mode : uint8_t { latency, throughput };

/// Generates the loop that runs a program on one input after another.
class Harness {
 public:
  /// Runs the program once for each record from `begin` to `end`. There must be one at least.
  using Loop = void(const uint8_t* begin, const uint8_t* end);

  /// The first program is the target. Each call writes `patches` cache lines first.
  Harness(std::span<const x86::Program> programs, const contract::Contract& contract,
          size_t patches);

  [[nodiscard]] Bytes record(const Input& input) const;

  /// How often a Loop runs the program on each record. A program of a few instructions runs several
  /// times, or the loop's own branch would hide it.
  [[nodiscard]] unsigned copies(Mode mode) const { return mode == Mode::latency ? 1 : copies_; }

  /// Places a Loop at the start of the next free pages, with the program `offset` bytes into a
  /// cache line. A jump or return that leaves the program ends its run.
  Loop* place(const x86::Program& program, std::span<const uint64_t> symbol_addresses, Mode mode,
              uint64_t offset, uint64_t& free_pages) const;

 private:
  class Writer;

  std::vector<x86::Register> inputs_;  ///< Widest first, so that each is aligned in a record.
  x86::RegisterSet outputs_;
  bool reads_flags_ = false;
  bool stores_ = false;
  unsigned copies_ = 1;
  size_t patches_ = 0;
  size_t record_bytes_ = 0;
};

}  // namespace supo::cost::timing
