#include "proof/real/reassociation.hpp"

#include <algorithm>

#include "proof/real/arithmetic.hpp"

namespace supo::proof::real {
namespace {

constexpr double kStartShare = 0.05;
/// Rewrites that round differently are seldom equal bit for bit, and that is dear to find out.
constexpr double kBitShare = 0.1;
constexpr double kRealShare = 0.25;

/// Holds claims against real arithmetic.
class RealJudge {
 public:
  RealJudge(Terms& terms, std::span<const Claim> claims)
      : terms_(terms), reading_(terms, algebra_), arithmetic_(algebra_, reading_) {
    std::vector<Term> roots;
    for (const Claim& claim : claims)
      roots.insert(roots.end(), {claim.target_guard, claim.expected});
    KnownNumbers numbers(roots);
    for (const Claim& claim : claims)
      roots.insert(roots.end(), {claim.rewrite_guard, claim.actual});
    for (const Term part : parts_of(roots, Addresses::skip)) {
      if (!takes_numbers(part) || part->bits != 1) continue;
      for (const Term operand : part->args) {
        if (numbers.has(operand)) reading_.expect_number(operand);
      }
    }
  }

  bool holds_plainly(const Claim& claim) { return violation(claim)->is(0); }

  /// Where the two sides have the same products under other masks, as loops of unknown length do,
  /// the question is one of bits.
  bool holds_by_masks(const Claim& claim, const Reassociation::Setting& setting) {
    const Term broken = violation(claim, Sameness::by_masks);
    return std::holds_alternative<Impossible>(setting.solver.solve(
        std::array{unrounded(setting.premises)}, std::array{broken}, setting.share * kRealShare));
  }

  bool holds(const Claim& claim, std::span<const Term> premises, Budget& budget) {
    using enum Arithmetic::Products;
    const Term broken = violation(claim);
    const auto rules_out = [&](Term condition, Arithmetic::Products products) {
      Budget part(budget, budget.left() / 2);
      return arithmetic_.rules_out(condition, products, part);
    };
    if (rules_out(broken, unknown) || rules_out(broken, exact)) return true;
    const Term narrowed = broken & unrounded(premises);
    return narrowed != broken && (rules_out(narrowed, unknown) || rules_out(narrowed, exact));
  }

  [[nodiscard]] const std::string& doubt() const { return doubt_; }

 private:
  enum class Sameness : uint8_t { as_numbers, by_masks };

  /// Wherever the target's result is a real number, the rewrite's must be the same one.
  Term violation(const Claim& claim, Sameness sameness = Sameness::as_numbers) {
    try {
      const Truth counts = reading_.truth(claim.target_guard);
      const Number expected = reading_.number(claim.expected);
      const Truth is_given = reading_.truth(claim.rewrite_guard);
      const Number actual = reading_.number(claim.actual);
      const Real difference = algebra_.subtract(expected.value, actual.value);
      const Term is_same = sameness == Sameness::by_masks ? algebra_.cancels(difference, terms_)
                                                          : reading_.is_zero(difference);
      return counts.holds & counts.is_defined & expected.is_defined &
             (~is_given.is_defined | (is_given.holds & ~(actual.is_defined & is_same)));
    } catch (const Unsupported& unsupported) {
      doubt_ =
          fmt::format("the results cannot be compared as real numbers: {}", unsupported.what());
      return terms_.truth(true);
    }
  }

  /// The others speak of the machine's arithmetic, and say nothing of the real one.
  Term unrounded(std::span<const Term> premises) {
    std::vector<Term> all{terms_.truth(true)};
    for (const Term premise : conjuncts(bitwise(Kind::bit_and, premises))) {
      if (is_computed(premise)) continue;
      try {
        const Truth read = reading_.truth(premise);
        all.push_back(read.holds | ~read.is_defined);
      } catch (const Unsupported&) {
        continue;
      }
    }
    return bitwise(Kind::bit_and, all);
  }

  Terms& terms_;
  Algebra algebra_;
  Reading reading_;
  Arithmetic arithmetic_;
  std::string doubt_ =
      "the results were not shown equal as real numbers, nor found to differ without rounding";
};

std::optional<Witness> look_for_witness(const Reassociation::Setting& setting,
                                        const Suspects& open) {
  if (open.claims.empty() && open.violations.empty()) return std::nullopt;
  const Layout& layout = setting.layout;
  const Term premise = bitwise(Kind::bit_and, setting.premises) & layout.is_real;
  const Answer usual = setting.solver.solve(setting.premises, std::array{layout.is_usual()},
                                            setting.share * kStartShare);
  const auto* const possible = std::get_if<Possible>(&usual);
  Assignment start = possible != nullptr ? possible->assignment : Assignment();
  for (const Hint& hint : setting.hints) start.try_emplace(hint.variable, hint.value);
  return find_witness(open, premise, start, setting.hints);
}

bool has_computed_guard(const Claim& claim) {
  return is_computed(claim.target_guard) || is_computed(claim.rewrite_guard);
}

}  // namespace

Reassociation::Reassociation(Inputs& inputs, const Run& target, const Run& rewrite)
    : inputs_(inputs), target_(target), rewrite_(rewrite) {
  if (inputs.contract().numerics.mode != contract::Numerics::Mode::reassociate) {
    exact_goals_ = violations(inputs, target, rewrite);
    return;
  }
  Claims claims = claims_of(inputs, target, rewrite);
  suspects_.claims = std::move(claims.each);
  for (const Term goal : violations(inputs, target, rewrite, claims.covered)) {
    (is_computed(goal) ? suspects_.violations : exact_goals_).push_back(goal);
  }
}

Answer Reassociation::decide(const Setting& setting, std::vector<Term>& goals) const {
  if (suspects_.claims.empty() && suspects_.violations.empty()) return Impossible{};
  RealJudge judge(inputs_.terms(), suspects_.claims);
  // In real arithmetic, such a loop might outrun a bound that holds on the machine.
  const bool may_outrun = is_computed(target_.outruns) || is_computed(rewrite_.outruns);
  Suspects open = suspects_;
  std::erase_if(open.claims,
                [&](const Claim& it) { return !may_outrun && judge.holds_plainly(it); });

  if (std::optional<Witness> witness = look_for_witness(setting, open)) {
    goals = {witness->violation};
    return Possible{std::move(witness->assignment)};
  }
  if (may_outrun) {
    return decide_exactly(setting, open, goals, "a rounded value decides how often a loop repeats");
  }
  Budget budget(setting.effort * setting.share * kRealShare);
  std::erase_if(open.claims, [&](const Claim& claim) {
    return judge.holds_by_masks(claim, setting) || judge.holds(claim, setting.premises, budget);
  });
  // The two kinds of arithmetic may take different paths, so one of them must vouch for all.
  if (std::ranges::any_of(open.claims, has_computed_guard)) open.claims = suspects_.claims;
  return decide_exactly(setting, open, goals, judge.doubt());
}

Answer Reassociation::decide_exactly(const Setting& setting, const Suspects& open,
                                     std::vector<Term>& goals, const std::string& doubt) const {
  std::vector<Term> differences;
  differences.reserve(open.claims.size());
  for (const Claim& claim : open.claims) differences.push_back(claim.differs());
  if (!std::holds_alternative<Impossible>(
          setting.solver.solve(setting.premises, differences, setting.share * kBitShare))) {
    return Undecided{doubt};
  }
  std::vector<Term> premises = setting.premises;
  premises.push_back(setting.layout.is_real);
  Answer answer = setting.solver.solve(premises, open.violations, setting.share * kRealShare);
  const auto* const possible = std::get_if<Possible>(&answer);
  if (possible == nullptr) return answer;
  for (const Term violation : open.violations) {
    if (!is_unrounded(violation, possible->assignment)) continue;
    goals = {violation};
    return answer;
  }
  return Undecided{
      "a value that may be rounded differently reaches an integer, an address or a branch, which "
      "must agree exactly"};
}

}  // namespace supo::proof::real
