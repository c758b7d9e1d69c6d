#include "llm/protocol.hpp"

#include <boost/json/serialize.hpp>

#include <algorithm>

#include "llm/wire.hpp"
#include "support/text.hpp"

namespace supo::llm {
namespace {

namespace json = boost::json;

constexpr std::string_view kOpenAiPath = "/chat/completions";
constexpr std::string_view kAnthropicPath = "/messages";

Api guess_api(const Url& url) {
  if (url.path.ends_with(kOpenAiPath)) return Api::openai;
  const bool is_anthropic = url.path.ends_with(kAnthropicPath) || url.host == "api.anthropic.com";
  return is_anthropic ? Api::anthropic : Api::openai;
}

/// Whether a part of the path is like "v1" or "v1beta".
bool has_version(std::string_view path) {
  const auto starts_version = [&](char digit) {
    return path.find(std::string("/v") + digit) != std::string_view::npos;
  };
  return std::ranges::any_of(std::string_view("123456789"), starts_version);
}

/// Content is a string, null, or a list of blocks of which some are text.
std::string content_text(const json::value& message) {
  std::string text = text_at(message, "/content");
  if (const json::array* const blocks = value_at(message, "/content").if_array()) {
    for (const json::value& block : *blocks) {
      if (text_at(block, "/type") == "text") text += text_at(block, "/text");
    }
  }
  return without_reasoning(std::move(text));
}

std::optional<Completion> read_openai(const json::value& body) {
  const json::value& message = value_at(body, "/choices/0/message");
  if (!message.is_object()) return std::nullopt;
  const uint64_t prompt = count_at(body, "/usage/prompt_tokens");
  const uint64_t reply = count_at(body, "/usage/completion_tokens");
  // Gemini counts its reasoning only in the total.
  const uint64_t hidden =
      std::max<uint64_t>(count_at(body, "/usage/total_tokens"), prompt + reply) - prompt - reply;
  return Completion{
      {content_text(message), text_at(body, "/choices/0/finish_reason") == "length"},
      text_at(body, "/model"),
      prompt,
      reply + hidden,
      count_at(body, "/usage/prompt_tokens_details/cached_tokens"),
      std::max<uint64_t>(hidden,
                         count_at(body, "/usage/completion_tokens_details/reasoning_tokens")),
      text_at(body, "/system_fingerprint") == "fp_ollama"};
}

std::optional<Completion> read_anthropic(const json::value& body) {
  if (!value_at(body, "/content").is_array()) return std::nullopt;
  const std::string stop = text_at(body, "/stop_reason");
  const uint64_t cached = count_at(body, "/usage/cache_read_input_tokens");
  return Completion{
      {content_text(body), stop == "max_tokens" || stop == "model_context_window_exceeded"},
      text_at(body, "/model"),
      cached + count_at(body, "/usage/cache_creation_input_tokens") +
          count_at(body, "/usage/input_tokens"),
      count_at(body, "/usage/output_tokens"),
      cached};
}

/// Anthropic caches a prompt only up to a mark, which a block can have and a plain turn cannot.
void add_anthropic_fields(json::object& body, const Request& request, const RequestStyle& style) {
  constexpr std::array<uint64_t, kEfforts.size()> kThinkingTokens{0, 2048, 8192, 24576};
  constexpr uint64_t kLeastThinkingTokens = 1024;
  json::object start{{"type", "text"}, {"text", json_text(request.system + "\n\n" + request.task)}};
  start["cache_control"] = json::object{{"type", "ephemeral"}};
  body["system"] = json::array{json::value(std::move(start))};
  body["messages"] = json_messages(request.messages);
  const uint64_t budget =
      std::min(kThinkingTokens.at(find_choice("effort", style.effort, kEfforts)),
               style.reply_tokens * 3 / 4);
  if (budget >= kLeastThinkingTokens)
    body["thinking"] = json::object{{"type", "enabled"}, {"budget_tokens", budget}};
}

void add_openai_fields(json::object& body, const Request& request, const RequestStyle& style) {
  std::vector<Message> turns = messages_with_task(request);
  if (!style.has_system_turn) turns.front().text.insert(0, request.system + "\n\n");
  json::array messages = json_messages(turns);
  if (style.has_system_turn) {
    messages.insert(messages.begin(),
                    json::object{{"role", "system"}, {"content", json_text(request.system)}});
  }
  body["messages"] = std::move(messages);
  if (style.effort != kEfforts[0]) body["reasoning_effort"] = style.effort;
}

}  // namespace

Api parse_api(std::string_view text) {
  return static_cast<Api>(find_choice("API", text, {{"auto", "openai", "anthropic"}}));
}

Endpoint find_endpoint(Url url, Api api) {
  if (api == Api::automatic) api = guess_api(url);
  if (!url.path.ends_with(kOpenAiPath) && !url.path.ends_with(kAnthropicPath)) {
    if (!has_version(url.path)) url.path += "/v1";
    url.path += api == Api::anthropic ? kAnthropicPath : kOpenAiPath;
  }
  return {api, std::move(url)};
}

std::vector<std::string> request_headers(Api api, const std::string& key) {
  std::vector<std::string> headers{"Content-Type: application/json"};
  if (api == Api::anthropic) headers.emplace_back("anthropic-version: 2023-06-01");
  if (!key.empty()) {
    headers.push_back((api == Api::anthropic ? "x-api-key: " : "Authorization: Bearer ") + key);
  }
  return headers;
}

std::string request_body(Api api, const std::string& model, const Request& request,
                         const RequestStyle& style) {
  json::object body;
  if (!model.empty()) body["model"] = json_text(model);
  (api == Api::anthropic ? add_anthropic_fields : add_openai_fields)(body, request, style);
  body[style.has_new_name ? "max_completion_tokens" : "max_tokens"] = style.reply_tokens;
  return json::serialize(body);
}

std::optional<Completion> read_completion(Api api, std::string_view body) {
  return (api == Api::anthropic ? read_anthropic : read_openai)(parse_json(body));
}

ServerError read_server_error(std::string_view body) {
  const json::value whole = parse_json(body);
  const json::value& json = whole.is_array() ? value_at(whole, "/0") : whole;
  ServerError server_error{
      .code = text_at(json, "/error/code") + " " + text_at(json, "/error/type"),
      .status = static_cast<int>(std::min(count_at(json, "/error/code"), 999U))};
  for (const char* const pointer : {"/error/message", "/error", "/message", "/detail"}) {
    if (server_error.message.empty()) server_error.message = text_at(json, pointer);
  }
  return server_error;
}

}  // namespace supo::llm
