#pragma once

#include <string>
#include <string_view>

namespace supo::llm {

struct CleanC {
  std::string text;
  std::string function;  ///< The one that stands for the target.
};

/// Writes untrusted C out again with a fixed set of headers, and with nothing that makes a compiler
/// in strict C11 open a file. What its `asm` says is not checked here, so the compiler must only
/// copy that to assembly, which is cleaned in its turn. It picks the function called `function`, or
/// else the last external one. Throws Error, in words for the model.
CleanC clean_c(std::string_view text, std::string_view function);

}  // namespace supo::llm
