// Results as bytes, for the pipe from a child process. Both ends are the same program.
#pragma once

#include <string>
#include <string_view>

#include "prover/prove.hpp"

namespace supo::proof {

std::string pack(Result result);
std::string pack(std::vector<sandbox::Testcase> testcases);
std::string pack(std::vector<x86::Program> programs);

void unpack(std::string_view bytes, Result& result);
void unpack(std::string_view bytes, std::vector<sandbox::Testcase>& testcases);
void unpack(std::string_view bytes, std::vector<x86::Program>& programs);

}  // namespace supo::proof
