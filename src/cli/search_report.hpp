#pragma once

#include <span>
#include <string>

#include "cli/layout.hpp"
#include "driver/search.hpp"

namespace supo::cli {

/// One line, without its end.
std::string progress_text(const driver::Progress& progress, const search::Options& settings);

std::string outcome_text(const driver::Outcome& outcome, const driver::SearchJob& job,
                         Detail detail);

/// How many were improved, unchanged and skipped.
std::string summary_text(std::span<const driver::Outcome> outcomes);

/// How to add a model, if something was searched without one.
std::string no_model_text(std::span<const driver::Outcome> outcomes);

}  // namespace supo::cli
