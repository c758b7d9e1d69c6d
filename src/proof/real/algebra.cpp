#include "proof/real/algebra.hpp"

#include <boost/multiprecision/cpp_int.hpp>

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

namespace supo::proof::real {
namespace {

using Rational = boost::multiprecision::number<boost::multiprecision::cpp_rational_backend,
                                               boost::multiprecision::et_off>;
/// Atoms and their coefficient, in the order of the atoms. No coefficient is zero.
using Expansion = std::vector<std::pair<std::vector<Real>, Rational>>;
using Sums = std::map<std::vector<Real>, Rational>;
using Masks = std::map<Expansion::value_type, std::vector<Term>>;

constexpr size_t kMaxProducts = 1 << 12;
constexpr size_t kMaxDegree = 256;

size_t degree(const Expansion& expansion) {
  size_t highest = 0;
  for (const auto& [atoms, coefficient] : expansion) highest = std::max(highest, atoms.size());
  return highest;
}

}  // namespace

/// Any order will do, and this one is cheap: it multiplies no fractions to compare them.
struct ExpansionOrder {
  bool operator()(const Expansion& a, const Expansion& b) const {
    if (a.size() != b.size()) return a.size() < b.size();
    for (size_t i = 0; i < a.size(); ++i) {
      if (a[i].first != b[i].first) return a[i].first < b[i].first;
    }
    const auto [left, right] = std::ranges::mismatch(a, b);
    return left != a.end() && left->second < right->second;
  }
};

struct Algebra::Tables {
  std::map<Expansion, Real, ExpansionOrder> numbers;
  std::vector<const Expansion*> expansions;  ///< By Real.
  std::map<std::tuple<Atom::Kind, uint32_t, std::vector<Real>, uint64_t>, Real> atom_numbers;
  std::map<Real, Atom> atoms;

  const Expansion& operator[](Real a) const { return *expansions[static_cast<size_t>(a)]; }
  [[nodiscard]] Real next() const { return static_cast<Real>(expansions.size()); }

  Real intern(Expansion expansion) {
    const auto [entry, is_new] = numbers.try_emplace(std::move(expansion), next());
    if (is_new) expansions.push_back(&entry->first);
    return entry->second;
  }

  Real constant(const Rational& value) {
    return intern(value == 0 ? Expansion() : Expansion{{{}, value}});
  }

  Real atom(Atom atom) {
    const Real number = next();
    const auto [entry, is_new] = atom_numbers.try_emplace(
        {atom.kind, atom.term ? atom.term->id : 0, atom.args, atom.mode}, number);
    if (!is_new) return entry->second;
    atoms.emplace(number, std::move(atom));
    return intern({{{number}, Rational(1)}});
  }

  /// Removes the indicators from a product, and gives the condition that they stand for, if any.
  Term take_mask(std::vector<Real>& factors) const {
    Term mask;
    std::erase_if(factors, [&](Real factor) {
      const Atom& it = atoms.at(factor);
      if (it.kind == Atom::Kind::indicator) mask = mask ? mask & it.term : it.term;
      return it.kind == Atom::Kind::indicator;
    });
    return mask;
  }

  void add_masked(Sums& sums, std::vector<Real> factors, Term mask, const Rational& coefficient) {
    if (mask && mask->is(0)) return;
    if (mask && !mask->is(1)) {
      const Real indicator = atom({Atom::Kind::indicator, mask});
      factors.insert(std::ranges::upper_bound(factors, indicator), indicator);
    }
    sums[std::move(factors)] += coefficient;
  }

  Real collect(Sums sums) {
    std::erase_if(sums, [](const auto& product) { return product.second == 0; });
    return intern({sums.begin(), sums.end()});
  }

  /// For each product without its indicator, the conditions under which it is added.
  [[nodiscard]] Masks masks(Real a, Terms& terms) const {
    Masks all;
    for (auto [factors, coefficient] : (*this)[a]) {
      const Term mask = take_mask(factors);
      all[{factors, coefficient}].push_back(mask ? mask : terms.truth(true));
    }
    return all;
  }
};

Algebra::Algebra() : tables_(std::make_unique<Tables>()) {}
Algebra::~Algebra() = default;

Real Algebra::constant(double value) { return tables_->constant(Rational(value)); }

Real Algebra::atom(Atom atom) { return tables_->atom(std::move(atom)); }

Real Algebra::add(Real a, Real b) {
  const Expansion& right = (*tables_)[b];
  auto next = right.begin();
  Expansion sum;
  sum.reserve((*tables_)[a].size() + right.size());
  for (const auto& product : (*tables_)[a]) {
    while (next != right.end() && next->first < product.first) sum.push_back(*next++);
    sum.push_back(product);
    if (next != right.end() && next->first == product.first) sum.back().second += (next++)->second;
    if (sum.back().second == 0) sum.pop_back();
  }
  sum.insert(sum.end(), next, right.end());
  return tables_->intern(std::move(sum));
}

Real Algebra::multiply(Real a, Real b) {
  const Expansion& left = (*tables_)[a];
  const Expansion& right = (*tables_)[b];
  if (degree(left) != 0 && degree(right) != 0 &&
      (left.size() * right.size() > kMaxProducts || degree(left) + degree(right) > kMaxDegree)) {
    return atom({.kind = Atom::Kind::product, .args = {std::min(a, b), std::max(a, b)}});
  }
  Sums sums;
  for (const auto& [x, x_coefficient] : left) {
    for (const auto& [y, y_coefficient] : right) {
      std::vector<Real> factors;
      std::ranges::merge(x, y, std::back_inserter(factors));
      const Term mask = tables_->take_mask(factors);
      tables_->add_masked(sums, std::move(factors), mask, x_coefficient * y_coefficient);
    }
  }
  return tables_->collect(std::move(sums));
}

Real Algebra::blend(Term condition, Real then, Real otherwise) {
  Terms& terms = *condition->owner;
  Masks first = tables_->masks(then, terms);
  Masks second = tables_->masks(otherwise, terms);
  for (const auto& [product, masks] : second) first.try_emplace(product);
  Sums sums;
  for (auto& [product, masks] : first) {
    std::vector<Term>& others = second[product];
    const size_t count = std::max(masks.size(), others.size());
    masks.resize(count, terms.truth(false));
    others.resize(count, terms.truth(false));
    for (size_t i = 0; i < count; ++i) {
      tables_->add_masked(sums, product.first, select(condition, masks[i], others[i]),
                          product.second);
    }
  }
  return tables_->collect(std::move(sums));
}

// Each product must be added as often as it is subtracted.
Term Algebra::cancels(Real a, Terms& terms) {
  Masks all = tables_->masks(a, terms);
  std::vector<Term> conditions{terms.truth(true)};
  for (const auto& [product, masks] : all) {
    const auto opposite = all.find({product.first, -product.second});
    const std::vector<Term> others = opposite == all.end() ? std::vector<Term>() : opposite->second;
    const auto bits = static_cast<unsigned>(std::bit_width(std::max(masks.size(), others.size())));
    const auto count = [&](const std::vector<Term>& each) {
      Term total = terms.constant(bits, 0);
      for (const Term mask : each) total = total + resize(mask, bits);
      return total;
    };
    conditions.push_back(equal(count(masks), count(others)));
  }
  return bitwise(Kind::bit_and, conditions);
}

Real Algebra::reciprocal(Real a) {
  const Real factor = tables_->constant(1 / (*tables_)[a].back().second);
  const Direction along = direction(a);
  if (along.is_constant) return factor;
  return multiply(factor, atom({.kind = Atom::Kind::reciprocal, .args = {along.unit}}));
}

Real Algebra::greatest(Real a, Real b) {
  const Real shared = common(a, b);
  std::vector<Real> all;
  for (const Real operand : {subtract(a, shared), subtract(b, shared)}) {
    const Atom* const inner = as_atom(operand);
    if (inner != nullptr && inner->kind == Atom::Kind::greatest) {
      all.insert(all.end(), inner->args.begin(), inner->args.end());
    } else {
      all.push_back(operand);
    }
  }
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return add(shared, all.size() == 1 ? all[0] : atom({.kind = Atom::Kind::greatest, .args = all}));
}

Real Algebra::common(Real a, Real b) {
  Expansion shared;
  std::ranges::set_intersection((*tables_)[a], (*tables_)[b], std::back_inserter(shared));
  return tables_->intern(std::move(shared));
}

Algebra::Direction Algebra::direction(Real a) {
  const Expansion& expansion = (*tables_)[a];
  if (expansion.empty()) return {a, 0, true};
  const auto& [atoms, factor] = expansion.back();
  return {multiply(tables_->constant(1 / factor), a), factor.sign(), atoms.empty()};
}

std::vector<Product> Algebra::products(Real a) const {
  std::vector<Product> all;
  for (const auto& [atoms, coefficient] : (*tables_)[a]) {
    all.push_back({atoms, coefficient.str(), coefficient.convert_to<double>()});
  }
  return all;
}

const Atom* Algebra::as_atom(Real a) const {
  const auto found = tables_->atoms.find(a);
  return found == tables_->atoms.end() ? nullptr : &found->second;
}

}  // namespace supo::proof::real
