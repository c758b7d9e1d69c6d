#pragma once

#include "region/region.hpp"

namespace supo::decompiler {

/// The name of the function that decompile() writes.
inline constexpr std::string_view kLiftedFunction = "lifted";
/// With its SymbolId, this names one of the region's symbols.
inline constexpr std::string_view kSymbolPrefix = "symbol";

/// Whether an ordinary C function can stand for the region. Otherwise C code names its registers
/// and exits, with the macros of the prelude.
bool has_plain_prototype(const region::Region& region);

/// The region as a C function, to follow the prelude. It is no more trusted than a guess. Throws
/// Unsupported if the code calls, uses thread-local data, or does what C cannot say.
std::string decompile(const region::Region& region);

}  // namespace supo::decompiler
