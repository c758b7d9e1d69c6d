// Reads expressions as real numbers, or as integers modulo their width. A chain of additions is
// flattened once, with its factors pushed down to the leaves. A long sum that many others use, such
// as a mean, stays one atom, as does each side of a product of sums.
#pragma once

#include <deque>

#include "tensor_proof/algebra.hpp"
#include "tensor_proof/expressions.hpp"

namespace supo::tensor_proof {

class NormalForms {
 public:
  struct Extremum {
    int sign = 0;  ///< 1 for a maximum, -1 for a minimum, and 0 for neither.
    std::array<ExpressionId, 2> args{};
  };

  NormalForms(Expressions& expressions, Algebra& algebra)
      : expressions_(expressions), algebra_(algebra) {}

  /// Floats may be computed in `arithmetic` bits or more, and converted to `conversion` or more.
  void require_precision(unsigned arithmetic, unsigned conversion) {
    arithmetic_bits_ = arithmetic;
    conversion_bits_ = conversion;
  }

  [[nodiscard]] unsigned arithmetic_bits() const { return arithmetic_bits_; }

  /// Canonical. Throws Unsupported if the expression has none of that sort.
  const Polynomial& of(ExpressionId id, Sort sort);
  /// The same, but it is not kept, and is never replaced by an atom.
  Polynomial expand(ExpressionId id, Sort sort);
  ExpressionId formula(Polynomial polynomial, Sort sort, unsigned bits);
  Sort sort_of(ExpressionId id);

  Extremum as_extremum(ExpressionId id);
  /// Among the orders of the one pair of reals that it may compare, those in which the condition
  /// holds: bit 0 for less, 1 for equal and 2 for greater. `sides` must start as zeros.
  unsigned outcomes(ExpressionId condition, std::array<ExpressionId, 2>& sides);

  /// What the normal forms so far rest on.
  [[nodiscard]] std::set<Approximation> approximations() const;

 private:
  struct Part {
    ExpressionId id = 0;
    Term factor;
  };
  struct Expansion {
    Sort sort = Sort::real;
    std::vector<Part> pending;
    Polynomial terms;

    void add(const Polynomial& polynomial, const Term& factor);
  };

  Term term(ExpressionId id, Sort sort) { return algebra_.as_term(of(id, sort)); }
  void check_sort(ExpressionId id, Sort sort);
  bool is_minus_infinity(ExpressionId id);
  void expand_real(const Part& part, Expansion& expansion);
  void expand_integer(const Part& part, Expansion& expansion);
  void expand_product(ExpressionId a, ExpressionId b, const Term& factor, Expansion& expansion);
  void expand_fma(const Part& part, Expansion& expansion);
  void expand_bitwise(const Part& part, Expansion& expansion);
  Polynomial exact_integer(ExpressionId id, bool is_signed);
  bool ends_in_fma(ExpressionId id);
  Term apply(Function function, ExpressionId id, const Recognition* recognition);
  Term extremum(ExpressionId id, int sign);
  Term choice(ExpressionId condition, const Term& then, const Term& otherwise);

  Expressions& expressions_;
  Algebra& algebra_;
  unsigned arithmetic_bits_ = 32;
  unsigned conversion_bits_ = 32;
  std::deque<Polynomial> forms_{1};
  std::vector<Polynomial> spare_;                  ///< Empty, with room.
  std::map<const Recognition*, bool> is_bounded_;  ///< Of the approximations that were used.
};

}  // namespace supo::tensor_proof
