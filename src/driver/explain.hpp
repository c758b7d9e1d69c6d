// The reasons that outcomes give, each in a phrase.
#pragma once

#include "driver/outcome.hpp"

namespace supo::driver {

std::string explain_gain(const search::PerformanceCost& winner, const search::Ranking& ranking);

/// What must follow a gain over the target, so that it is not taken for one over the compilers.
std::string qualify_gain(const search::Candidate& winner, const baseline::Comparison& comparison,
                         cost::Objective objective);

/// Why a gain over the target is no result.
std::string explain_defeat(const baseline::Comparison& comparison);

/// Why the region stays as it is, if none of the finalists, the best first, is a gain.
std::string explain_no_gain(const search::Statistics& statistics,
                            std::span<const search::Candidate> finalists,
                            const search::Ranking& ranking);

/// Of a function that was searched in parts, of which it has `count`.
std::string explain_parts(const Outcome& outcome, size_t count);

}  // namespace supo::driver
