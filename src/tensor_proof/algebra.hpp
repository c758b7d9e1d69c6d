// A normal form for real arithmetic. What is not a sum or a product is an atom, and equal atoms are
// one. An exponential is split at each maximum, so that what a softmax subtracts cancels:
//
//   exp(a - m) / (exp(a - m) + exp(b - m))  =  E(a) E(m)^-1 / (E(m)^-1 (E(a) + E(b)))
//                                           =  E(a) (E(a) + E(b))^-1
//
// Real numbers neither overflow nor round. So the specification is read first, and the kernel may
// then take only the risks that it takes: the same divisors, roots, logarithms and cancellations,
// and the same exponentials or ones that are at most 1.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <functional>
#include <set>

#include "support/error.hpp"
#include "tensor_proof/polynomial.hpp"

namespace supo::tensor_proof {

struct Interval {
  double least = 0;
  double greatest = 0;
};

class DivisionByZero : public Unsupported {
 public:
  using Unsupported::Unsupported;
};

class Algebra {
 public:
  enum class Kind : uint8_t {
    input,
    one,  ///< It keeps an epsilon apart from a larger constant, whose rounding would hide it.
    sum,  ///< Of its arguments, which have no common factor.
    max,
    exp,
    log,
    tanh,
    sqrt,
    choice,     ///< By the sign of the first argument, one of the next three.
    whole,      ///< The sum of its arguments, which are integers.
    quotient,   ///< Of the first by the second, rounded down.
    remainder,  ///< Likewise.
    wrapped,    ///< The first, as a signed integer modulo the second.
    // Of the argument, over the blocks before the current one, or over all.
    sum_so_far,
    sum_of_all,
    max_so_far,
    max_of_all,
  };

  /// `tolerance` is how far constants may have been rounded.
  explicit Algebra(double tolerance) : tolerance_(tolerance) {}

  /// From now on, a risk that has not been taken before throws Unsupported.
  void end_specification() { is_kernel_ = true; }

  /// A new unknown. It `varies` if it is an element of the current block.
  Term input(bool varies, Interval range);
  Term atom(Kind kind, std::span<const Term> args);
  /// The atom for the sum of a product over the blocks so far. The next is that over all of them.
  AtomId sums_over_blocks(const Monomial& product);

  /// For the terms of a real sum, before they are collected.
  void keep_epsilons_apart(Polynomial& polynomial);
  /// Makes it canonical. Terms may cancel freely if `is_exact` then says so.
  void collect(Polynomial& polynomial, const std::function<bool()>& is_exact);
  /// A canonical polynomial as one term, with an atom for its sum.
  Term as_term(const Polynomial& polynomial);
  /// The same for an integer, none of whose coefficients is rounded.
  Term as_whole(const Polynomial& polynomial);
  /// A root, a logarithm or a tanh.
  Term function(Kind kind, const Term& argument);
  void multiply_by_zero(const Polynomial& polynomial);
  Term inverse(const Term& term);
  Term max(const std::vector<Term>& terms);
  /// `is_bounded` becomes whether the argument is known to be at most 0.
  Term exp(const Polynomial& argument, bool& is_bounded);
  /// E(term), with no check.
  Term exp_of_term(const Term& term);
  /// `threshold` is the constant that is compared with, if there is one.
  Term choice(const Polynomial& difference, std::array<Term, 3> arms, double threshold);

  /// Also tries with the sums multiplied out.
  bool are_equal(Polynomial a, Polynomial b);

  [[nodiscard]] Kind kind(AtomId id) const { return atoms_[id].kind; }
  [[nodiscard]] std::span<const Term> args(AtomId id) const {
    return std::span(pool_).subspan(atoms_[id].first, atoms_[id].count);
  }
  /// Whether it depends on the current block.
  [[nodiscard]] bool varies(AtomId id) const { return atoms_[id].varies; }
  [[nodiscard]] bool varies(const Term& term) const;
  /// The atom, if the term is a multiple of one of this kind, and otherwise 0.
  [[nodiscard]] AtomId sole_atom(const Term& term, Kind wanted) const;
  /// The terms of which it is the maximum.
  [[nodiscard]] std::vector<Term> members(const Term& term) const;
  [[nodiscard]] Interval range(std::span<const Term> polynomial) const;

 private:
  struct Atom {
    Kind kind = Kind::input;
    bool varies = false;
    uint32_t first = 0;  ///< In the pool. For an input, that is its range.
    uint32_t count = 0;
  };

  AtomId add(Atom atom);
  [[nodiscard]] Interval range(AtomId id) const;
  [[nodiscard]] bool is_partial(const Monomial& monomial) const;
  [[nodiscard]] bool have_same_constants(std::span<const Term> a, std::span<const Term> b) const;
  bool is_at_most_zero(const Polynomial& argument);
  bool multiply_out(Polynomial& polynomial);
  void take_risk(std::set<Monomial>& taken, const Monomial& risk, std::string_view what) const;

  double tolerance_;
  bool is_kernel_ = false;
  std::vector<Atom> atoms_{1};
  std::vector<Term> pool_;
  std::vector<Interval> input_ranges_;
  boost::unordered_flat_map<uint64_t, AtomId> by_hash_;
  struct MonomialHash {
    size_t operator()(const Monomial& monomial) const { return hash_of(monomial); }
  };
  boost::unordered_flat_map<Monomial, AtomId, MonomialHash> sums_over_blocks_;
  std::set<Monomial> divisors_;
  std::set<Monomial> partial_functions_;
  std::set<Monomial> exponentials_;
  std::set<Monomial> cancellations_;
};

}  // namespace supo::tensor_proof
