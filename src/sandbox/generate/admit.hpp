#pragma once

#include "sandbox/generate/draft.hpp"
#include "support/random.hpp"

namespace supo::sandbox::generate {

/// Changes a draft that is about to run so that it satisfies the preconditions, and notes whether
/// it does.
void meet_preconditions(const Subject& subject, Draft& draft, Random& random);

}  // namespace supo::sandbox::generate
