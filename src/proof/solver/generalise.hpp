#pragma once

#include <map>
#include <vector>

#include "proof/terms/simulation.hpp"

namespace supo::proof {

/// A condition on standard variables only, which can hold if the original can. The converse is true
/// as long as cells are at different addresses.
struct Generalised {
  Term condition;
  TermMap<Term> stand_ins;  ///< For each unknown of the original.

  /// Values of the original's unknowns, from those of the standard variables.
  [[nodiscard]] Assignment translate(const Assignment& assignment) const;
};

struct FixedBits {
  uint64_t mask = 0;
  uint64_t value = 0;
};

/// Renames unknowns, so that conditions that differ only in those become the same term.
class Generaliser {
 public:
  Generalised generalise(Term condition);

 private:
  Generalised rename(Term condition);
  Term next_variable(Terms& terms, unsigned bits);
  Term stand_in(Term unknown, std::span<const Term> uses, FixedBits fixed);

  std::map<unsigned, std::vector<Term>> standard_;  ///< By width.
  std::map<unsigned, size_t> taken_;
};

/// With a variable for each sum that is compared, less its constant, so that `a - b - 3 < 24` and
/// `a == b + 6` are about one unknown. If this cannot hold, neither can `condition`.
Term with_variables_for_sums(Term condition);

}  // namespace supo::proof
