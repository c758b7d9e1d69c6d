#pragma once

#include <span>
#include <string>

namespace supo::cli::page {

/// A table of two listings side by side. Equal lines share a row, and the others are marked.
std::string changes_table(std::span<const std::string> before, std::span<const std::string> after);

}  // namespace supo::cli::page
