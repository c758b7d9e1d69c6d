#pragma once

#include <vector>

#include "proof/induction/instance.hpp"

namespace supo::proof {

/// No array is as large as this, and none wraps around the end of the address space.
inline constexpr uint64_t kAddressSpaceBytes = uint64_t{1} << 57;

/// What follows from a counted loop that strides through memory, given that it does not fault.
class StrideLemma {
 public:
  /// Proves that the loop is as it is said to be. Throws Unsupported.
  StrideLemma(Comparison& comparison, const Relation& relation, CountedLoop loop);

  [[nodiscard]] const CountedLoop& loop() const { return loop_; }
  /// Whether anything follows.
  [[nodiscard]] bool strides() const { return !walks_.empty(); }

  /// For the target's arrival at the head, in `run`: facts that hold where the state's guard does.
  [[nodiscard]] std::vector<Term> apply(Instance at_head, const State& state, Run& run) const;
  /// That the target's own count of bytes has not wrapped around. That is an assumption, for the
  /// inputs that get to the loop.
  [[nodiscard]] Term length_fits() const { return length_fits_; }

 private:
  struct Walk {
    Term start;
    int64_t stride = 0;
    bool is_certain = false;  ///< A round makes the access even if it is the last.
  };

  /// `tested` are the variables that decide whether the loop goes on.
  void assume_length_fits(Comparison& comparison, Instance& reader, std::span<const Term> tested);

  Inputs* inputs_;
  CountedLoop loop_;
  std::vector<Walk> walks_;
  Term length_fits_;
};

}  // namespace supo::proof
