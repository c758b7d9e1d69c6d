#pragma once

#include <span>
#include <vector>

namespace supo::search {

/// The x that nearly minimises, over all i, the largest |errors[i] + sum of x[j] * slopes[j][i]|.
std::vector<double> minimax_step(std::span<const std::vector<double>> slopes,
                                 std::span<const double> errors);

}  // namespace supo::search
