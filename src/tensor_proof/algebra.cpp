#include "tensor_proof/algebra.hpp"

#include <algorithm>
#include <cmath>

#include "support/error.hpp"

namespace supo::tensor_proof {
namespace {

constexpr size_t kMostTermsMultipliedOut = 1 << 20;
constexpr Interval kAnything{-0x1p100, 0x1p100};

Interval product_of(Interval a, Interval b) {
  const auto [least, greatest] = std::minmax(
      {a.least * b.least, a.least * b.greatest, a.greatest * b.least, a.greatest * b.greatest});
  return {least, greatest};
}

}  // namespace

AtomId Algebra::add(Atom atom) {
  if (atoms_.size() == kMostAtoms) fail<Unsupported>("it is too large");
  atoms_.push_back(atom);
  return static_cast<AtomId>(atoms_.size() - 1);
}

Term Algebra::input(bool varies, Interval range) {
  if (input_ranges_.empty() || input_ranges_.back().least != range.least ||
      input_ranges_.back().greatest != range.greatest)
    input_ranges_.push_back(range);
  return term_of({add({Kind::input, varies, static_cast<uint32_t>(input_ranges_.size() - 1)}), 1});
}

/// A bound of 1 - 1e-7 is not one of 1, so these may be rounded only to the nearest float.
bool Algebra::have_same_constants(std::span<const Term> a, std::span<const Term> b) const {
  return std::ranges::equal(a, b, [&](const Term& x, const Term& y) {
    return x.monomial != Monomial() || x.coefficient == y.coefficient ||
           (tolerance_ == kFloatRounding &&
            static_cast<float>(x.coefficient) == static_cast<float>(y.coefficient));
  });
}

Term Algebra::atom(Kind kind, std::span<const Term> args) {
  auto hash = static_cast<uint64_t>(kind);
  for (const Term& arg : args) hash = hash_of(arg.monomial, hash + 0x100);
  // These have integers, which are not rounded.
  const bool is_exact = kind >= Kind::whole && kind <= Kind::wrapped;
  for (;; ++hash) {
    AtomId& id = by_hash_[hash];
    if (id == 0) {
      const bool is_closed = kind == Kind::max_of_all;
      const bool depends = kind == Kind::max_so_far ||
                           std::ranges::any_of(args, [&](const Term& it) { return varies(it); });
      id = add({kind, depends && !is_closed, static_cast<uint32_t>(pool_.size()),
                static_cast<uint32_t>(args.size())});
      pool_.insert(pool_.end(), args.begin(), args.end());
    } else if (atoms_[id].kind != kind ||
               !are_close(this->args(id), args, is_exact ? 0 : tolerance_) ||
               ((kind == Kind::max || kind == Kind::choice) &&
                !have_same_constants(this->args(id), args))) {
      continue;
    }
    return term_of({id, 1});
  }
}

AtomId Algebra::sums_over_blocks(const Monomial& product) {
  AtomId& id = sums_over_blocks_[product];
  if (id == 0) {
    id = add({Kind::sum_so_far, true});
    add({Kind::sum_of_all, false});
  }
  return id;
}

bool Algebra::varies(const Term& term) const {
  return std::ranges::any_of(factors_of(term.monomial),
                             [&](Factor factor) { return varies(factor.atom()); });
}

AtomId Algebra::sole_atom(const Term& term, Kind wanted) const {
  const std::span<const Factor> factors = factors_of(term.monomial);
  const bool is_sole = factors.size() == 1 && factors[0].power() == 1;
  return is_sole && kind(factors[0].atom()) == wanted ? factors[0].atom() : 0;
}

void Algebra::take_risk(std::set<Monomial>& taken, const Monomial& risk,
                        std::string_view what) const {
  if (!is_kernel_) taken.insert(risk);
  if (!taken.contains(risk)) fail<Unsupported>("it {}", what);
}

/// Whether it may be a NaN or an infinity, on inputs that the specification guards against.
bool Algebra::is_partial(const Monomial& monomial) const {
  return exponentials_.contains(monomial) ||
         std::ranges::any_of(factors_of(monomial), [&](Factor factor) {
           const Kind its = kind(factor.atom());
           return its != Kind::exp && (factor.power() < 0 || its == Kind::sqrt || its == Kind::log);
         });
}

void Algebra::multiply_by_zero(const Polynomial& polynomial) {
  for (const Term& term : polynomial) {
    if (is_partial(term.monomial))
      take_risk(cancellations_, term.monomial, "multiplies by 0 what may not be a number");
  }
}

void Algebra::keep_epsilons_apart(Polynomial& polynomial) {
  double largest = 0;
  for (const Term& term : polynomial) {
    if (term.monomial[0] == Factor()) largest = std::max(largest, std::abs(term.coefficient));
  }
  for (Term& term : polynomial) {
    if (term.monomial[0] == Factor() && std::abs(term.coefficient) < 64 * tolerance_ * largest)
      term = term * atom(Kind::one, {});
  }
}

void Algebra::collect(Polynomial& polynomial, const std::function<bool()>& is_exact) {
  const std::vector<Monomial> cancelled = collect_terms(polynomial);
  if (cancelled.empty() || (is_kernel_ && is_exact())) return;
  for (const Monomial& monomial : cancelled) {
    take_risk(cancellations_, monomial,
              "adds terms that cancel, which loses precision that the specification keeps");
  }
}

Term Algebra::as_term(const Polynomial& polynomial) {
  if (polynomial.size() <= 1) return polynomial.empty() ? Term{0} : polynomial[0];
  Term common = common_factor(polynomial);
  Polynomial rest = polynomial;
  if (common != Term()) {
    const Term divisor = power_of(common, -1);
    for (Term& term : rest) term = term * divisor;
    collect_terms(rest);
  }
  common.coefficient = rest[0].coefficient;
  for (Term& term : rest) term.coefficient /= common.coefficient;
  return common * atom(Kind::sum, rest);
}

Term Algebra::as_whole(const Polynomial& polynomial) {
  return polynomial.size() <= 1 ? as_term(polynomial) : atom(Kind::whole, polynomial);
}

Term Algebra::function(Kind kind, const Term& argument) {
  const Term result = atom(kind, {&argument, 1});
  if (kind != Kind::tanh)
    take_risk(partial_functions_, result.monomial,
              "takes a root or a logarithm that the specification does not");
  return result;
}

Term Algebra::inverse(const Term& term) {
  if (term.coefficient == 0) fail<DivisionByZero>("it divides by zero");
  if (term.monomial != Monomial()) {
    take_risk(divisors_, term.monomial,
              "divides by something that the specification does not, which may be 0 or underflow");
  }
  return power_of(term, -1);
}

std::vector<Term> Algebra::members(const Term& term) const {
  const AtomId id = sole_atom(term, Kind::max);
  if (id == 0 || term.coefficient != 1) return {term};
  return {args(id).begin(), args(id).end()};
}

Term Algebra::max(const std::vector<Term>& terms) {
  std::vector<Term> all;
  for (const Term& term : terms) std::ranges::copy(members(term), std::back_inserter(all));
  std::ranges::sort(all, [](const Term& a, const Term& b) {
    return std::tie(a.monomial, a.coefficient) < std::tie(b.monomial, b.coefficient);
  });
  const auto is_same = [](const Term& a, const Term& b) {
    return are_close(a, b, kDoubleRounding);
  };
  all.erase(std::ranges::unique(all, is_same).begin(), all.end());
  return all.size() == 1 ? all[0] : atom(Kind::max, all);
}

Term Algebra::exp_of_term(const Term& term) {
  if (term.coefficient == 0) return {};
  const Term size{std::abs(term.coefficient), term.monomial};
  return power_of(atom(Kind::exp, {&size, 1}), term.coefficient < 0 ? -1 : 1);
}

/// Whether it is c * (x - max(..., x, ...)).
bool Algebra::is_at_most_zero(const Polynomial& argument) {
  return std::ranges::any_of(argument, [&](const Term& subtracted) {
    const AtomId top = sole_atom(subtracted, Kind::max);
    if (top == 0 || subtracted.coefficient > 0) return false;
    Polynomial rest;
    for (const Term& term : argument) {
      if (&term != &subtracted) rest.push_back(term * Term{-1 / subtracted.coefficient});
    }
    const auto is_member = [&](const Term& term) {
      const std::span<const Term> all = args(top);
      const auto same = std::ranges::equal_range(all, term.monomial, {}, &Term::monomial);
      return std::ranges::any_of(same,
                                 [&](const Term& it) { return are_close(it, term, tolerance_); });
    };
    return std::ranges::all_of(members(as_term(rest)), [&](const Term& term) {
      return is_member(term) || (varies(term) && is_member(atom(Kind::max_of_all, {&term, 1})));
    });
  });
}

Term Algebra::exp(const Polynomial& argument, bool& is_bounded) {
  Term product;
  Polynomial rest;
  for (const Term& term : argument) {
    const bool stands_apart = std::ranges::any_of(factors_of(term.monomial), [&](Factor factor) {
      return kind(factor.atom()) == Kind::max || kind(factor.atom()) == Kind::sum;
    });
    if (stands_apart && factors_of(product.monomial).size() < 3) {
      product = product * exp_of_term(term);
    } else {
      rest.push_back(term);
    }
  }
  product = product * exp_of_term(as_term(rest));
  is_bounded = product == Term() || is_at_most_zero(argument);
  if (!is_bounded) {
    take_risk(exponentials_, product.monomial,
              "takes an exponential that may overflow where the specification's does not");
  }
  return product;
}

Term Algebra::choice(const Polynomial& difference, std::array<Term, 3> arms, double threshold) {
  Term decider = as_term(difference);
  if (decider.coefficient < 0) std::swap(arms[0], arms[2]);
  if (factors_of(decider.monomial).empty()) return arms[decider.coefficient == 0 ? 1 : 2];
  decider.coefficient = 1;
  return atom(Kind::choice, std::array{decider, arms[0], arms[1], arms[2], Term{threshold}});
}

/// One sum of each term. False if there is none. A square stays, as its terms would cancel.
bool Algebra::multiply_out(Polynomial& polynomial) {
  Polynomial longer;
  bool has_sum = false;
  for (const Term& term : polynomial) {
    const std::span<const Factor> factors = factors_of(term.monomial);
    const auto sum = std::ranges::find_if(factors, [&](Factor factor) {
      return factor.power() == 1 && kind(factor.atom()) == Kind::sum;
    });
    if (sum == factors.end()) {
      longer.push_back(term);
      continue;
    }
    has_sum = true;
    const Term others = term * term_of({sum->atom(), -1});
    for (const Term& part : args(sum->atom())) longer.push_back(others * part);
    if (longer.size() > kMostTermsMultipliedOut) return false;
  }
  polynomial = std::move(longer);
  collect(polynomial, [] { return false; });
  return has_sum;
}

bool Algebra::are_equal(Polynomial a, Polynomial b) {
  while (!are_close(a, b, tolerance_)) {
    const bool has_first_changed = multiply_out(a);
    if (!multiply_out(b) && !has_first_changed) return false;
  }
  return true;
}

Interval Algebra::range(AtomId id) const {
  const auto modulus = [&] { return args(id)[1].coefficient; };
  switch (kind(id)) {
    case Kind::input: return input_ranges_[atoms_[id].first];
    case Kind::whole: return range(args(id));
    case Kind::remainder: return {0, modulus() - 1};
    case Kind::wrapped: return {-modulus() / 2, modulus() / 2 - 1};
    case Kind::quotient: {
      const auto [least, greatest] = range(args(id).first(1));
      return {std::floor(least / modulus()), std::floor(greatest / modulus())};
    }
    default: return kAnything;
  }
}

Interval Algebra::range(std::span<const Term> polynomial) const {
  Interval total;
  for (const Term& term : polynomial) {
    Interval product{term.coefficient, term.coefficient};
    for (const Factor factor : factors_of(term.monomial)) {
      if (factor.power() < 0 || factor.power() > 4) return kAnything;
      for (int i = 0; i < factor.power(); ++i) product = product_of(product, range(factor.atom()));
    }
    total = {total.least + product.least, total.greatest + product.greatest};
  }
  return total;
}

}  // namespace supo::tensor_proof
