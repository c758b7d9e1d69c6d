// What a result is held against: the compilers' code, and the processor's limits.
#pragma once

#include <boost/json/object.hpp>

#include <optional>
#include <string>

#include "driver/search.hpp"

namespace supo::cli {

/// The field "limits".
std::string limits_field(const std::optional<cost::Limits>& limits, const search::Rated& rated);
void add_limits(boost::json::object& json, const std::optional<cost::Limits>& limits,
                const search::Rated& rated);

/// The fields "origin", "compilers" and "limits", as far as the outcome has them.
std::string comparison_fields(const driver::Outcome& outcome, cost::Objective objective);
/// The fields "header" and "linking".
std::string handover_fields(const driver::Handover& handover);
/// All of those, to an outcome that has its "files" already.
void add_comparison(boost::json::object& json, const driver::Outcome& outcome,
                    cost::Objective objective);

}  // namespace supo::cli
