// Sums of products of atoms, with real coefficients and integer powers.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace supo::tensor_proof {

using AtomId = uint32_t;  ///< From 1, and below kMostAtoms.
inline constexpr AtomId kMostAtoms = 1 << 24;

/// A power of an atom, in one word.
class Factor {
 public:
  Factor() = default;
  /// Throws Unsupported if the power is too large.
  Factor(AtomId atom, int power);

  [[nodiscard]] AtomId atom() const { return word_ >> 8; }
  [[nodiscard]] int power() const { return static_cast<int>(word_ & 0xff) - kBias; }
  [[nodiscard]] uint32_t word() const { return word_; }
  auto operator<=>(const Factor&) const = default;

 private:
  static constexpr int kBias = 128;
  uint32_t word_ = 0;
};

/// By falling atom, and then empty factors.
using Monomial = std::array<Factor, 6>;
std::span<const Factor> factors_of(const Monomial& monomial);
uint64_t hash_of(const Monomial& monomial, uint64_t seed = 0);

struct Term {
  double coefficient = 1;
  Monomial monomial{};

  auto operator<=>(const Term&) const = default;
};

inline Term term_of(Factor factor) { return {1, {factor}}; }
inline Term operator-(Term term) { return {-term.coefficient, term.monomial}; }
[[noreturn]] void fail_for_many_factors();

[[gnu::always_inline]] inline Term operator*(const Term& a, const Term& b) {
  Term product{a.coefficient * b.coefficient, b.monomial};
  Monomial& factors = product.monomial;
  for (const Factor factor : a.monomial) {
    if (factor == Factor()) break;
    size_t place = 0;
    while (place < factors.size() && factors[place].atom() > factor.atom()) ++place;
    if (place < factors.size() && factors[place].atom() == factor.atom()) {
      factors[place] = {factor.atom(), factor.power() + factors[place].power()};
      if (factors[place].power() != 0) continue;
      for (; place + 1 < factors.size(); ++place) factors[place] = factors[place + 1];
      factors.back() = {};
      continue;
    }
    if (factors.back() != Factor()) fail_for_many_factors();
    for (Factor next = factor; next != Factor(); ++place) std::swap(next, factors[place]);
  }
  return product;
}

Term power_of(const Term& term, int power);

/// It is canonical if its monomials rise, and no coefficient is 0.
using Polynomial = std::vector<Term>;

/// Makes it canonical. Returns the monomials whose coefficients mostly cancelled.
std::vector<Monomial> collect_terms(Polynomial& polynomial);
/// The factors that all its terms have.
Term common_factor(const Polynomial& polynomial);

/// How far two coefficients may be apart, as a share of their size.
inline constexpr double kFloatRounding = 0x1p-21;
inline constexpr double kDoubleRounding = 0x1p-44;
bool are_close(const Term& a, const Term& b, double tolerance);
bool are_close(std::span<const Term> a, std::span<const Term> b, double tolerance);

}  // namespace supo::tensor_proof
