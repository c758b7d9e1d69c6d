// Programs travel as instructions, so that no rank needs an assembler.
#pragma once

#include "record/field.hpp"
#include "x86/program.hpp"

namespace supo::driver::cluster {

boost::json::object write_program(const x86::Program& program);

/// Throws Error unless the program is modelled and well formed.
x86::Program read_program(const record::Field& field);

}  // namespace supo::driver::cluster
