#include "tensor_proof/folds.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace supo::tensor_proof {

/// A running maximum, or the exponential of a multiple of one.
bool Folds::is_running(AtomId atom) const {
  if (running_.empty()) return false;
  if (algebra_.kind(atom) == Algebra::Kind::max) return running_.contains(atom);
  if (algebra_.kind(atom) != Algebra::Kind::exp) return false;
  bool has_maximum = false;
  for (const Factor factor : factors_of(algebra_.args(atom)[0].monomial)) {
    if (!algebra_.varies(factor.atom())) continue;
    if (!running_.contains(factor.atom())) return false;
    has_maximum = true;
  }
  return has_maximum;
}

Term Folds::running_at(AtomId atom, Blocks blocks) {
  if (const auto known = known_.find({atom, blocks}); known != known_.end()) return known->second;
  const std::vector<Term> args(algebra_.args(atom).begin(), algebra_.args(atom).end());
  if (algebra_.kind(atom) == Algebra::Kind::exp)
    return known_[{atom, blocks}] = algebra_.exp_of_term(separate(args[0], blocks).first);
  const auto fold = blocks == Blocks::all ? Algebra::Kind::max_of_all : Algebra::Kind::max_so_far;
  std::vector<Term> members;
  for (const Term& member : args) {
    if (!algebra_.varies(member) || blocks == Blocks::through_current) members.push_back(member);
    if (algebra_.varies(member) && blocks != Blocks::none)
      members.push_back(algebra_.atom(fold, {&member, 1}));
  }
  if (members.empty()) fail<Unsupported>("it takes the maximum of nothing");
  return known_[{atom, blocks}] = algebra_.max(members);
}

/// The terms of one sum mostly share it.
const Term& Folds::running_power(Factor factor, Blocks blocks) {
  if (latest_.first != std::pair(factor, blocks))
    latest_ = {{factor, blocks}, power_of(running_at(factor.atom(), blocks), factor.power())};
  return latest_.second;
}

std::pair<Term, Term> Folds::separate(const Term& term, Blocks blocks) {
  Term outside{term.coefficient};
  Term summed;
  for (const Factor factor : factors_of(term.monomial)) {
    if (!algebra_.varies(factor.atom())) {
      outside = term_of(factor) * outside;
    } else if (factor == latest_.first.first || is_running(factor.atom())) {
      outside = running_power(factor, blocks) * outside;
    } else {
      summed = term_of(factor) * summed;
    }
  }
  return {outside, summed};
}

Fold Folds::split(const Polynomial& after_one_block) const {
  Fold fold;
  for (const Term& term : after_one_block) {
    const bool is_added = std::ranges::any_of(factors_of(term.monomial), [&](Factor factor) {
      return algebra_.varies(factor.atom()) && !is_running(factor.atom());
    });
    (is_added ? fold.added : fold.initial).push_back(term);
  }
  return fold;
}

Polynomial Folds::at(const Fold& fold, Blocks blocks) {
  Polynomial sum;
  sum.reserve(fold.initial.size() + 2 * fold.added.size());
  for (const Term& term : fold.initial) sum.push_back(separate(term, blocks).first);
  for (size_t i = 0; i < fold.added.size() && blocks != Blocks::none; ++i) {
    const auto [outside, summed] = separate(fold.added[i], blocks);
    if (fold.sums.size() == i) fold.sums.push_back(algebra_.sums_over_blocks(summed.monomial));
    sum.push_back(term_of({fold.sums[i] + (blocks == Blocks::all ? 1 : 0), 1}) * outside);
    if (blocks == Blocks::through_current) sum.push_back(outside * summed);
  }
  collect_terms(sum);
  return sum;
}

}  // namespace supo::tensor_proof
