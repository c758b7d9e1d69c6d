// What a model is told about its last answer.
#pragma once

#include "search/verifier.hpp"

namespace supo::llm {

/// `was_compiled` if the model has not seen the program's instructions.
std::string feedback(const search::Review& review, const search::Options& options,
                     bool was_compiled);
std::string feedback_on_error(std::string_view error);

inline constexpr std::string_view kFeedbackOnTruncation =
    "Your answer was cut off. Send a shorter one: only the code, without comments.";
inline constexpr std::string_view kFeedbackOnNoCode =
    "Your answer has no code block. Send the whole function between ``` lines.";
inline constexpr std::string_view kFeedbackOnRepeat =
    "You have sent that program before. Try a different method.";

}  // namespace supo::llm
