#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace supo::contract {

/// In what sense floating-point results must agree. docs/floating-point.md gives the rules.
struct Numerics {
  enum class Mode : uint8_t { exact, reassociate, ulp };

  Mode mode = Mode::exact;
  uint64_t ulps = 0;  ///< The tolerance, in the mode `ulp`.

  [[nodiscard]] bool is_exact() const { return mode == Mode::exact; }
  bool operator==(const Numerics&) const = default;
};

/// "exact", "reassociate" or "ulp:N". Throws Error.
Numerics parse_numerics(std::string_view text);
std::string to_string(const Numerics& numerics);

/// The largest difference that was seen between a rewrite's floating-point results and its
/// target's. The three maxima may come from different inputs.
struct Deviation {
  uint64_t ulps = 0;
  double absolute = 0;
  double relative = 0;
  uint64_t samples = 0;  ///< How many inputs were tried.
  std::string input;     ///< In words, one that gives `ulps`.

  bool operator==(const Deviation&) const = default;
};

}  // namespace supo::contract
