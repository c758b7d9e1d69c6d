#pragma once

#include <span>
#include <string>
#include <string_view>

#include "driver/report.hpp"

namespace supo::cli::page {

inline constexpr std::string_view kDoctype = "<!DOCTYPE html>";

/// One HTML document that needs no script and no other file. Equal exhibits give equal text.
std::string render(std::span<const driver::Exhibit> exhibits);

}  // namespace supo::cli::page
