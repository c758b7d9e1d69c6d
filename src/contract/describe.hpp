#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "contract/contract.hpp"

namespace supo::contract {

/// "signature", "live-out", "dwarf", "default" or "liveness".
std::string_view name(Contract::Source source);

/// The bytes of its `[static N]` array, such as "64" or "4 * n". Empty if it has none.
std::string describe_size(const Parameter& parameter);

/// Lines such as "inputs: x (edi)" and "outputs: eax".
std::vector<std::string> describe(const Contract& contract);

/// Advice for a contract that is stricter than it need be, because the prototype is unknown.
std::optional<std::string> hint(const Contract& contract);

}  // namespace supo::contract
