#pragma once

#include "patch/match.hpp"
#include "patch/window_code.hpp"

namespace supo::patch {

/// What became of a record's window. Of the function, `moved` is never set.
struct WindowMatch : Match {
  // These are set in the states `target` and `applied`.
  binary::Extent extent;
  record::Place recorded;  ///< It may have been found at another offset.
  WindowCode code;
  Destinations destinations;  ///< Of the exits that the code which was found takes.

  [[nodiscard]] record::Place place() const {
    record::Place found = recorded;
    found.offset = extent.begin - function.address;
    return found;
  }
  /// Of a symbol in `binding`.
  [[nodiscard]] const WindowCode::Origin& origin_of(const Referent& referent) const;
};

/// Looks where the record says, and then ever further from there within the function. Like match(),
/// it proves nothing.
WindowMatch match_window(const binary::File& file, const record::Record& record);

}  // namespace supo::patch
