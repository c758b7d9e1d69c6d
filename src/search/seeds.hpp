#pragma once

#include <vector>

#include "search/problem.hpp"
#include "search/search.hpp"

namespace supo::search {

/// Tries the seeds of the options, and those that the search makes for itself, on the testcases.
/// The best of those that pass become the problem's seeds. Gives a review of each in the options.
std::vector<SeedReview> sow(Problem& problem);

}  // namespace supo::search
