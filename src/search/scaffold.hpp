#pragma once

#include "search/problem.hpp"

namespace supo::search {

/// What nearly any vector rewrite of a function on arrays needs: a load of each array, and a store
/// to each that is written. Synthesis has then only to find what lies between. It may be empty.
Rewrite scaffold(const Problem& problem, Random& random);

}  // namespace supo::search
