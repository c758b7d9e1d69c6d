// Code that approximates a known function of one float. A few samples suggest which, and then it
// is run on every float of its range.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "semantics/ir.hpp"

namespace supo::tensor_proof {

/// On lanes of 32 bits or of one. The first step stands for the input, and the last is the result.
struct Step {
  semantics::Op op = semantics::Op::read;
  uint8_t bits = 32;
  uint32_t immediate = 0;  ///< A constant's value, or an operation's mode.
  std::array<uint32_t, 3> args{};

  auto operator<=>(const Step&) const = default;
};

enum class Function : uint8_t { exp, log, tanh };

/// The claim that the steps give function(scale * x).
struct Approximation {
  std::vector<Step> steps;
  Function function = Function::exp;
  double scale = 1;
  bool is_bounded = false;  ///< It is needed only where scale * x is at most 1.

  auto operator<=>(const Approximation&) const = default;
};

std::optional<Approximation> guess_approximation(std::vector<Step> steps, bool is_bounded);

/// Nothing if the result is always within 2^-20 of its size, or else within 2^-124. Otherwise,
/// where it is not.
std::optional<std::string> find_inaccuracy(const Approximation& claim, unsigned threads);

}  // namespace supo::tensor_proof
