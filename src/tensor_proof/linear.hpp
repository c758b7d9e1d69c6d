// The integers that steer a kernel: pointers, counters and the length. Each is
//
//   constant + a * blocks + b * block + k * base   (modulo its width),
//
// where `blocks` is how many middle blocks the arrays have, and `block` is the current one.
#pragma once

#include <optional>
#include <vector>

#include "support/bits.hpp"

namespace supo::tensor_proof {

using BaseId = uint32_t;  ///< An address that is not known, from 1.

struct Linear {
  int64_t constant = 0;
  int64_t per_blocks = 0;
  int64_t per_block = 0;
  int64_t per_base = 0;
  BaseId base = 0;

  [[nodiscard]] bool is_constant() const { return (per_blocks | per_block | per_base) == 0; }
  auto operator<=>(const Linear&) const = default;
};

/// a + factor * b, or nothing if they have different bases.
std::optional<Linear> add(const Linear& a, const Linear& b, int64_t factor = 1);

/// What is known of the unknowns.
class Bounds {
 public:
  struct Exact {
    Int128 shift = 0;  ///< What must be added to the form.
    Int128 least = 0;
    Int128 greatest = 0;
  };

  Bounds(int64_t least_blocks, int64_t most_blocks)
      : least_blocks_(least_blocks), most_blocks_(most_blocks) {}

  void add_base(uint64_t alignment, int64_t least) { bases_.push_back({alignment, least}); }
  void set_alignment(BaseId base, uint64_t alignment) { bases_[base].alignment = alignment; }

  /// The integer that these bits are, if one formula gives it everywhere.
  [[nodiscard]] std::optional<Exact> exact(const Linear& form, unsigned bits, bool is_signed) const;
  [[nodiscard]] std::optional<bool> is_less(const Linear& a, const Linear& b, unsigned bits,
                                            bool is_signed) const;
  [[nodiscard]] std::optional<bool> is_zero(const Linear& form, unsigned bits) const;
  /// How many low bits are those of its constant.
  [[nodiscard]] unsigned known_bits(const Linear& form) const;

  bool is_in_block = false;  ///< Then 0 <= block < blocks.

 private:
  struct Base {
    uint64_t alignment = 1;
    int64_t least = 0;
  };

  [[nodiscard]] std::pair<Int128, Int128> range(const Linear& form) const;

  int64_t least_blocks_;
  int64_t most_blocks_;
  std::vector<Base> bases_{1};
};

}  // namespace supo::tensor_proof
