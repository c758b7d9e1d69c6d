#include "tensor_proof/polynomial.hpp"

#include <algorithm>
#include <cmath>

#include "support/error.hpp"
#include "support/random.hpp"

namespace supo::tensor_proof {
namespace {

/// A sum that keeps less than this share of its parts' size has lost precision.
constexpr double kCancelled = 0.25;

bool precedes(const Term& a, const Term& b) {
  for (size_t i = 0; i < a.monomial.size(); ++i) {
    if (a.monomial[i] != b.monomial[i]) return a.monomial[i].word() < b.monomial[i].word();
  }
  return false;
}

}  // namespace

Factor::Factor(AtomId atom, int power) : word_(atom << 8 | static_cast<uint32_t>(power + kBias)) {
  if (std::abs(power) >= kBias) fail<Unsupported>("it has a power that is too high");
}

std::span<const Factor> factors_of(const Monomial& monomial) {
  return {monomial.begin(), std::ranges::find(monomial, Factor())};
}

uint64_t hash_of(const Monomial& monomial, uint64_t seed) {
  for (size_t i = 0; i < monomial.size() && monomial[i] != Factor(); i += 2)
    seed = mix(seed + (uint64_t{monomial[i].word()} << 32 | monomial[i + 1].word()));
  return seed;
}

void fail_for_many_factors() { fail<Unsupported>("it has a product of too many factors"); }

Term power_of(const Term& term, int power) {
  Term result{std::pow(term.coefficient, power)};
  size_t size = 0;
  for (const Factor factor : factors_of(term.monomial))
    result.monomial[size++] = {factor.atom(), factor.power() * power};
  return result;
}

std::vector<Monomial> collect_terms(Polynomial& polynomial) {
  const auto order = [](const Term& a, const Term& b) { return precedes(a, b); };
  if (!std::ranges::is_sorted(polynomial, order)) std::ranges::stable_sort(polynomial, order);
  std::vector<Monomial> cancelled;
  size_t kept = 0;
  for (size_t i = 0; i < polynomial.size();) {
    Term sum = polynomial[i];
    double size = std::abs(sum.coefficient);
    for (++i; i < polynomial.size() && polynomial[i].monomial == sum.monomial; ++i) {
      sum.coefficient += polynomial[i].coefficient;
      size += std::abs(polynomial[i].coefficient);
    }
    if (!std::isfinite(size)) fail<Unsupported>("it computes with a number that is not finite");
    if (std::abs(sum.coefficient) < kCancelled * size) cancelled.push_back(sum.monomial);
    if (std::abs(sum.coefficient) > 0x1p-50 * size) polynomial[kept++] = sum;
  }
  polynomial.resize(kept);
  return cancelled;
}

Term common_factor(const Polynomial& polynomial) {
  Term common;
  for (const Factor first : factors_of(polynomial[0].monomial)) {
    int power = first.power();
    for (size_t i = 1; i < polynomial.size() && power != 0; ++i) {
      const Monomial& other = polynomial[i].monomial;
      const auto* const same = std::ranges::find(other, first.atom(), &Factor::atom);
      const int its = same == other.end() ? 0 : same->power();
      power = std::clamp(its, std::min(power, 0), std::max(power, 0));
    }
    if (power != 0) common = common * term_of({first.atom(), power});
  }
  return common;
}

bool are_close(const Term& a, const Term& b, double tolerance) {
  return a.monomial == b.monomial &&
         std::abs(a.coefficient - b.coefficient) <= tolerance * std::abs(a.coefficient);
}

bool are_close(std::span<const Term> a, std::span<const Term> b, double tolerance) {
  return std::ranges::equal(
      a, b, [&](const Term& x, const Term& y) { return are_close(x, y, tolerance); });
}

}  // namespace supo::tensor_proof
