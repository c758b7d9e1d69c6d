#pragma once

#include <optional>

#include "search/evaluator.hpp"

namespace supo::search {

/// Looks among all the values that a right, straight-line rewrite computes for one that a single
/// instruction could make from earlier ones, and fits that instruction's constant to the testcases.
/// Gives the shortest right rewrite that this leads to, if it is shorter.
std::optional<Rewrite> deduce(const Problem& problem, const Rewrite& lines, Evaluator& evaluator);

}  // namespace supo::search
