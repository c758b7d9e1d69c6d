// The part of a proof that `--fp reassociate` changes. Each floating-point result is tried in turn:
//
//   both sides have the same normal form                       equal
//   they differ on an input that needs no rounding             a counterexample
//   Z3 shows them equal over the reals, or equal bit for bit   equal
//
// Every other rule stays exact, but breaking one by rounding alone is no counterexample.
#pragma once

#include <string>
#include <vector>

#include "proof/counterexample/layout.hpp"
#include "proof/real/witness.hpp"
#include "proof/solve.hpp"

namespace supo::proof::real {

class Reassociation {
 public:
  /// Under any other contract, it leaves all to exact_goals().
  Reassociation(Inputs& inputs, const Run& target, const Run& rewrite);

  /// The violations that no floating-point arithmetic has a part in. They are for the caller.
  [[nodiscard]] const std::vector<Term>& exact_goals() const { return exact_goals_; }

  struct Setting {
    Solver& solver;
    std::vector<Term> premises;
    const Layout& layout;
    std::span<const Hint> hints;
    double share = 1;   ///< Of the solver's effort.
    double effort = 0;  ///< For the reals.
  };

  /// Whether any other rule can be broken. If so, `goals` becomes the violation.
  Answer decide(const Setting& setting, std::vector<Term>& goals) const;

 private:
  [[nodiscard]] Answer decide_exactly(const Setting& setting, const Suspects& open,
                                      std::vector<Term>& goals, const std::string& doubt) const;

  Inputs& inputs_;
  const Run& target_;
  const Run& rewrite_;
  Suspects suspects_;
  std::vector<Term> exact_goals_;
};

}  // namespace supo::proof::real
