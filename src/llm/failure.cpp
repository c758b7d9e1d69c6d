#include "llm/failure.hpp"

#include <fmt/core.h>

#include "llm/wire.hpp"
#include "support/text.hpp"

namespace supo::llm {
namespace {

using enum Failure::Recovery;

constexpr std::string_view kSmallContext =
    "has too small a context; lower --llm-context or --llm-reply-tokens";

Failure rejected_key(int status, const ClientOptions& options) {
  // The server's own words are left out, as they often quote a part of the key.
  const char* const what = options.key.empty() ? "wants an API key; put it in SUPO_LLM_API_KEY"
                                               : "rejected the API key in SUPO_LLM_API_KEY";
  return {give_up, "key", fmt::format("{} (HTTP {})", what, status)};
}

std::string unknown_model(const ClientOptions& options) {
  if (options.model.empty()) return "needs the name of a model; give it with --llm-model";
  return fmt::format("does not know the model '{}'; check --llm-model", displayable(options.model));
}

Failure diagnose_status(const Response& response, const ClientOptions& options) {
  const ServerError server_error = read_server_error(response.body);
  // OpenRouter has sent its 200 by the time that a provider fails.
  const int status =
      response.status == 200 && server_error.status >= 400 ? server_error.status : response.status;
  const std::string words = lower_case(server_error.code + " " + server_error.message);
  const auto says = [&](std::string_view word) { return words.find(word) != std::string::npos; };
  const auto failure = [&](Failure::Recovery recovery, const char* kind, std::string_view what) {
    const std::string quote = displayable(without_key(server_error.message, options.key));
    return Failure{recovery, kind,
                   fmt::format("{} (HTTP {}{}{})", what, status, quote.empty() ? "" : ": ", quote)};
  };

  if (status < 300) {
    return failure(retry, "rubbish",
                   server_error.message.empty() ? "sent something that is not a reply" : "failed");
  }
  if (status < 400) return failure(give_up, "redirect", "redirects, which supo never follows");
  if (says("model_not_found")) return failure(give_up, "model", unknown_model(options));
  if (status == 403 && (says("moderation") || says("flagged")))
    return failure(drop_request, "refusal", "refused a request");
  if (status == 401 || (status < 429 && (says("api key") || says("api_key"))))
    return rejected_key(status, options);
  if (status == 403)
    return failure(give_up, "key", "denies access; check SUPO_LLM_API_KEY and --llm-model");
  if (status == 402 && response.retry_after_seconds)
    return failure(wait, "rate", "holds the credit for requests that are under way");
  if (status == 402 || says("insufficient_quota") || says("credit balance")) {
    return failure(give_up, "billing", "says that the account has no credit");
  }
  if (status == 429) return failure(wait, "rate", "is limiting the rate of requests");
  if (status == 503 || status == 529) return failure(wait, "busy", "is busy or still loading");
  if (status == 408 || status == 409 || status >= 500) return failure(retry, "error", "failed");
  const bool names_limit =
      says("max_tokens") || says("max_completion_tokens") || says("in the completion");
  if (names_limit && (says("too large") || says("maximum") || says("context") || says("range") ||
                      says("less than"))) {
    return failure(lower_limit, "context", kSmallContext);
  }
  if (says("system") && (says("role") || says("not supported") || says("not enabled")))
    return failure(drop_system, "refusal", "refused a request");
  if (says("max_tokens") && (says("max_completion_tokens") || says("unsupported"))) {
    return failure(rename_limit, "refusal", "refused a request");
  }
  const bool lacks_model = options.model.empty() && (says("required") || says("must provide"));
  if (says("model") && (status == 404 || lacks_model)) {
    return failure(give_up, "model", unknown_model(options));
  }
  if (status == 404 || status == 405) {
    return failure(give_up, "path", "has no such path; check --llm-url and --llm-api");
  }
  if (says("context") || says("too long") || status == 413)
    return failure(shorten_prompt, "context", kSmallContext);
  return failure(drop_request, "refusal", "refused a request");
}

}  // namespace

Failure diagnose(const Response& response, const ClientOptions& options) {
  switch (response.ending) {
    case Response::Ending::complete: return diagnose_status(response, options);
    case Response::Ending::timed_out:
      return {retry, "slow",
              fmt::format("did not answer in {:g} s; --llm-timeout allows more",
                          options.timeout_seconds)};
    case Response::Ending::too_large:
      return {retry, "large", fmt::format("sent more than {} MiB", kMaxResponseBytes >> 20)};
    default: return {wait, "down", fmt::format("cannot be reached ({})", response.cause)};
  }
}

std::string without_key(std::string text, std::string_view key) {
  if (key.empty()) return text;
  for (size_t at = text.find(key); at != std::string::npos; at = text.find(key, at + key.size())) {
    text.replace(at, key.size(), key.size(), '*');
  }
  return text;
}

}  // namespace supo::llm
