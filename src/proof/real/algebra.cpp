#include "proof/real/algebra.hpp"

#include <boost/multiprecision/cpp_int.hpp>

#include <algorithm>
#include <map>
#include <tuple>

namespace supo::proof::real {
namespace {

using Rational = boost::multiprecision::number<boost::multiprecision::cpp_rational_backend,
                                               boost::multiprecision::et_off>;
/// Atoms and their coefficient, in the order of the atoms. No coefficient is zero.
using Expansion = std::vector<std::pair<std::vector<Real>, Rational>>;

constexpr size_t kMaxProducts = 1 << 14;
constexpr size_t kMaxDegree = 256;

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

size_t degree(const Expansion& expansion) {
  size_t highest = 0;
  for (const auto& [atoms, coefficient] : expansion) highest = std::max(highest, atoms.size());
  return highest;
}

}  // namespace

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

  /// An indicator is its own square.
  [[nodiscard]] std::vector<Real> times(const std::vector<Real>& a,
                                        const std::vector<Real>& b) const {
    std::vector<Real> all;
    std::ranges::merge(a, b, std::back_inserter(all));
    const auto repeats = std::ranges::unique(
        all, [&](Real x, Real y) { return x == y && atoms.at(x).kind == Atom::Kind::indicator; });
    all.erase(repeats.begin(), repeats.end());
    return all;
  }
};

Algebra::Algebra() : tables_(std::make_unique<Tables>()) {}
Algebra::~Algebra() = default;

Real Algebra::constant(double value) { return tables_->constant(Rational(value)); }

Real Algebra::atom(Atom atom) {
  const Real next = tables_->next();
  const auto [entry, is_new] = tables_->atom_numbers.try_emplace(
      {atom.kind, atom.term ? atom.term->id : 0, atom.args, atom.mode}, next);
  if (!is_new) return entry->second;
  tables_->atoms.emplace(next, std::move(atom));
  return tables_->intern({{{next}, Rational(1)}});
}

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
  std::map<std::vector<Real>, Rational> sums;
  for (const auto& [x, x_coefficient] : left) {
    for (const auto& [y, y_coefficient] : right) {
      sums[tables_->times(x, y)] += x_coefficient * y_coefficient;
    }
  }
  std::erase_if(sums, [](const auto& product) { return product.second == 0; });
  return tables_->intern({sums.begin(), sums.end()});
}

Real Algebra::reciprocal(Real a) {
  const Real factor = tables_->constant(1 / (*tables_)[a].back().second);
  const Direction along = direction(a);
  if (along.is_constant) return factor;
  return multiply(factor, atom({.kind = Atom::Kind::reciprocal, .args = {along.unit}}));
}

Real Algebra::greatest(Real a, Real b) {
  std::vector<Real> all;
  for (const Real operand : {a, b}) {
    const Atom* const inner = as_atom(operand);
    if (inner != nullptr && inner->kind == Atom::Kind::greatest) {
      all.insert(all.end(), inner->args.begin(), inner->args.end());
    } else {
      all.push_back(operand);
    }
  }
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all.size() == 1 ? all[0] : atom({.kind = Atom::Kind::greatest, .args = std::move(all)});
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
