#include "search/ranking.hpp"

#include <gtest/gtest.h>

#include "searching.hpp"
#include "support/random.hpp"

namespace supo::search {
namespace {

using cost::Objective;

const PerformanceCost kTarget{.instructions = 10, .bytes = 30, .cycles = {8, 8}};

PerformanceCost estimated(unsigned instructions, float cycles) {
  return {.instructions = instructions, .bytes = 30, .cycles = {cycles, cycles}};
}

PerformanceCost timed(unsigned instructions, double speedup) {
  PerformanceCost cost = estimated(instructions, 4);
  cost.timing = {.speedup = speedup, .noise = 0.05};
  return cost;
}

/// The lengths of those that are gains, the best first.
std::vector<unsigned> order(const std::vector<PerformanceCost>& costs,
                            const Ranking& ranking = {Objective::speed, kTarget}) {
  std::vector<Candidate> candidates;
  for (const PerformanceCost& cost : costs) candidates.push_back({.cost = cost});
  ranking.sort(candidates);
  std::vector<unsigned> lengths;
  for (const Candidate& candidate : candidates) {
    if (ranking.is_gain(candidate.cost)) lengths.push_back(candidate.cost.instructions);
  }
  return lengths;
}

TEST(Ranking, PutsTheMeasurablyFastestFirst) {
  EXPECT_EQ(order({timed(3, 1.01), timed(5, 1.5), timed(12, 2)}), (std::vector{12U, 5U}));
}

TEST(Ranking, NeverReturnsASlowerRewriteForSpeed) {
  EXPECT_TRUE(order({timed(1, 0.8), estimated(2, 9)}).empty());
}

TEST(Ranking, ATieIsNoGain) {
  EXPECT_TRUE(order({timed(11, 1.04), timed(9, 1.02), timed(8, 0.99)}).empty());
}

TEST(Ranking, OfEquallyFastRewritesPrefersThePlainest) {
  EXPECT_EQ(order({timed(9, 2.01), timed(4, 2), timed(2, 1.5)}), (std::vector{4U, 9U, 2U}));
  std::vector<Candidate> candidates{
      {test::subject("popcnt eax, edi; ret", "int f(int)").program, timed(1, 2.01)},
      {test::subject("mov eax, edi; ret", "int f(int)").program, timed(3, 2)}};
  Ranking{Objective::speed, kTarget}.sort(candidates);
  EXPECT_EQ(candidates[0].cost.instructions, 3);
}

TEST(Ranking, TrustsAMeasurementOverAnEstimate) {
  EXPECT_EQ(order({estimated(2, 1), timed(5, 1.2)}), (std::vector{5U, 2U}));
}

TEST(Ranking, MayAskMoreOfAnEstimate) {
  EXPECT_EQ(order({estimated(2, 8), estimated(3, 7.9F), estimated(4, 7), timed(5, 1.1)},
                  {Objective::speed, kTarget, 1.12}),
            (std::vector{5U, 4U}));
}

TEST(Ranking, IgnoresSpeedForSize) {
  EXPECT_EQ(order({timed(11, 3), timed(9, 2), timed(4, 0.5)}, {Objective::size, kTarget}),
            (std::vector{4U, 9U}));
}

TEST(Ranking, ASpeedupIsOneWithinTheNoiseAndAlwaysFinite) {
  const Ranking ranking{Objective::speed, kTarget};
  EXPECT_EQ(ranking.speedup(timed(9, 1.04)), 1);
  EXPECT_EQ(ranking.speedup(estimated(9, 2)), 4);
  EXPECT_EQ(ranking.speedup(estimated(0, 0)), 32);
}

TEST(Ranking, IsAStrictWeakOrder) {
  Random random(1);
  const auto any = [&] {
    const auto instructions = static_cast<unsigned>(8 + random.below(4));
    const auto step = static_cast<float>(random.below(5));
    return random.one_in(2) ? estimated(instructions, 6 + step)
                            : timed(instructions, 0.92 + step / 25);
  };
  for (int round = 0; round < 5000; ++round) {
    const Ranking ranking{static_cast<Objective>(random.below(4)), kTarget};
    const std::array costs{any(), any(), any()};
    const auto& [a, b, c] = costs;
    ASSERT_FALSE(ranking.is_better(a, b) && ranking.is_better(b, a));
    ASSERT_TRUE(!ranking.is_better(a, c) || ranking.is_better(a, b) || ranking.is_better(b, c));
  }
}

}  // namespace
}  // namespace supo::search
