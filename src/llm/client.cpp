#include "llm/client.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "llm/protocol.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::llm {
namespace {

constexpr unsigned kMostEmptyReplies = 3;

std::unique_ptr<LlmBackend> make_backend(const ClientOptions& options, Warnings& warnings) {
  if (!options.replay.empty()) return make_replay(options.replay, warnings);
  return options.command.empty() ? make_server(options, warnings) : make_command(options, warnings);
}

}  // namespace

std::unique_ptr<Client> Client::open(const ModelOptions& options, bool is_patient,
                                     Warnings& warnings) {
  constexpr unsigned kMostParallel = 64;
  if (!options.url.empty() && !options.replay.empty()) {
    fail("--llm-replay uses no server, so it cannot go with --llm-url");
  }
  if (!options.command.empty() && (!options.url.empty() || !options.replay.empty())) {
    fail("--llm-command goes with neither --llm-url nor --llm-replay");
  }
  if (options.parallel < 1 || options.parallel > kMostParallel) {
    fail("--llm-parallel must be from 1 to {}, not {}", kMostParallel, options.parallel);
  }
  if (!(options.timeout_seconds > 0)) fail("--llm-timeout must be more than 0");
  if (options.reply_tokens == 0) fail("--llm-reply-tokens must be at least 1");
  parse_api(options.api);
  find_choice("effort", options.effort, kEfforts);
  if (!options.url.empty() || !options.replay.empty() || !options.command.empty()) {
    return std::make_unique<Client>(
        ClientOptions{options, std::string(trim(api_key())), is_patient}, warnings);
  }
  if (!options.model.empty()) fail("--llm-model needs a server; name one with --llm-url");
  if (!options.log.empty())
    fail("--llm-log needs a server or a command; name one with --llm-url or --llm-command");
  return nullptr;
}

Client::Client(ClientOptions options, Warnings& warnings)
    : options_(std::move(options)),
      warnings_(warnings),
      backend_(make_backend(options_, warnings_)),
      usage_{.model = options_.model, .is_replayed = !options_.replay.empty()} {}

std::optional<Reply> Client::ask(const Request& request, const std::atomic<bool>& cancel) {
  if (cancel || !backend_->can_answer(request)) return std::nullopt;
  const uint64_t prompt_tokens = estimate_tokens(request);
  const std::optional<uint64_t> reply_tokens = reserve(prompt_tokens);
  if (!reply_tokens) return std::nullopt;

  const auto start = std::chrono::steady_clock::now();
  std::optional<Completion> answer = backend_->answer(request, *reply_tokens, cancel);
  const Seconds wait = std::chrono::steady_clock::now() - start;
  std::unique_lock lock(mutex_);
  if (!answer) {
    // It keeps what it has reserved, since the server may charge for it.
    if (cancel) usage_.unanswered_tokens += prompt_tokens;
    if (cancel) longest_wait_ = std::max(longest_wait_, wait);
    return std::nullopt;
  }
  quickest_reply_ = std::min(wait, quickest_reply_.value_or(wait));
  if (answer->prompt_tokens + answer->reply_tokens == 0) {
    answer->prompt_tokens = prompt_tokens;
    answer->reply_tokens = estimate_tokens(answer->reply.text);
    usage_.is_estimated = true;
  }
  account_for(prompt_tokens + *reply_tokens, *answer);
  note_empty_reply(answer->reply, *reply_tokens);
  lock.unlock();
  if (log_) log_->add(request, *answer);
  return answer->reply;
}

void Client::note_empty_reply(const Reply& reply, uint64_t limit) {
  empty_replies_ = reply.is_truncated && trim(reply.text).empty() ? empty_replies_ + 1 : 0;
  if (empty_replies_ == 0) return;
  warnings_.add_once(
      "empty", fmt::format("the model spent all {} tokens of a reply on reasoning; raise "
                           "--llm-reply-tokens, or lower "
                           "--llm-effort. After {} such replies in a row, it is asked no more",
                           limit, kMostEmptyReplies));
}

bool Client::may_answer_within(Seconds time) {
  constexpr double kMargin = 1.5;
  const std::scoped_lock lock(mutex_);
  return time > quickest_reply_.value_or(kMargin * longest_wait_);
}

Usage Client::take_usage() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(usage_, {.model = usage_.model, .is_replayed = usage_.is_replayed});
}

std::string Client::name() {
  const std::scoped_lock lock(mutex_);
  return usage_.model;
}

/// The most tokens that the reply may take, or nothing if a cap forbids the request.
std::optional<uint64_t> Client::reserve(uint64_t prompt_tokens) {
  constexpr uint64_t kShortestReply = 128;
  const std::scoped_lock lock(mutex_);
  if (requests_ == options_.max_requests || empty_replies_ >= kMostEmptyReplies)
    return std::nullopt;
  const uint64_t cap = options_.max_tokens.value_or(UINT64_MAX);
  const uint64_t left = cap - std::min(cap, tokens_ + prompt_tokens);
  if (left < std::min<uint64_t>(options_.reply_tokens, kShortestReply)) {
    if (requests_ == 0) {
      warnings_.add_once(
          "cap",
          fmt::format("--llm-max-tokens is too small for a prompt of about {}", prompt_tokens));
    }
    return std::nullopt;
  }
  const uint64_t reply_tokens = std::min<uint64_t>(options_.reply_tokens, left);
  tokens_ += prompt_tokens + reply_tokens;
  ++requests_;
  ++usage_.requests;
  return reply_tokens;
}

void Client::account_for(uint64_t reserved, const Completion& answer) {
  tokens_ = tokens_ - reserved + answer.prompt_tokens + answer.reply_tokens;
  ++usage_.replies;
  usage_.prompt_tokens += answer.prompt_tokens;
  usage_.reply_tokens += answer.reply_tokens;
  usage_.cached_tokens += answer.cached_tokens;
  usage_.reasoning_tokens += answer.reasoning_tokens;
  if (!answer.model.empty()) usage_.model = answer.model;
}

}  // namespace supo::llm
