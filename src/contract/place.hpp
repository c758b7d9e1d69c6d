#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "support/bits.hpp"

namespace supo::contract {

/// A jump to moved code needs so many.
inline constexpr unsigned kJumpBytes = 5;

/// Bytes of a function, from its start.
struct Span {
  uint64_t offset = 0;
  uint64_t size = 0;

  [[nodiscard]] bool overlaps(Span other) const {
    return offset < other.offset + other.size && other.offset < offset + size;
  }
  bool operator==(const Span&) const = default;
};

/// Where a window lies, from the start of its function.
struct Place {
  uint64_t offset = 0;
  uint64_t size = 0;
  /// Its backward jumps stay within it. Otherwise it is one round, and they are exits.
  bool is_loop = false;
  /// More of the function's code, which the window goes on through, in this order. A patch leaves
  /// that as it is, so anything may jump into it.
  std::vector<Span> copies;
  Bytes replaced;  ///< If there are copies, the window's own bytes, so that a patch can be undone.

  [[nodiscard]] Span own() const { return {offset, size}; }
  [[nodiscard]] bool runs_through(Span span) const {
    return own().overlaps(span) ||
           std::ranges::any_of(copies, [&](Span it) { return it.overlaps(span); });
  }
  bool operator==(const Place&) const = default;
};

/// Whether a patch of either would change the other's code. An unset place is the whole function.
inline bool overlap(const std::optional<Place>& a, const std::optional<Place>& b) {
  return !a || !b || a->runs_through(b->own()) || b->runs_through(a->own());
}

}  // namespace supo::contract
