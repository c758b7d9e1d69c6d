// Simulation, then lazy refinement of an abstraction (CEGAR). Samples come first, as most wrong
// rewrites fail on one. Then each goal is taken alone, and then with just the premises that share
// unknowns with it, few before many, and with its cells as free bytes: that is enough for most
// proofs, and makes the lanes of a vector look alike. If that can hold, the other premises join in,
// and so does "equal addresses hold equal bytes" for each pair of cells that an answer sets apart.
// All goals get a little effort before any gets more.
#include "proof/solver/solver.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "proof/solver/generalise.hpp"
#include "proof/solver/portfolio.hpp"
#include "proof/solver/tables.hpp"
#include "support/output_file.hpp"
#include "support/random.hpp"

namespace supo::proof {
namespace {

constexpr double kFirstAllowance = 0.03;
constexpr double kGrowth = 4;

std::vector<Term> sorted_unknowns(Term term) {
  std::vector<Term> unknowns = unknowns_in({&term, 1}, Addresses::skip);
  std::ranges::sort(unknowns);
  return unknowns;
}

class Premises {
 public:
  explicit Premises(Term all) {
    for (const Term premise : conjuncts(all)) each_.emplace_back(premise, sorted_unknowns(premise));
  }

  /// The goal, and the premises that a chain of shared unknowns ties to it.
  [[nodiscard]] Term around(Term goal) const {
    const std::vector<Term> first = sorted_unknowns(goal);
    TermSet reached(first.begin(), first.end());
    std::vector<Term> chosen{goal};
    std::vector<bool> taken(each_.size());
    for (size_t before = 0; before != chosen.size();) {
      before = chosen.size();
      for (size_t i = 0; i < each_.size(); ++i) {
        const auto& [premise, unknowns] = each_[i];
        if (taken[i] ||
            std::ranges::none_of(unknowns, [&](Term t) { return reached.contains(t); })) {
          continue;
        }
        taken[i] = true;
        chosen.push_back(premise);
        reached.insert(unknowns.begin(), unknowns.end());
      }
    }
    return bitwise(Kind::bit_and, chosen);
  }

  /// The goal, and the premises that have no unknown but its own.
  [[nodiscard]] Term within(Term goal) const {
    const std::vector<Term> own = sorted_unknowns(goal);
    std::vector<Term> chosen{goal};
    for (const auto& [premise, unknowns] : each_) {
      if (std::ranges::includes(own, unknowns)) chosen.push_back(premise);
    }
    return bitwise(Kind::bit_and, chosen);
  }

 private:
  std::vector<std::pair<Term, std::vector<Term>>> each_;
};

struct Goal {
  Term whole;                  ///< With all premises.
  Term asked;                  ///< Follows from `whole`, and grows until its answers fit that.
  std::array<Term, 2> weaker;  ///< With no premise, and with those about its own unknowns.
  Tables tables;
  Term general = {};  ///< Follows from `asked`. It is that itself once it is of no use.
};

/// That the cells which clashed agree if their addresses do.
Term consistency(const Simulation& simulation, Term condition) {
  std::vector<Term> facts{condition};
  for (const auto& [a, b] : simulation.clashes()) {
    facts.push_back(~equal(a->args[0], b->args[0]) | equal(a, b));
  }
  return bitwise(Kind::bit_and, facts);
}

}  // namespace

struct Solver::State {
  Budget budget;
  std::vector<Hint> hints;
  std::filesystem::path emit_smt;

  Portfolio portfolio;

  std::optional<Possible> sample(Term premise, std::span<const Term> goals) {
    std::vector<Term> roots(goals.begin(), goals.end());
    roots.push_back(premise);
    Simulation simulation(roots);
    const size_t count = std::clamp<size_t>(100'000 / simulation.parts().size(), 16, 256);
    for (size_t index = 0; index < count; ++index) {
      simulation.run_sample(index, hints);
      if (simulation[premise] == 0) continue;
      for (const Term goal : goals) {
        if (simulation[goal] != 0) return Possible{simulation.assignment()};
      }
    }
    return std::nullopt;
  }

  /// Files are named after their contents, so that several solvers can share a folder.
  void emit(Term condition) {
    if (emit_smt.empty()) return;
    const std::optional<std::string> script = portfolio.new_script(condition);
    if (!script) return;
    uint64_t hash = 0;
    for (const char letter : *script) hash = mix(hash + static_cast<uint8_t>(letter));
    const Purpose query{"a query", [&](std::string_view old) { return old == *script; }};
    OutputFile(emit_smt / fmt::format("query-{:016x}.smt2", hash), query).write(*script);
  }

  /// Tries samples for the unknowns that `values` leaves open.
  std::optional<Possible> complete(Term condition, const Assignment& values) const {
    Simulation simulation({&condition, 1});
    for (size_t index = 0; index < 16; ++index) {
      simulation.run_sample(index, hints);
      Assignment all = values;
      all.merge(simulation.assignment());
      simulation.run(all);
      if (simulation[condition] != 0) return Possible{simulation.assignment()};
    }
    return std::nullopt;
  }

  /// Premises about pointers tie all the lanes and counters together, and few goals need them.
  Answer try_weaker(const Goal& goal, Budget& share) {
    for (const Term weaker : goal.weaker) {
      if (weaker == goal.asked) break;
      emit(weaker);
      Answer answer = portfolio.decide(weaker, kFirstAllowance, share);
      if (std::holds_alternative<Impossible>(answer)) return answer;
      const auto* const possible = std::get_if<Possible>(&answer);
      if (possible == nullptr || weaker == goal.weaker[0]) continue;
      if (std::optional<Possible> found = complete(goal.whole, possible->assignment)) return *found;
    }
    return Undecided{};
  }

  Answer pursue(Goal& goal, double allowance, Budget& share) {
    if (allowance == kFirstAllowance) {
      Answer answer = try_weaker(goal, share);
      if (!std::holds_alternative<Undecided>(answer)) return answer;
    }
    if (allowance > kFirstAllowance && goal.general != goal.asked) {
      if (!goal.general) goal.general = with_variables_for_sums(goal.asked);
      emit(goal.general);
      const Answer answer = goal.general == goal.asked
                                ? Undecided{}
                                : portfolio.decide(goal.general, allowance / kGrowth, share);
      if (std::holds_alternative<Impossible>(answer)) return answer;
      if (std::holds_alternative<Possible>(answer)) goal.general = goal.asked;
    }
    while (true) {
      emit(goal.asked);
      Answer answer = portfolio.decide(goal.asked, allowance, share);
      auto* possible = std::get_if<Possible>(&answer);
      if (possible == nullptr) return answer;
      Assignment& values = possible->assignment;
      goal.tables.complete(values);
      if (std::optional<Possible> found = complete(goal.whole, values)) return *found;
      const Term stronger = goal.asked & goal.whole;
      Simulation simulation({&stronger, 1});
      simulation.run(values);
      const Term next = stronger == goal.asked ? consistency(simulation, stronger) : stronger;
      if (next == goal.asked || share.is_spent()) return Undecided{};
      goal.asked = next;
      goal.tables = {};
    }
  }

  Answer pursue_all(std::vector<Goal> open, Budget& share) {
    for (double allowance = kFirstAllowance; !open.empty(); allowance *= kGrowth) {
      if (share.is_spent() || allowance > 1e6) return Undecided{};
      std::vector<Goal> undecided;
      for (Goal& goal : open) {
        Answer answer = pursue(goal, allowance, share);
        if (std::holds_alternative<Possible>(answer)) return answer;
        if (std::holds_alternative<Undecided>(answer)) undecided.push_back(goal);
      }
      open = std::move(undecided);
    }
    return Impossible{};
  }
};

Solver::Solver(double effort, std::vector<Hint> hints, std::filesystem::path emit_smt)
    : state_(new State{Budget(effort), std::move(hints), std::move(emit_smt)}) {}

Solver::~Solver() = default;

std::vector<Hint>& Solver::hints() { return state_->hints; }

Answer Solver::solve(std::span<const Term> premises, std::span<const Term> goals, double share) {
  TermSet seen;
  std::vector<Term> distinct;
  for (const Term goal : goals) {
    if (!goal->is(0) && seen.insert(goal).second) distinct.push_back(goal);
  }
  if (distinct.empty()) return Impossible{};
  const Term premise = premises.empty() ? like(distinct[0], 1) : bitwise(Kind::bit_and, premises);
  if (premise->is(0)) return Impossible{};
  if (std::optional<Possible> found = state_->sample(premise, distinct)) return *found;

  const Premises related(premise);
  std::vector<Goal> open;
  open.reserve(distinct.size());
  for (const Term goal : distinct) {
    Tables tables;
    const Term alone = tables.expand(goal);
    open.push_back(
        {premise & goal, related.around(alone), {alone, related.within(alone)}, std::move(tables)});
  }
  Budget part(state_->budget, share * state_->budget.left());
  return state_->pursue_all(std::move(open), part);
}

}  // namespace supo::proof
