#include "prover/induction/witnesses.hpp"

#include <algorithm>
#include <ranges>

#include "proof/terms/operations.hpp"
#include "prover/induction/samples.hpp"
#include "support/random.hpp"

namespace supo::proof {
namespace {

constexpr double kWitnessShare = 0.1;
/// Between these, two addresses are neighbours only if they always are.
constexpr unsigned kLargeBits = 16;
constexpr unsigned kHugeBits = 24;
constexpr uint64_t kFurthestStep = 70;
constexpr size_t kRandomWitnesses = 256;
constexpr size_t kMostStarts = 4;

std::optional<Assignment> first_where(const std::vector<Assignment>& tried, Term wanted) {
  Samples samples = random_samples({.given = tried});
  const Values& holds = samples(wanted);
  const auto found = std::ranges::find(holds, 1U);
  return found == holds.end() ? std::nullopt
                              : std::optional(tried[static_cast<size_t>(found - holds.begin())]);
}

}  // namespace

WitnessFinder::WitnessFinder(Comparison& comparison, std::vector<Term> known,
                             std::vector<Term> steering, std::string place,
                             std::vector<Assignment>& elsewhere)
    : comparison_(comparison),
      place_(std::move(place)),
      known_(comparison.inputs().terms().truth(true)),
      uncovered_(known_),
      steering_(std::move(steering)),
      elsewhere_(elsewhere) {
  known.push_back(known_);
  known_ = bitwise(Kind::bit_and, known);
  for (const Hint& hint : comparison.solver().hints()) {
    if (std::ranges::count(steering_, hint.variable) != 0)
      usual_pointers_[hint.variable] = like(hint.variable, hint.value);
  }
}

void WitnessFinder::cover(std::span<const Term> conditions) {
  std::vector<Term> all(conditions.begin(), conditions.end());
  all.push_back(like(uncovered_, 1));
  uncovered_ = uncovered_ & ~bitwise(Kind::bit_and, all);
}

WitnessFinder::Preferences WitnessFinder::preferences() const {
  const Term always = like(known_, 1);
  Preferences all{always, always, always};
  for (const Term unknown : steering_) {
    if (const auto usual = usual_pointers_.find(unknown); usual != usual_pointers_.end()) {
      const Term high = extract(unknown, kHugeBits, unknown->bits - kHugeBits);
      all.are_apart = all.are_apart & equal(high, like(high, usual->second->value >> kHugeBits));
    } else if (unknown->bits > kHugeBits) {
      all.are_moderate = all.are_moderate & less(unknown, like(unknown, uint64_t{1} << kHugeBits));
      all.are_large = all.are_large & ~less(unknown, like(unknown, uint64_t{1} << kLargeBits));
    }
  }
  return all;
}

std::optional<Assignment> WitnessFinder::solve(Term wish, const TermMap<Term>& fixed) {
  const Term known = substitute(known_, fixed);
  const Term wanted = substitute(uncovered_ & wish, fixed);
  Answer answer = comparison_.solver().solve({&known, 1}, {&wanted, 1}, kWitnessShare);
  auto* const possible = std::get_if<Possible>(&answer);
  if (possible == nullptr) return std::nullopt;
  Assignment values;
  for (const Term unknown : steering_)
    values[unknown] =
        fixed.contains(unknown) ? fixed.at(unknown)->value : possible->assignment[unknown];
  return values;
}

// Most cases differ from an earlier one only in a length's last digits.
std::optional<Assignment> WitnessFinder::near_earlier(Term wanted) {
  if (earlier_.empty()) return std::nullopt;
  std::vector<Assignment> tried;
  for (uint64_t step = 1; step < kFurthestStep; ++step) {
    for (const Term unknown : steering_) {
      for (const uint64_t change : {step, 0 - step}) {
        uint64_t& value = tried.emplace_back(earlier_.back())[unknown];
        value = (value + change) & unknown->ones();
      }
    }
    if (step >= 4 && tried.size() > 256) break;
  }
  return first_where(tried, wanted);
}

// In a nest, what is known has products of lengths and counters, which the solver finds hard.
std::optional<Assignment> WitnessFinder::at_random(Term wanted) const {
  Random random(1);
  std::vector<Assignment> tried(kRandomWitnesses);
  for (size_t i = 0; i < tried.size(); ++i) {
    for (const Term unknown : steering_) {
      const bool is_small = random.below(tried.size()) < i && random.one_in(2);
      const uint64_t bits = kLargeBits + 1 + random.below(kHugeBits - kLargeBits);
      const uint64_t value = !is_small          ? random.below(uint64_t{1} << bits)
                             : random.one_in(2) ? 0
                                                : random.below(kFurthestStep);
      const auto usual = usual_pointers_.find(unknown);
      tried[i][unknown] =
          usual != usual_pointers_.end() ? usual->second->value : value & unknown->ones();
    }
  }
  return first_where(tried, wanted);
}

// With the other unknowns as they were, those products are linear.
std::optional<Assignment> WitnessFinder::change_one(Term wish) {
  for (const Term free : earlier_.empty() ? std::span<const Term>() : steering_) {
    if (usual_pointers_.contains(free)) continue;
    TermMap<Term> fixed;
    for (const auto& [unknown, value] : earlier_.front()) {
      if (unknown != free) fixed[unknown] = like(unknown, value);
    }
    if (auto found = solve(wish, fixed)) return found;
  }
  return std::nullopt;
}

// Arrays that nearly overlap are one pointer away from a witness in which they do not.
std::optional<Assignment> WitnessFinder::move_one() {
  for (const Assignment& start : elsewhere_ | std::views::reverse) {
    std::vector<Assignment> tried;
    for (const Term moved : steering_) {
      for (const uint64_t change : std::views::iota(uint64_t{0}, 2 * kFurthestStep)) {
        Assignment& values = tried.emplace_back(start);
        for (const Term unknown : steering_) values.try_emplace(unknown, 0);
        values[moved] = (values[moved] + change - kFurthestStep) & moved->ones();
      }
    }
    if (auto found = tried.empty() ? std::nullopt : first_where(tried, known_ & uncovered_))
      return found;
  }
  for (const Assignment& start : elsewhere_ | std::views::reverse | std::views::take(kMostStarts)) {
    for (const Term moved : steering_) {
      TermMap<Term> fixed;
      for (const Term unknown : steering_) {
        if (const auto it = start.find(unknown); it != start.end() && unknown != moved)
          fixed[unknown] = like(unknown, it->second);
      }
      if (auto found = solve(like(known_, 1), fixed)) return found;
    }
  }
  return std::nullopt;
}

std::optional<Assignment> WitnessFinder::next(Term wish) {
  const auto [are_apart, are_moderate, are_large] = preferences();
  const Term always = like(wish, 1);
  std::optional<Assignment> found = near_earlier(known_ & uncovered_ & are_apart & are_moderate);
  if (!found && !earlier_.empty()) {
    // The end of an array is no moderate number, and an index may have been taken for a pointer.
    Term as_last = known_ & uncovered_;
    for (const Term preference : conjuncts(are_apart & are_moderate))
      as_last = first_where({earlier_.back()}, preference) ? as_last & preference : as_last;
    found = near_earlier(as_last);
  }
  if (!found && comparison_.solver().rules_out({&known_, 1}, uncovered_, kWitnessShare))
    return std::nullopt;
  if (!found) found = at_random(known_ & uncovered_ & (earlier_.empty() ? wish : always));
  if (!found) found = change_one(are_moderate);
  if (!found && !earlier_.empty()) found = move_one();
  for (const Term wanted : earlier_.empty() ? std::vector{wish, always} : std::vector{always}) {
    for (const Term size : {are_moderate & are_large, are_moderate, always}) {
      if (!found) found = solve(wanted & size, usual_pointers_);
      if (!found && size != always) found = solve(wanted & size & are_apart, {});
    }
    for (const Term layout : {are_apart, are_moderate & are_large, are_moderate, always}) {
      if (!found) found = solve(wanted & layout, {});
    }
  }
  if (!found && earlier_.empty()) found = move_one();
  if (!found)
    fail<Unsupported>("{}, the solver ran out of effort to show that every length has its case",
                      place_);
  elsewhere_.push_back(*found);
  return earlier_.emplace_back(std::move(*found));
}

}  // namespace supo::proof
