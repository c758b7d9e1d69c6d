#include "driver/explain.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace supo::driver {
namespace {

std::string describe_speed(const search::PerformanceCost& cost, const search::Ranking& ranking) {
  const double ratio = ranking.speedup(cost);
  if (ratio == 1) {
    return cost.timing ? "the difference in speed is within noise"
                       : "the estimated speed is the same";
  }
  return fmt::format("{:.2f}x {} ({})", std::max(ratio, 1 / ratio), ratio > 1 ? "faster" : "slower",
                     cost.timing ? "measured" : "estimated");
}

}  // namespace

std::string explain_gain(const search::PerformanceCost& winner, const search::Ranking& ranking) {
  const search::PerformanceCost& target = ranking.reference;
  if (!is_shorter(winner, target)) return describe_speed(winner, ranking);
  const std::string saved = winner.instructions < target.instructions
                                ? count_of(target.instructions - winner.instructions, "instruction")
                                : count_of(target.bytes - winner.bytes, "byte");
  return fmt::format("{} shorter; {}", saved, describe_speed(winner, ranking));
}

std::string qualify_gain(const search::Candidate& winner, const baseline::Comparison& comparison,
                         cost::Objective objective) {
  if (winner.provenance.is_unchanged) return "; it is just the code of " + winner.provenance.name;
  const baseline::Baseline& best = comparison.best;
  if (objective == cost::Objective::size) {
    return fmt::format("; {} than the best compiler's code",
                       is_shorter(winner.cost, best.code.cost) ? "shorter" : "no shorter");
  }
  if (best.speedup <= 1) return "; no faster than the best compiler's code";
  return fmt::format("; {:.2f}x faster than the best compiler's code", best.speedup);
}

std::string explain_defeat(const baseline::Comparison& comparison) {
  return fmt::format(
      "the best that was proved is {:.2f}x slower than the code of {}, which was not proved; build "
      "it that way",
      1 / comparison.best.speedup, comparison.best.name);
}

std::string explain_no_gain(const search::Statistics& statistics,
                            std::span<const search::Candidate> finalists,
                            const search::Ranking& ranking) {
  std::string candidates = fmt::format(
      "of the candidates that passed the testcases, {} refuted, {} undecided, {} no cheaper",
      statistics.refuted, statistics.undecided, statistics.no_cheaper);
  if (statistics.undecided > 0)
    candidates += fmt::format(" (undecided: {})", statistics.undecided_reason);
  if (finalists.empty() && statistics.proposals == 0 && statistics.model_programs == 0)
    return "the time ran out before any proposal was made; give it more with --time";
  if (finalists.empty()) {
    return fmt::format("nothing cheaper was proved in {}; {}",
                       count_of(statistics.proposals, "proposal"), candidates);
  }
  const search::PerformanceCost& best = finalists.front().cost;
  if (best.timing && ranking.speedup(best) >= 1) {
    return fmt::format("{} looked cheaper, but none is measurably faster; {}",
                       count_of(finalists.size(), "rewrite"), candidates);
  }
  if (ranking.is_gain(best)) return "a rewrite was proved, but there was no time left to time it";
  if (ranking.is_better(best, ranking.reference)) {
    return fmt::format("no proved rewrite is estimated to gain {:.0f}%",
                       100 * (ranking.least_speedup - 1));
  }
  return fmt::format("{} looked cheaper, but for the best of them: {}{}; {}",
                     count_of(finalists.size(), "rewrite"), describe_speed(best, ranking),
                     is_shorter(best, ranking.reference) ? "" : ", and it is no shorter",
                     candidates);
}

std::string explain_parts(const Outcome& outcome, size_t count) {
  const std::string tried =
      fmt::format("{} tried, of {}", count_of(outcome.regions.size(), "window"), count);
  if (outcome.improved() == 0) return "nothing cheaper was proved; " + tried;
  const auto kept = std::ranges::count_if(outcome.regions, [](const RegionOutcome& part) {
    return part.improvement && part.improvement->is_kept;
  });
  const bool is_timed = std::ranges::all_of(outcome.regions, [](const RegionOutcome& part) {
    return !part.improvement || part.improvement->rewrite.cost.timing;
  });
  return fmt::format("{} rewritten{}; {:.2f}x as fast (estimated{}); {}",
                     count_of(outcome.improved(), "window"),
                     kept > 0 ? fmt::format(", {} of them kept from an earlier run", kept) : "",
                     outcome.speedup, is_timed ? " from the measured gain of each" : "", tried);
}

}  // namespace supo::driver
