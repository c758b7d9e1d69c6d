#pragma once

#include <optional>
#include <string>

#include "contract/contract.hpp"

namespace supo::binary {
class File;
struct Function;
}  // namespace supo::binary

namespace supo::contract {

/// What the user says about a function.
struct Options {
  std::optional<std::string> signature;  ///< A C prototype.
  std::optional<std::string> live_out;   ///< Registers and flags, such as "eax, zf".
  bool keep_accesses = false;
  std::vector<std::string> preconditions;  ///< Such as "n < 64".
  Numerics numerics;
  bool is_constant_time = false;
};

/// The contract of a function, from the options, its debug information and its callers. Throws
/// Error if an option is malformed.
Contract build(const binary::File& file, const binary::Function& function, const Options& options);

/// A contract that was made elsewhere, with all that this file asks for besides. Outputs that the
/// user declared stand, as do preconditions. Throws Unsupported if those do not fit the function.
Contract narrow(Contract contract, const binary::File& file, const binary::Function& function);

/// The contract of code that lies in no file, and so has no callers and no debug information.
Contract build(const Options& options);

}  // namespace supo::contract
