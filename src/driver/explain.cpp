#include "driver/explain.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace supo::driver {
namespace {

std::string describe_speed(const search::Rated& target, const Finalist& finalist,
                           cost::Objective objective) {
  const double ratio = speedup(target, finalist, objective);
  if (ratio == 1) {
    return finalist.timing ? "the difference in speed is within noise"
                           : "the estimated speed is the same";
  }
  return fmt::format("{:.2f}x {} ({})", std::max(ratio, 1 / ratio), ratio > 1 ? "faster" : "slower",
                     finalist.timing ? "measured" : "estimated");
}

std::string describe_candidates(const search::Statistics& statistics) {
  std::string text = fmt::format(
      "of the candidates that passed the testcases, {} refuted, {} undecided, {} no cheaper",
      statistics.refuted, statistics.undecided, statistics.no_cheaper);
  if (statistics.undecided > 0)
    text += fmt::format(" (undecided: {})", statistics.undecided_reason);
  return text;
}

}  // namespace

std::string count_of(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string explain_gain(const search::Rated& target, const Finalist& winner,
                         cost::Objective objective) {
  const search::Rated& rewrite = winner.rated;
  std::string speed = describe_speed(target, winner, objective);
  if (!is_shorter(rewrite, target)) return speed;
  const std::string saved =
      rewrite.instructions < target.instructions
          ? count_of(target.instructions - rewrite.instructions, "instruction")
          : count_of(target.bytes - rewrite.bytes, "byte");
  return fmt::format("{} shorter; {}", saved, speed);
}

std::string explain_no_gain(const search::Result& found, std::span<const Finalist> finalists,
                            cost::Objective objective) {
  const std::string candidates = describe_candidates(found.statistics);
  if (finalists.empty()) {
    return fmt::format("nothing cheaper was proved in {}; {}",
                       count_of(found.statistics.proposals, "proposal"), candidates);
  }
  const Finalist& best = *std::ranges::max_element(finalists, {}, [&](const Finalist& finalist) {
    return speedup(found.target, finalist, objective);
  });
  return fmt::format(
      "{} looked cheaper, but for the best of them: {}{}; {}",
      count_of(finalists.size(), "rewrite"), describe_speed(found.target, best, objective),
      is_shorter(best.rated, found.target) ? "" : ", and it is no shorter", candidates);
}

}  // namespace supo::driver
