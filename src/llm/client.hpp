#pragma once

#include <memory>

#include "llm/backend.hpp"
#include "llm/log.hpp"
#include "support/process.hpp"

namespace supo::llm {

struct Usage {
  std::string model;  ///< As the server names it, or else as the user does.
  bool is_replayed = false;
  uint64_t requests = 0;  ///< One that is sent again after a failure counts once.
  uint64_t replies = 0;
  uint64_t prompt_tokens = 0;
  uint64_t reply_tokens = 0;
  uint64_t cached_tokens = 0;     ///< Of the prompts'.
  uint64_t reasoning_tokens = 0;  ///< Of the replies'.
  /// Of the prompts that got no answer, which may be billed all the same. It is an estimate.
  uint64_t unanswered_tokens = 0;
  bool is_estimated = false;  ///< Some tokens were counted from the length of the text.

  [[nodiscard]] uint64_t tokens() const { return prompt_tokens + reply_tokens; }
};

/// Asks a server or a command, or replays a log, within the caps of a whole run, and counts what is
/// used.
class Client final : public Chat {
 public:
  /// Null if the options name none. Throws Error for a bad option, key or replay.
  static std::unique_ptr<Client> open(const ModelOptions& options, bool is_patient,
                                      Warnings& warnings);

  Client(ClientOptions options, Warnings& warnings);

  /// As for Log. It must come before the first request.
  void start_log(const std::filesystem::path& path, Paths in_use, bool continues) {
    log_.emplace(path, std::move(in_use), continues, warnings_);
  }

  std::optional<Reply> ask(const Request& request, const std::atomic<bool>& cancel) override;
  [[nodiscard]] uint64_t prompt_tokens() const override {
    return std::min<uint64_t>(options_.context, backend_->prompt_tokens());
  }

  /// Whether a reply may come within that time, to judge by the requests so far. One that is
  /// abandoned is paid for all the same.
  bool may_answer_within(Seconds time);

  /// What is new since it was last called.
  Usage take_usage();
  /// As in Usage.
  std::string name();

 private:
  std::optional<uint64_t> reserve(uint64_t prompt_tokens);
  void account_for(uint64_t reserved, const Completion& answer);
  void note_empty_reply(const Reply& reply, uint64_t limit);

  ClientOptions options_;
  Warnings& warnings_;
  std::unique_ptr<LlmBackend> backend_;
  std::optional<Log> log_;

  std::mutex mutex_;
  Usage usage_;
  std::optional<Seconds> quickest_reply_;
  Seconds longest_wait_{};      ///< For a reply that had not come when its search ended.
  unsigned empty_replies_ = 0;  ///< In a row, all of whose tokens went to reasoning.
  uint64_t requests_ = 0;
  uint64_t tokens_ = 0;  ///< Those used, and the most that the requests under way may use.
};

}  // namespace supo::llm
