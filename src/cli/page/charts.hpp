// Each gives a figure with its heading and caption. The colours come from the page's style sheet.
#pragma once

#include <string>

#include "record/evidence.hpp"

namespace supo::cli::page {

std::string history_figure(const record::Evidence& evidence);
std::string moves_figure(const record::Evidence& evidence);
std::string timing_figure(const record::Evidence& evidence);

/// Such as "312", "45k" or "1.2M".
std::string short_count(uint64_t count);
/// Such as "12 ms" or "3.5 s".
std::string short_time(uint64_t microseconds);

inline double from_thousandths(uint64_t count) { return static_cast<double>(count) / 1000; }

}  // namespace supo::cli::page
