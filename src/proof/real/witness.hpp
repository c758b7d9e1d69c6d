// Looks for a difference that owes nothing to rounding: an input of small whole numbers on which
// every floating-point operation that matters gives its exact result.
#pragma once

#include <optional>

#include "proof/real/results.hpp"
#include "proof/simulation.hpp"

namespace supo::proof::real {

struct Witness {
  Assignment assignment;
  Term violation;
};

struct Suspects {
  std::vector<Claim> claims;
  std::vector<Term> violations;  ///< Of the rules that stay exact.
};

/// The input satisfies `premise`. What is not a number comes from `start`, or from samples.
std::optional<Witness> find_witness(const Suspects& suspects, Term premise, const Assignment& start,
                                    std::span<const Hint> hints);

/// Whether `violation` owes nothing to rounding, an infinity or a NaN on this input.
bool is_unrounded(Term violation, const Assignment& assignment);

}  // namespace supo::proof::real
