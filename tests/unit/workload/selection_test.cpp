#include "workload/selection.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace supo::workload {
namespace {

TEST(Selection, KeepsWhatHelpsAndTheBetterOfTwoThatConflict) {
  const std::vector gains{0.05, 0.10, -0.05, 0.04};
  Selection selection(
      std::vector(gains.size(), 0.1), [](size_t a, size_t b) { return a + b == 1; }, 1);
  Random noise(2);
  const auto seconds = [&](const Subset& subset) {
    EXPECT_FALSE(subset[0] && subset[1]);
    double gain = static_cast<double>(noise.below(100)) / 1e4;
    for (size_t i = 0; i < gains.size(); ++i) gain += subset[i] ? gains[i] : 0;
    return std::exp(-gain);
  };
  for (unsigned pair = 0; pair < 100; ++pair) {
    const Subset first = selection.draw();
    const Subset second = selection.draw();
    const double first_seconds = seconds(first);
    selection.add(first, first_seconds, second, seconds(second));
  }
  EXPECT_EQ(selection.best(1), (Subset{false, true, false, true}));
}

}  // namespace
}  // namespace supo::workload
