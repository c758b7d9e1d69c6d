#pragma once

#include "record/field.hpp"
#include "record/record.hpp"

namespace supo::record {

boost::json::object write_symbol(const x86::Symbol& symbol);
x86::Symbol read_symbol(const Field& field);

boost::json::object write_code(const Code& code);

/// Throws Error unless every relocation lies within the bytes and names one of the symbols.
Code read_code(const Field& field);

}  // namespace supo::record
