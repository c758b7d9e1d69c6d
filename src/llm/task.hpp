// The start of every prompt about a region, which never changes.
#pragma once

#include "search/verifier.hpp"

namespace supo::llm {

/// What the model is told, beyond what the search knows.
struct Background {
  std::string source;  ///< The function's, if it is known.
  std::string hint;
};

/// A model with a small context gets a shorter one.
std::string_view system_prompt(size_t characters);

struct Task {
  std::string text;
  bool allows_c = true;  ///< C code can name all that the region takes and gives.
};

/// The processor, the contract in words, and the code, in about `characters`.
Task describe_task(search::Verifier& verifier, const Background& background, size_t characters);

}  // namespace supo::llm
