#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>

#include "sandbox/testcase.hpp"

namespace supo::sandbox {

/// What a byte is part of.
struct Mark {
  uint8_t size = 0;  ///< That of a float, or 0 for anything else.
  uint8_t offset = 0;

  bool operator==(const Mark&) const = default;
};

/// The mark of the byte at `offset` in an array of floats of `size` bytes.
inline Mark mark_of(unsigned size, uint64_t offset) {
  if (size != 4 && size != 8) return {};
  return {static_cast<uint8_t>(size), static_cast<uint8_t>(offset % size)};
}

using VectorMarks = std::array<Mark, sizeof(VectorBytes)>;

struct Marks {
  std::array<std::array<VectorMarks, 32>, x86::kRegisterFiles.size()> registers{};
  std::map<uint64_t, Mark> memory;

  /// The whole register that `reg` lies in, from its first byte on.
  std::span<Mark> of(x86::Register reg) {
    return std::span(registers[static_cast<size_t>(reg.file)][reg.index])
        .subspan(reg.high_byte ? 1 : 0);
  }
};

/// Which bytes hold the results of floating-point arithmetic at the end of a run.
Marks trace_floats(const x86::Program& program, const Testcase& testcase);

}  // namespace supo::sandbox
