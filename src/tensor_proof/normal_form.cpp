#include "tensor_proof/normal_form.hpp"

#include <algorithm>
#include <cmath>

#include "support/bits.hpp"
#include "support/error.hpp"

namespace supo::tensor_proof {
namespace {

using semantics::Op;
using AtomKind = Algebra::Kind;

/// A sum with this many terms and uses becomes an atom.
constexpr size_t kManyTerms = 8;
constexpr unsigned kManyUses = 6;
constexpr unsigned kLess = 1;
constexpr unsigned kEqual = 2;
constexpr unsigned kGreater = 4;
/// Coefficients of integers must stay exact in a double.
constexpr double kGreatestInteger = 0x1p43;

[[noreturn]] void fail_as_not_real() {
  fail<Unsupported>(
      "it works on the bits of a float, and that is no accurate exp, log or tanh of one value");
}

Term constant_term(const Expression& constant, Sort sort) {
  const uint64_t number = constant.number();
  if (sort == Sort::integer) return {static_cast<double>(sign_extend(number, constant.bits))};
  if (constant.bits < 32) fail_as_not_real();
  return {constant.bits == 32 ? std::bit_cast<float>(static_cast<uint32_t>(number))
                              : std::bit_cast<double>(number)};
}

}  // namespace

void NormalForms::Expansion::add(const Polynomial& polynomial, const Term& factor) {
  for (const Term& term : polynomial) terms.push_back(factor * term);
}

Sort NormalForms::sort_of(ExpressionId id) {
  return expressions_.recognise(id) != nullptr ? Sort::real : expressions_[id].sort;
}

void NormalForms::check_sort(ExpressionId id, Sort sort) {
  if (expressions_[id].sort != sort && sort_of(id) != sort) fail_as_not_real();
  if (sort == Sort::integer && sort_of(id) != sort) fail_as_not_real();
}

ExpressionId NormalForms::formula(Polynomial polynomial, Sort sort, unsigned bits) {
  const ExpressionId id = expressions_.formula(sort, bits);
  expressions_[id].normal_form = static_cast<uint32_t>(forms_.size());
  forms_.push_back(std::move(polynomial));
  return id;
}

const Polynomial& NormalForms::of(ExpressionId id, Sort sort) {
  Expression& expression = expressions_[id];
  if (expression.is_constant() && expression.sort != sort) {
    expression.sort = sort;
    expression.normal_form = 0;
  }
  check_sort(id, sort);
  if (expression.normal_form != 0) return forms_[expression.normal_form];
  Polynomial polynomial = expand(id, sort);
  if (polynomial.size() >= kManyTerms && expression.uses >= kManyUses && sort == Sort::real)
    polynomial = {algebra_.as_term(polynomial)};
  expression.normal_form = static_cast<uint32_t>(forms_.size());
  return forms_.emplace_back(std::move(polynomial));
}

Polynomial NormalForms::expand(ExpressionId id, Sort sort) {
  Expansion expansion{sort, {{id}}};
  if (!spare_.empty()) {
    expansion.terms = std::move(spare_.back());
    spare_.pop_back();
  }
  while (!expansion.pending.empty()) {
    const Part part = expansion.pending.back();
    expansion.pending.pop_back();
    const Expression& expression = expressions_[part.id];
    const bool is_scaled_difference =
        expression.is(Op::float_sub) && part.factor.monomial != Monomial();
    if (expression.is_constant()) {
      expansion.terms.push_back(part.factor * constant_term(expression, sort));
    } else if (expression.normal_form != 0 ||
               (part.id != id && (expression.uses > 1 || is_scaled_difference))) {
      expansion.add(of(part.id, sort), part.factor);
    } else {
      check_sort(part.id, sort);
      sort == Sort::real ? expand_real(part, expansion) : expand_integer(part, expansion);
    }
  }
  // The operands that came first were visited last.
  std::ranges::reverse(expansion.terms);
  const auto is_inexact = [](const Term& it) {
    return std::abs(it.coefficient) > kGreatestInteger;
  };
  if (sort == Sort::integer && std::ranges::any_of(expansion.terms, is_inexact))
    fail<Unsupported>("it computes with an integer that is too large");
  if (sort == Sort::real) algebra_.keep_epsilons_apart(expansion.terms);
  // Integers are exact, and so is x - x.
  algebra_.collect(expansion.terms, [&] {
    const Expression& root = expressions_[id];
    return sort == Sort::integer ||
           (root.is(Op::float_sub) &&
            are_close(std::array{term(root.args[0], sort)}, std::array{term(root.args[1], sort)},
                      kDoubleRounding));
  });
  Polynomial result = expansion.terms;
  spare_.emplace_back(std::move(expansion.terms)).clear();
  return result;
}

void NormalForms::expand_product(ExpressionId a, ExpressionId b, const Term& factor,
                                 Expansion& expansion) {
  // What is used more is more likely one term, and then the other need not be flattened apart.
  const auto rank = [&](ExpressionId id) {
    return std::pair(expressions_[id].is_constant(), expressions_[id].uses);
  };
  if (rank(a) < rank(b)) std::swap(a, b);
  const Polynomial& first = of(a, expansion.sort);
  if (first.empty() && expressions_[a].is_constant())
    return algebra_.multiply_by_zero(of(b, expansion.sort));
  if (first.size() == 1 && expressions_[b].kind == Expression::Kind::formula)
    return expansion.add(of(b, expansion.sort), factor * first[0]);
  if (first.size() <= 1) return expansion.pending.push_back({b, factor * algebra_.as_term(first)});
  const Polynomial& second = of(b, expansion.sort);
  if (second.size() > 1 && expansion.sort == Sort::real)
    return expansion.terms.push_back(factor * algebra_.as_term(second) * algebra_.as_term(first));
  for (const Term& term : second) expansion.add(first, factor * term);
}

void NormalForms::expand_fma(const Part& part, Expansion& expansion) {
  const Expression& fma = expressions_[part.id];
  const auto [a, b, c] = fma.args;
  const auto with_sign = [&](unsigned flag) {
    return (fma.mode & flag) != 0 ? -part.factor : part.factor;
  };
  expansion.pending.push_back({c, with_sign(semantics::kNegateAddend)});
  // A compiler may have fused the last product of an approximation with its use.
  if (expressions_[a].source == expressions_[b].source && expressions_[a].shape != 0) {
    const ExpressionId product = expressions_.operation(Op::float_mul, fma.bits, 0, {a, b});
    return expansion.pending.push_back({product, with_sign(semantics::kNegateProduct)});
  }
  expand_product(a, b, with_sign(semantics::kNegateProduct), expansion);
}

/// Negation, the absolute value, and a value under a mask.
void NormalForms::expand_bitwise(const Part& part, Expansion& expansion) {
  const Expression& expression = expressions_[part.id];
  const uint64_t sign = uint64_t{1} << (expression.bits - 1);
  for (const size_t side : {0U, 1U}) {
    const ExpressionId value = expression.args.at(side);
    const Expression& other = expressions_[expression.args.at(1 - side)];
    if (other.is_constant() && expression.op == Op::bit_xor && other.number() == sign)
      return expansion.pending.push_back({value, -part.factor});
    if (expression.op != Op::bit_and) continue;
    if (other.is_constant() && other.number() == sign - 1) {
      const Term size = term(value, Sort::real);
      return expansion.terms.push_back(part.factor * algebra_.max({size, -size}));
    }
    if (!other.is_constant() && other.sort == Sort::condition) {
      return expansion.terms.push_back(
          part.factor * choice(expression.args.at(1 - side), term(value, Sort::real), {0}));
    }
  }
  fail_as_not_real();
}

/// An online softmax may start from a maximum of minus infinity, and subtract a real from that.
bool NormalForms::is_minus_infinity(ExpressionId id) {
  const Expression& difference = expressions_[id];
  if (!difference.is(Op::float_sub)) return false;
  const Expression& first = expressions_[difference.args[0]];
  if (!first.is_constant() || constant_term(first, Sort::real).coefficient != -HUGE_VAL)
    return false;
  of(difference.args[1], Sort::real);
  return true;
}

void NormalForms::expand_real(const Part& part, Expansion& expansion) {
  const Expression& expression = expressions_[part.id];
  const auto [a, b, c] = expression.args;
  const auto add = [&](const Term& value) { expansion.terms.push_back(part.factor * value); };
  if (expression.kind == Expression::Kind::function)
    return add(apply(static_cast<Function>(expression.mode), a, nullptr));
  if (semantics::is_float(expression.op) &&
      expression.bits < (expression.op == Op::float_convert ? conversion_bits_ : arithmetic_bits_))
    fail<Unsupported>("it has less precision than the specification");
  if (const Recognition* const known = expressions_.recognise(part.id)) {
    if (arithmetic_bits_ > 32) fail<Unsupported>("it has less precision than the specification");
    const ExpressionId argument = expressions_.part_of(part.id, known->argument);
    if (is_minus_infinity(argument) && known->approximation.function == Function::exp &&
        known->approximation.scale > 0) {
      is_bounded_.try_emplace(known, true);
      return;
    }
    return add(apply(known->approximation.function, argument, known));
  }
  switch (expression.op) {
    case Op::float_add:
    case Op::float_sub:
      expansion.pending.push_back({a, part.factor});
      return expansion.pending.push_back(
          {b, expression.op == Op::float_add ? part.factor : -part.factor});
    case Op::float_mul: return expand_product(a, b, part.factor, expansion);
    case Op::float_fma: return expand_fma(part, expansion);
    case Op::float_div:
      return expansion.pending.push_back({a, part.factor * algebra_.inverse(term(b, Sort::real))});
    case Op::float_sqrt: return add(algebra_.function(AtomKind::sqrt, term(a, Sort::real)));
    case Op::float_convert: return expansion.pending.push_back({a, part.factor});
    case Op::float_from_signed: return expansion.add(exact_integer(a, true), part.factor);
    case Op::bit_and:
    case Op::bit_xor: return expand_bitwise(part, expansion);
    case Op::select:
      if (const int sign = as_extremum(part.id).sign) return add(extremum(part.id, sign));
      return add(choice(a, term(b, Sort::real), term(c, Sort::real)));
    default: fail_as_not_real();
  }
}

void NormalForms::expand_integer(const Part& part, Expansion& expansion) {
  const Expression& expression = expressions_[part.id];
  const auto [a, b, c] = expression.args;
  const bool has_constant = b != 0 && expressions_[b].is_constant();
  const uint64_t number = has_constant ? expressions_[b].number() : 0;
  const auto add_atom = [&](AtomKind kind, const Polynomial& whole, uint64_t bits) {
    const std::array args{algebra_.as_whole(whole), Term{std::ldexp(1, static_cast<int>(bits))}};
    expansion.terms.push_back(part.factor * algebra_.atom(kind, args));
  };
  switch (expression.op) {
    case Op::add:
    case Op::sub:
      expansion.pending.push_back({a, part.factor});
      return expansion.pending.push_back(
          {b, expression.op == Op::add ? part.factor : -part.factor});
    case Op::mul: return expand_product(a, b, part.factor, expansion);
    case Op::truncate: return expansion.pending.push_back({a, part.factor});
    case Op::sign_extend:
    case Op::zero_extend:
      return expansion.add(exact_integer(a, expression.op == Op::sign_extend), part.factor);
    case Op::bit_xor:
      if (number != uint64_t{1} << (expression.bits - 1)) break;
      expansion.pending.push_back({a, part.factor});
      return expansion.terms.push_back(part.factor * Term{static_cast<double>(number)});
    case Op::shift_left:
      if (!has_constant || number >= 32) break;
      return expansion.pending.push_back(
          {a, part.factor * Term{std::ldexp(1, static_cast<int>(number))}});
    case Op::shift_right:
    case Op::shift_right_signed:
      if (!has_constant || number >= expression.bits) break;
      return add_atom(AtomKind::quotient, exact_integer(a, expression.op != Op::shift_right),
                      number);
    case Op::bit_and:
      if (!has_constant || number > UINT32_MAX || !std::has_single_bit(number + 1)) break;
      return add_atom(AtomKind::remainder, of(a, Sort::integer), std::popcount(number));
    default: break;
  }
  fail_as_not_real();
}

/// The integer itself, where its normal form is only right modulo its width.
Polynomial NormalForms::exact_integer(ExpressionId id, bool is_signed) {
  Polynomial polynomial = of(id, Sort::integer);
  const double modulus = std::ldexp(1, expressions_[id].bits);
  const double least = is_signed ? -modulus / 2 : 0;
  const Interval range = algebra_.range(polynomial);
  const double wraps = std::floor((range.least - least) / modulus);
  if (std::max(-range.least, range.greatest) > kGreatestInteger ||
      wraps != std::floor((range.greatest - least) / modulus)) {
    return {algebra_.atom(is_signed ? AtomKind::wrapped : AtomKind::remainder,
                          std::array{algebra_.as_whole(polynomial), Term{modulus}})};
  }
  if (wraps == 0) return polynomial;
  polynomial.push_back({-wraps * modulus});
  collect_terms(polynomial);
  return polynomial;
}

/// In fma(x, c, -max(x * c)) the product is not the rounded one of which the maximum was taken.
bool NormalForms::ends_in_fma(ExpressionId id) {
  const Expression& expression = expressions_[id];
  if (!expression.is(Op::float_mul) && !expression.is(Op::bit_xor))
    return expression.is(Op::float_fma);
  return ends_in_fma(expression.args[0]) || ends_in_fma(expression.args[1]);
}

Term NormalForms::apply(Function function, ExpressionId id, const Recognition* recognition) {
  Polynomial argument = expand(id, Sort::real);
  for (Term& term : argument)
    term.coefficient *= recognition != nullptr ? recognition->approximation.scale : 1;
  bool is_bounded = false;
  const Term result =
      function == Function::exp
          ? algebra_.exp(argument, is_bounded)
          : algebra_.function(function == Function::log ? AtomKind::log : AtomKind::tanh,
                              algebra_.as_term(argument));
  if (is_bounded && ends_in_fma(id))
    fail<Unsupported>("it subtracts a maximum from an unrounded product, which may exceed it");
  if (recognition != nullptr)
    is_bounded_.try_emplace(recognition, true).first->second &= is_bounded;
  return result;
}

std::set<Approximation> NormalForms::approximations() const {
  std::set<Approximation> all;
  for (const auto& [recognition, is_bounded] : is_bounded_) {
    Approximation claim = recognition->approximation;
    claim.is_bounded = is_bounded;
    all.insert(std::move(claim));
  }
  return all;
}

NormalForms::Extremum NormalForms::as_extremum(ExpressionId id) {
  const Expression& select = expressions_[id];
  if (!select.is(Op::select)) return {};
  const std::array arms{select.args[1], select.args[2]};
  std::array<ExpressionId, 2> sides{};
  const unsigned holds = outcomes(select.args[0], sides) & ~kEqual;
  if (!std::ranges::is_permutation(sides, arms) || (holds != kLess && holds != kGreater)) return {};
  return {(holds == kGreater) == (arms == sides) ? 1 : -1, arms};
}

/// A minimum is the negated maximum of the negated terms.
Term NormalForms::extremum(ExpressionId id, int sign) {
  const Term factor{static_cast<double>(sign)};
  std::vector<Term> terms;
  std::set<ExpressionId> seen;
  for (std::vector pending{id}; !pending.empty();) {
    const ExpressionId next = pending.back();
    pending.pop_back();
    if (!seen.insert(next).second) continue;
    const bool is_open =
        expressions_[next].normal_form == 0 && expressions_.recognise(next) == nullptr;
    if (const Extremum inner = is_open ? as_extremum(next) : Extremum(); inner.sign == sign) {
      pending.insert(pending.end(), inner.args.begin(), inner.args.end());
    } else {
      // It is most likely subtracted from the maximum next, and is then one term.
      const Term member = term(next, Sort::real);
      Expression& expression = expressions_[next];
      if (forms_[expression.normal_form].size() >= kManyTerms) {
        expression.normal_form = static_cast<uint32_t>(forms_.size());
        forms_.push_back({member});
      }
      terms.push_back(factor * member);
    }
  }
  return factor * algebra_.max(terms);
}

unsigned NormalForms::outcomes(ExpressionId condition, std::array<ExpressionId, 2>& sides) {
  constexpr unsigned kAlways = kLess | kEqual | kGreater;
  const Expression& expression = expressions_[condition];
  const auto [a, b, c] = expression.args;
  if (expression.is_constant() &&
      (expression.number() == 0 || expression.number() == low_bits(expression.bits)))
    return expression.number() == 0 ? 0 : kAlways;
  const auto both = [&, first = a, second = b](auto combine) {
    const unsigned left = outcomes(first, sides);
    return combine(left, outcomes(second, sides));
  };
  switch (expression.kind == Expression::Kind::operation ? expression.op : Op::constant) {
    case Op::bit_and: return both(std::bit_and());
    case Op::bit_or: return both(std::bit_or());
    case Op::bit_xor: return both(std::bit_xor());
    case Op::bit_not: return kAlways ^ outcomes(a, sides);
    case Op::sign_extend: return outcomes(a, sides);
    case Op::less_signed:
      if (!expressions_[b].is_constant() || expressions_[b].number() != 0) break;
      return outcomes(a, sides);
    case Op::less_unsigned: {  // A test for a NaN: infinity < |x|.
      const Expression& size = expressions_[b];
      const auto is_number = [&](ExpressionId id, uint64_t narrow, uint64_t wide) {
        return expressions_[id].is_constant() &&
               expressions_[id].number() == (size.bits == 32 ? narrow : wide);
      };
      if (!is_number(a, 0x7f80'0000, uint64_t{0x7ff} << 52) || !size.is(Op::bit_and) ||
          !is_number(size.args[1], INT32_MAX, INT64_MAX))
        break;
      return of(size.args[0], Sort::real), 0;
    }
    case Op::select: {
      const unsigned holds = outcomes(a, sides);
      const unsigned then = outcomes(b, sides);
      return (holds & then) | (~holds & outcomes(c, sides));
    }
    case Op::truncate: {  // Every bit of a mask is its condition.
      const Expression& shift = expressions_[a];
      if (!shift.is(Op::shift_right)) return outcomes(a, sides);
      const Expression& count = expressions_[shift.args[1]];
      if (expression.bits != 1 || !count.is_constant() || count.number() >= shift.bits) break;
      return outcomes(shift.args[0], sides);
    }
    case Op::float_equal:
    case Op::float_less:
      if (a == b) return of(a, Sort::real), expression.op == Op::float_equal ? kAlways : 0;
      if (sides[0] == 0) sides = {a, b};
      if (!std::ranges::is_permutation(sides, std::array{a, b})) break;
      return expression.op == Op::float_equal ? kEqual : a == sides[0] ? kLess : kGreater;
    default: break;
  }
  fail<Unsupported>("it chooses by something other than the order of two floats");
}

Term NormalForms::choice(ExpressionId condition, const Term& then, const Term& otherwise) {
  std::array<ExpressionId, 2> sides{};
  const unsigned holds = outcomes(condition, sides);
  if (sides[0] == 0) return holds != 0 ? then : otherwise;
  Expansion difference;
  difference.add(of(sides[0], Sort::real), {1});
  difference.add(of(sides[1], Sort::real), {-1});
  algebra_.keep_epsilons_apart(difference.terms);
  algebra_.collect(difference.terms, [&] { return difference.terms.empty(); });
  double threshold = 0;
  for (const ExpressionId side : sides) {
    if (expressions_[side].is_constant())
      threshold = constant_term(expressions_[side], Sort::real).coefficient;
  }
  const auto arm = [&](unsigned order) { return (holds & order) != 0 ? then : otherwise; };
  return algebra_.choice(difference.terms, {arm(kLess), arm(kEqual), arm(kGreater)}, threshold);
}

}  // namespace supo::tensor_proof
