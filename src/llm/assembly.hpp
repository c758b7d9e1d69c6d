#pragma once

#include <string>
#include <string_view>

#include "llm/lexer.hpp"

namespace supo::llm {

/// The one global symbol of clean assembly.
inline constexpr std::string_view kEntry = "supo.entry";

/// Writes untrusted assembly out again for GNU as, with only instructions, labels and a bounded
/// amount of read-only data. It is entered at the label `function`, or else at the first global
/// one, or else at the top. Throws Error, in words for the model, at anything unknown.
std::string clean_assembly(std::string_view text, std::string_view function,
                           Language language = Language::assembly);

}  // namespace supo::llm
