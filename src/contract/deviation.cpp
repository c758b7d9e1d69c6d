#include "contract/deviation.hpp"

#include <fmt/core.h>

namespace supo::contract {

std::vector<std::string> describe(const std::optional<Deviation>& deviation) {
  if (!deviation) return {};
  const std::string ulps = deviation->ulps == UINT64_MAX
                               ? "an infinity or a NaN on one side alone"
                               : fmt::format("differences of up to {} ULP", deviation->ulps);
  std::vector lines{fmt::format("{} (absolute {:.2g}, relative {:.2g}) on {} inputs", ulps,
                                deviation->absolute, deviation->relative, deviation->samples)};
  if (deviation->ulps != 0 && !deviation->input.empty())
    lines.push_back("worst at " + deviation->input);
  return lines;
}

}  // namespace supo::contract
