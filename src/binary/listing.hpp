// Assembly as people paste it, made fit for GNU as.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace supo::binary {

struct Listing {
  std::string text;  ///< Each line keeps its number.
  /// For each name that the assembler cannot read, such as `ns::f(int)`, what stands in for it.
  std::map<std::string, std::string, std::less<>> stand_ins;
};

/// Throws Error, in which the text is called `name`, if its meaning is in doubt.
Listing tidy_listing(std::string_view text, std::string_view name);

}  // namespace supo::binary
