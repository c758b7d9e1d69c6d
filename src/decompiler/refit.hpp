#pragma once

#include "region/region.hpp"

namespace supo::decompiler {

/// Whether lifted code, or the prelude, uses this name for one of the region's registers or
/// symbols.
bool is_lifted_name(std::string_view name, const region::Region& region);

/// Makes what a compiler has built of C code fit the region. Its registers are allocated again if
/// it names the region's own with INPUT and OUTPUT, or if the region must keep more than a C
/// function does. Throws Unsupported.
x86::Program refit(x86::Program compiled, const region::Region& region, x86::Features features);

}  // namespace supo::decompiler
