// The instructions that only move bytes, as found by running each on labelled bytes.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "x86/cpu.hpp"

namespace supo::passes {

/// One that always moves them alike, such as `vpshufd` with one immediate.
struct FixedShuffle {
  static constexpr uint8_t kZero = 255;

  std::string_view name;
  unsigned bits = 0;
  std::vector<unsigned> operand_bits;
  std::optional<int64_t> immediate;
  std::array<uint8_t, 64> sources{};  ///< By byte of the result: 64 * operand + byte, or kZero.
};

/// One that takes a vector of indices, such as `vpermd`.
struct Permute {
  std::string_view name;
  unsigned bits = 0;
  unsigned element = 0;  ///< In bytes.
  unsigned control = 0;  ///< The position of the indices among the operands.
  unsigned tables = 1;
  bool is_in_lane = false;  ///< An index reaches only its own 16 bytes.
  bool can_zero = false;    ///< An index with its top bit set gives zero.

  /// How many elements an index reaches.
  [[nodiscard]] unsigned reach() const { return (is_in_lane ? 16 : tables * bits / 8) / element; }
};

class Shuffles {
 public:
  explicit Shuffles(x86::Features features);

  /// Those that put byte `index` of an operand at `position`. The narrowest of a name comes first.
  [[nodiscard]] const std::vector<const FixedShuffle*>& fixed_with(size_t position,
                                                                   size_t index) const {
    return by_move_[64 * position + index];
  }

  std::vector<Permute> permutes;

 private:
  std::vector<FixedShuffle> fixed_;
  std::vector<std::vector<const FixedShuffle*>> by_move_;
};

}  // namespace supo::passes
