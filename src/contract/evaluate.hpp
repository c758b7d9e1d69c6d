#pragma once

#include <functional>
#include <optional>

#include "contract/expression.hpp"

namespace supo::contract {

/// Gives the bits of one lane of a variable.
using Reader = std::function<uint64_t(const Variable&, uint32_t lane)>;

/// The field that the expression's type calls for has a meaning.
struct Number {
  static constexpr Int128 kLimit = Int128{1} << 125;

  Int128 integer = 0;  ///< Clamped between -kLimit and kLimit.
  double real = 0;
};

/// Nothing if it is undefined.
std::optional<Number> evaluate(const Expression& expression, const Reader& read, uint32_t lane = 0);

}  // namespace supo::contract
