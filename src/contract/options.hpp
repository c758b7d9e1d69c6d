#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "contract/numerics.hpp"

namespace supo::contract {

/// What a rewrite may reveal through its timing.
enum class Timing : uint8_t {
  variable,
  /// Its branch conditions, addresses and division operands reveal only what the target's do.
  no_new_leaks,
  /// It adds no branch, variable-latency instruction or data-dependent address.
  constant,
};

/// Where a function's source, with all that it calls, has volatile or atomic types or accesses,
/// fences, non-temporal accesses, builtins that are not known to be plain, or asm. The loops are
/// those of the source: a compiler may make one more of a single atomic operation.
enum class Synchronisation : uint8_t { none, outside_loops, anywhere, unknown };

/// What a function's C source shows, and its machine code does not.
struct SourceFacts {
  std::string signature;  ///< With `[static N]`. Empty if a signature cannot express the prototype.
  Synchronisation synchronisation = Synchronisation::anywhere;
  bool mixes_pointers = true;  ///< It may make one pointer from another, as in `p + (end - p)`.
  bool has_plain_convention = false;

  bool operator==(const SourceFacts&) const = default;
};

/// What the user says about a function, and asks of its rewrites.
struct Options {
  std::optional<std::string> signature;    ///< A C prototype.
  std::optional<std::string> live_out;     ///< Registers and flags, such as "eax, zf".
  std::optional<bool> keep_accesses;       ///< False: no other thread or device uses the memory.
  std::vector<std::string> preconditions;  ///< Such as "n < 64".
  Numerics numerics;
  Timing timing = Timing::variable;
  bool no_red_zone = false;
  std::optional<SourceFacts> source;

  /// Whether the user has said something of the function that no proof can check.
  [[nodiscard]] bool takes_users_word() const {
    return signature || live_out || keep_accesses == false || !preconditions.empty() ||
           !numerics.is_exact();
  }
  bool operator==(const Options&) const = default;
};

}  // namespace supo::contract
