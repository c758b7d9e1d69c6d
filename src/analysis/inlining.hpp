#pragma once

#include <map>
#include <set>
#include <string>

#include "x86/program.hpp"

namespace supo::analysis {

/// By the names of the symbols through which they are called.
using Callees = std::map<std::string, x86::MachineCode>;

/// The modelled program that `code` is, with a copy of the callee for each call or jump to one. Its
/// symbols begin with those of `code`, and a copy has the offset of its call. Throws Unsupported.
x86::Program inline_calls(const x86::MachineCode& code, const Callees& callees);

/// A start for rewrites: the stand-ins become ordinary instructions, and those around a callee that
/// uses no stack go. It is not always equivalent.
x86::Program dissolve_calls(x86::Program program);

/// The functions that a program ends in, by a jump.
std::set<std::string> tail_calls(const x86::Program& program);

}  // namespace supo::analysis
