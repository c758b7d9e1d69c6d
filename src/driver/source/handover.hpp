#pragma once

#include <filesystem>
#include <string>

namespace supo::driver {

struct Outcome;
struct Workbench;

/// What comes with a result whose target is C source.
struct Handover {
  std::filesystem::path header;  ///< Empty if no object was written, or no prototype was found.
  std::string advice;            ///< How to get the result into a program.
};

/// Writes the header of an improved function. Throws Error.
Handover hand_over(const Workbench& bench, const Outcome& outcome);

}  // namespace supo::driver
