// What a loop has made of a value after some of the middle blocks, in closed form. For a running
// softmax with `top` = max(x[0], x[j]), the total
//
//   E(x[0]) E(top)^-1 + E(x[j]) E(top)^-1   stands for   (E(x[0]) + sum_j E(x[j])) E(top)^-1,
//
// where top now is max(x[0], max_j x[j]), and both range over the blocks so far.
#pragma once

#include <map>

#include "tensor_proof/algebra.hpp"

namespace supo::tensor_proof {

enum class Blocks : uint8_t { none, before_current, through_current, all };

struct Fold {
  Polynomial initial;                ///< Nothing in it varies but running maxima.
  Polynomial added;                  ///< By each block.
  mutable std::vector<AtomId> sums;  ///< Of those terms over the blocks, once they are known.
};

class Folds {
 public:
  explicit Folds(Algebra& algebra) : algebra_(algebra) {}

  /// This maximum is over the blocks so far, and not over one block alone.
  void add_running_maximum(AtomId maximum) { running_.insert(maximum); }
  /// The terms that vary, other than through a running maximum, are those that each block adds.
  [[nodiscard]] Fold split(const Polynomial& after_one_block) const;
  Polynomial at(const Fold& fold, Blocks blocks);

 private:
  [[nodiscard]] bool is_running(AtomId atom) const;
  Term running_at(AtomId atom, Blocks blocks);
  const Term& running_power(Factor factor, Blocks blocks);
  /// The factors that are not summed, and those that are.
  std::pair<Term, Term> separate(const Term& term, Blocks blocks);

  Algebra& algebra_;
  std::set<AtomId> running_;
  std::pair<std::pair<Factor, Blocks>, Term> latest_;
  std::map<std::pair<AtomId, Blocks>, Term> known_;
};

}  // namespace supo::tensor_proof
