#pragma once

#include <atomic>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "llm/lexer.hpp"
#include "region/region.hpp"

namespace supo::llm {

struct CodeBlock {
  Language language = Language::assembly;
  std::string text;
  bool is_closed = true;
};

/// The fenced blocks of C or assembly, in order. A reply without fences is one block, if it looks
/// like code.
std::vector<CodeBlock> find_code(std::string_view reply);

/// The lines of the blocks that are fenced as `invariant`.
std::vector<std::string> find_invariants(std::string_view reply);

struct ReplyContext {
  const region::Region& region;
  x86::Cpu cpu;
  /// All that a reply may use by name without defining it.
  std::span<const x86::Symbol> symbols;
  const std::atomic<bool>* cancel = nullptr;
};

/// Modelled programs: for C, each different one that an installed compiler makes of it. Throws
/// Error, in words for the model, if there is none.
std::vector<x86::Program> to_programs(const CodeBlock& block, const ReplyContext& context);

}  // namespace supo::llm
