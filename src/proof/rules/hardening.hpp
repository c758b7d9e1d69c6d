#pragma once

#include <functional>
#include <optional>
#include <string>

#include "proof/symbolic/run.hpp"

namespace supo::proof {

inline constexpr int64_t kGuardPageBytes = 4096;

/// Whether the target clears registers or stack that it has used.
bool has_wipe(const Inputs& inputs, const Run& target);

/// What protection the target has and the rewrite lacks, if there is any: a wipe, stack probes, a
/// canary or a guard against speculation. None changes a result, so equivalence does not see them.
/// `is_impossible` says whether a condition certainly holds on no input.
std::optional<std::string> find_lost_hardening(const Inputs& inputs, const Run& target,
                                               const Run& rewrite,
                                               const std::function<bool(Term)>& is_impossible);

}  // namespace supo::proof
