#pragma once

#include <string>
#include <string_view>

#include "binary/prototype.hpp"

namespace supo::contract {

struct Signature {
  binary::Prototype prototype;
  bool shares_memory = false;  ///< Something in it is volatile or _Atomic.
};

/// Reads a C prototype. Throws Error, naming the place.
Signature parse_signature(std::string_view text);

/// In parentheses, unless it is one word.
std::string as_factor(const std::string& expression);

/// Such as "uint32_t f(const uint8_t p[static 4], size_t n)".
std::string to_string(const binary::Prototype& prototype);

}  // namespace supo::contract
