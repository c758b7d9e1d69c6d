// The end of a first prompt: some proved programs as parents, and what to do with them.
#pragma once

#include "llm/lexer.hpp"
#include "search/verifier.hpp"

namespace supo::llm {

struct PromptKind {
  std::string_view name;
  Language language = Language::c;
  unsigned parents = 0;
};

inline constexpr auto kPromptKinds =
    std::to_array<PromptKind>({{"new in C", Language::c, 0},
                               {"improve in assembly", Language::assembly, 1},
                               {"improve in C", Language::c, 1},
                               {"combine", Language::c, 3},
                               {"new in assembly", Language::assembly, 0}});

/// A program that the model has written in C.
struct Authored {
  x86::Program program;
  std::string source;
};

/// The first `count` finalists that are not much like an earlier one.
std::vector<search::Candidate> choose_parents(std::vector<search::Candidate> finalists,
                                              unsigned count);

/// In about `characters`. `parents` begin with the best, and may be more than the kind shows.
std::string first_message(const PromptKind& kind, std::span<const search::Candidate> parents,
                          std::span<const Authored> authored, search::Verifier& verifier,
                          size_t characters);

}  // namespace supo::llm
