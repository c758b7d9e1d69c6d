// Records of functions that call others.
#pragma once

#include "analysis/callees.hpp"
#include "patch/match.hpp"

namespace supo::patch {

/// The code with its callees in place.
x86::Program program_of(const record::Code& code);

/// The callees of `function`, as far as they were followed in the `recorded` code. Throws
/// Unsupported.
analysis::CallTree callees_as_recorded(const binary::File& file, const binary::Function& function,
                                       const record::Code& recorded);

/// compare(), for a whole function and all its callees.
Binding compare(const binary::File& file, const Image& image, const binary::Function& function,
                const record::Code& recorded);

/// Whether the function itself is this code, whatever its callees are.
bool has_code(const binary::File& file, const binary::Function& function,
              const x86::MachineCode& code);

}  // namespace supo::patch
