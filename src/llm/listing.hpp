// Code and its costs, as a model is shown them.
#pragma once

#include "search/candidate.hpp"
#include "search/options.hpp"

namespace supo::llm {

/// The program's symbols, under the names that prompts give them.
std::vector<x86::Symbol> shown_symbols(const x86::Program& program);

/// In a fenced block of about `characters` at most, with its constants.
std::string show_program(const x86::Program& program, size_t characters);

/// Such as "12 instructions, 3.1 ns, 2.50 times as fast as the original".
std::string show_cost(const search::Candidate& code, const search::Options& options);

/// A line or two, unless the goal is size.
std::string show_bottleneck(const search::Candidate& code, const search::Options& options);

/// At most `characters`, with lines from the middle left out.
std::string abridge(std::string_view text, size_t characters);

}  // namespace supo::llm
