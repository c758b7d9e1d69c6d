#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

#include "llm/backend.hpp"
#include "llm/failure.hpp"
#include "llm/wire.hpp"
#include "support/error.hpp"
#include "support/random.hpp"

namespace supo::llm {
namespace {

using Clock = std::chrono::steady_clock;
using enum Failure::Recovery;

constexpr unsigned kMostFailures = 4;
constexpr uint64_t kShortestReply = 512;
constexpr uint64_t kShortestPrompt = 500;
constexpr double kFirstPause = 0.25;
constexpr double kLongestPause = 15;
constexpr double kLongestRetryAfter = 60;

double pause_after(unsigned attempt, const Response& response) {
  Random jitter(static_cast<uint64_t>(Clock::now().time_since_epoch().count()));
  const double back_off = std::min(kFirstPause * std::exp2(attempt), kLongestPause);
  return std::clamp(response.retry_after_seconds.value_or(0), 0.0, kLongestRetryAfter) +
         back_off * (1 + jitter.unit()) / 2;
}

void pause(double seconds, const std::atomic<bool>& cancel) {
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  while (!cancel && Clock::now() < end) std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

class Server final : public LlmBackend {
 public:
  Server(const ClientOptions& options, Warnings& warnings)
      : options_(options),
        endpoint_(find_endpoint(parse_url(options.url), parse_api(options.api))),
        warnings_(warnings),
        style_{options.reply_tokens, options.effort} {}

  bool can_answer(const Request& /*request*/) override { return !is_abandoned_; }

  std::optional<Completion> answer(const Request& request, uint64_t reply_tokens,
                                   const std::atomic<bool>& cancel) override {
    for (unsigned attempt = 0; !is_abandoned_; ++attempt) {
      const RequestStyle style = style_for(reply_tokens);
      const Response response = send(make_post(request, style), cancel);
      if (response.ending == Response::Ending::cancelled) break;
      if (std::optional<Completion> answer = read(response)) {
        failures_ = 0;
        notice_truncation(request, *answer);
        return answer;
      }
      const Failure failure = diagnose(response, options_);
      if (adapt(style, failure)) continue;
      if (failure.recovery == shorten_prompt || failure.recovery == lower_limit)
        prompt_tokens_ = std::max(estimate_tokens(request) / 2, kShortestPrompt);
      if (!should_retry(failure)) break;
      pause(pause_after(attempt, response), cancel);
    }
    return std::nullopt;
  }

  [[nodiscard]] uint64_t prompt_tokens() const override { return prompt_tokens_; }

 private:
  RequestStyle style_for(uint64_t reply_tokens) {
    const std::scoped_lock lock(mutex_);
    RequestStyle style = style_;
    style.reply_tokens = std::min(style.reply_tokens, reply_tokens);
    return style;
  }

  /// Whether another style than the one that was `refused` is worth a try. Such a try is free.
  bool adapt(const RequestStyle& refused, const Failure& failure) {
    const std::scoped_lock lock(mutex_);
    const bool is_openai = endpoint_.api == Api::openai;
    if (failure.recovery == rename_limit && is_openai && !refused.has_new_name) {
      style_.has_new_name = true;
    } else if (failure.recovery == lower_limit && refused.reply_tokens > kShortestReply) {
      style_.reply_tokens = std::min(style_.reply_tokens, refused.reply_tokens / 2);
    } else if (failure.recovery == drop_system && is_openai && refused.has_system_turn) {
      style_.has_system_turn = false;
    } else if (failure.recovery == drop_request && refused.effort != kEfforts[0]) {
      style_.effort = kEfforts[0];
    } else {
      return false;
    }
    return true;
  }

  void notice_truncation(const Request& request, const Completion& answer) {
    constexpr uint64_t kOllamaContext = 4096;
    if (!answer.is_from_ollama || answer.prompt_tokens > kOllamaContext ||
        estimate_tokens(request) < kOllamaContext * 3 / 2) {
      return;
    }
    prompt_tokens_ = kOllamaContext * 3 / 4;
    warnings_.add_once("context",
                       fmt::format("Ollama has cut a prompt down to {} tokens, so supo sends "
                                   "shorter ones; start it with a larger OLLAMA_CONTEXT_LENGTH",
                                   answer.prompt_tokens));
  }

  [[nodiscard]] Post make_post(const Request& request, const RequestStyle& style) const {
    return {endpoint_.url, request_headers(endpoint_.api, options_.key),
            request_body(endpoint_.api, options_.model, request, style), options_.timeout_seconds};
  }

  [[nodiscard]] std::optional<Completion> read(const Response& response) const {
    // A shorter key is a placeholder, and may well be a part of an instruction.
    constexpr size_t kShortestSecret = 8;
    if (response.ending != Response::Ending::complete || response.status != 200) return {};
    std::optional<Completion> answer = read_completion(endpoint_.api, response.body);
    if (!answer) return {};
    if (options_.key.size() >= kShortestSecret) {
      answer->reply.text = without_key(answer->reply.text, options_.key);
      answer->model = without_key(answer->model, options_.key);
    }
    answer->model = displayable(answer->model);
    return answer;
  }

  /// Warns of the failure, and says whether to send the request again.
  bool should_retry(const Failure& failure) {
    warnings_.add_once(failure.kind, fmt::format("the model server at {} {}; the search goes on{}",
                                                 endpoint_.url.origin, failure.text,
                                                 failure.recovery == give_up ? " without it" : ""));
    if (failure.recovery == wait && options_.is_patient) return true;
    if (failure.recovery == give_up || ++failures_ >= kMostFailures) is_abandoned_ = true;
    return !is_abandoned_ && (failure.recovery == wait || failure.recovery == retry);
  }

  ClientOptions options_;
  Endpoint endpoint_;
  Warnings& warnings_;
  std::atomic<unsigned> failures_ = 0;  ///< Since the last answer.
  std::atomic<bool> is_abandoned_ = false;
  std::atomic<uint64_t> prompt_tokens_ = UINT64_MAX;
  std::mutex mutex_;
  RequestStyle style_;
};

}  // namespace

std::unique_ptr<LlmBackend> make_server(const ClientOptions& options, Warnings& warnings) {
  if (std::ranges::any_of(options.key, [](char letter) { return letter <= ' ' || letter > '~'; })) {
    fail("SUPO_LLM_API_KEY holds a space or a character that no key has");
  }
  return std::make_unique<Server>(options, warnings);
}

}  // namespace supo::llm
