// Judges a patch by the clock.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "binary/file.hpp"
#include "support/median.hpp"

namespace supo::driver {

struct MeasureJob {
  std::string command;  ///< For the shell. "{}" stands for the file.
  unsigned runs = 20;   ///< Of each file.
};

struct Timing {
  /// With `varies`, the original alone prints different things.
  enum class Output : uint8_t { same, differs, varies };

  unsigned runs = 0;
  double original_seconds = 0;  ///< The median.
  double patched_seconds = 0;
  Estimate speedup;
  Output output = Output::same;

  [[nodiscard]] bool is_noise() const { return speedup.low <= 1 && speedup.high >= 1; }
};

/// Throws Error if the command could not tell `original` from another file.
void validate(const MeasureJob& job, const binary::File& original);

/// Throws Error if the command fails.
Timing measure(const MeasureJob& job, const std::filesystem::path& original,
               const std::filesystem::path& patched);

}  // namespace supo::driver
