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

std::pair<Term, Term> Folds::separate(const Term& term, Blocks blocks) {
  Term outside{term.coefficient};
  Term summed;
  for (const Factor factor : factors_of(term.monomial)) {
    if (!algebra_.varies(factor.atom())) {
      outside = outside * term_of(factor);
    } else if (is_running(factor.atom())) {
      outside = outside * power_of(running_at(factor.atom(), blocks), factor.power());
    } else {
      summed = summed * term_of(factor);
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
  for (const Term& term : fold.initial) sum.push_back(separate(term, blocks).first);
  const auto kind = blocks == Blocks::all ? Algebra::Kind::sum_of_all : Algebra::Kind::sum_so_far;
  for (const Term& term :
       std::span(fold.added).first(blocks == Blocks::none ? 0 : fold.added.size())) {
    const auto [outside, summed] = separate(term, blocks);
    sum.push_back(outside * algebra_.atom(kind, {&summed, 1}));
    if (blocks == Blocks::through_current) sum.push_back(outside * summed);
  }
  collect_terms(sum);
  return sum;
}

}  // namespace supo::tensor_proof
