#pragma once

#include "llm/protocol.hpp"

namespace supo::llm {

/// Why a request brought no answer.
struct Failure {
  enum class Recovery : uint8_t {
    wait,          ///< It should pass, and asking costs nothing.
    retry,         ///< It may pass.
    rename_limit,  ///< Ask again with max_completion_tokens.
    lower_limit,   ///< Ask again for a shorter reply.
    drop_system,   ///< Ask again with no system turn.
    shorten_prompt,
    drop_request,  ///< Another request may succeed, or this one without an effort.
    give_up,
  };

  Recovery recovery = Recovery::give_up;
  std::string kind;  ///< The user is warned once of each.
  std::string text;  ///< It follows "the model server", and may be shown on a terminal.
};

Failure diagnose(const Response& response, const ClientOptions& options);

std::string without_key(std::string text, std::string_view key);

}  // namespace supo::llm
