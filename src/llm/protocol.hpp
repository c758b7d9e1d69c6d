// OpenAI's chat completions, which most servers speak, and Anthropic's messages.
#pragma once

#include "llm/backend.hpp"
#include "llm/http.hpp"

namespace supo::llm {

enum class Api : uint8_t { automatic, openai, anthropic };

/// Throws Error, with the choices.
Api parse_api(std::string_view text);

struct Endpoint {
  Api api = Api::openai;
  Url url;
};

/// Completes the path, and chooses the protocol if `api` is automatic.
Endpoint find_endpoint(Url url, Api api);

std::vector<std::string> request_headers(Api api, const std::string& key);

inline constexpr auto kEfforts = std::to_array<std::string_view>({"none", "low", "medium", "high"});

/// What a request asks for, and how. It changes as a server refuses one thing or another.
struct RequestStyle {
  uint64_t reply_tokens = 0;
  std::string effort;
  bool has_new_name = false;  ///< Some models want max_completion_tokens, which others ignore.
  bool has_system_turn = true;
};

std::string request_body(Api api, const std::string& model, const Request& request,
                         const RequestStyle& style);

/// Empty if the body is not a reply in this protocol. Tokens that it does not count are zero.
std::optional<Completion> read_completion(Api api, std::string_view body);

struct ServerError {
  std::string message;
  std::string code;
  int status = 0;  ///< If the error gives one of its own.
};

ServerError read_server_error(std::string_view body);

}  // namespace supo::llm
