#pragma once

#include <vector>

#include "cost/example.hpp"

namespace supo::cost {

/// In bits.
struct Penalties {
  unsigned misplacement = 1;
  unsigned fault = 64;
};

/// Wrong bits, for each byte of a vector.
using Profile = std::array<uint16_t, sizeof(sandbox::VectorBytes)>;

/// How far a run is from right: the bits of its outputs that differ from the target's. As in STOKE,
/// a value counts wherever it is nearest to right, at a small penalty if that is the wrong place.
/// A float that need not be exact counts the bits in its distance beyond the tolerance instead.
class Distance {
 public:
  Distance(const contract::Contract& contract, Penalties penalties);

  /// Before measuring a candidate. Gives the registers that it needs to see.
  x86::RegisterSet prepare(x86::RegisterSet written) {
    written_gprs_ = written.indices(x86::RegisterFile::gpr) & ~(1U << x86::rsp);
    written_vectors_ = written.indices(x86::RegisterFile::vector);
    written_masks_ = written.indices(x86::RegisterFile::mask);
    written_ = written;
    kept_ = (written | changed_by_target_) & preserved_;
    return written | outputs_set_ | kept_;
  }

  /// Must be told of each example before it is measured.
  void learn(const Example& example);

  /// The example's memory must be as the run left it.
  [[nodiscard]] unsigned operator()(const Example& example, const sandbox::Outcome& outcome) const;

  /// Adds the wrong bits of the first vector output or, without one, of the first bytes stored.
  void add_profile(const Example& example, const sandbox::Outcome& outcome, Profile& profile) const;

 private:
  [[nodiscard]] unsigned at_return(const Example& example, const sandbox::Registers& got) const;
  [[nodiscard]] unsigned in_memory(const Example& example, const sandbox::Registers& got) const;
  /// Of a value that should be at `place`.
  [[nodiscard]] unsigned of_value(std::span<const uint8_t> wanted,
                                  std::span<const Tolerance> floats, const uint8_t* place,
                                  const sandbox::Registers& got) const;
  template <typename Measure>
  [[nodiscard]] unsigned nearest(size_t size, const uint8_t* place, const sandbox::Registers& got,
                                 Measure measure) const;

  Penalties penalties_;
  std::vector<x86::Register> gpr_outputs_;
  std::vector<x86::Register> other_outputs_;
  x86::RegisterSet outputs_set_;
  x86::RegisterSet preserved_;  ///< All that is not in the clobber set.
  x86::RegisterSet changed_by_target_;
  unsigned output_bits_ = 0;

  x86::RegisterSet written_;
  x86::RegisterSet kept_;
  uint32_t written_gprs_ = 0;
  uint32_t written_vectors_ = 0;
  uint32_t written_masks_ = 0;
};

/// The distance, over all the examples, of a program that gives plausible outputs with no regard
/// to its inputs. It is at least one for each example.
float spread(std::span<const Example> examples, const contract::Contract& contract);

}  // namespace supo::cost
