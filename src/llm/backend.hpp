#pragma once

#include <memory>

#include "llm/chat.hpp"
#include "supo/supo.hpp"
#include "support/warnings.hpp"

namespace supo::llm {

struct ClientOptions : ModelOptions {
  std::string key;
  /// Whether a server that is down or busy is tried until the request is cancelled.
  bool is_patient = false;
};

struct Completion {
  Reply reply;
  std::string model;  ///< As the server names it.
  uint64_t prompt_tokens = 0;
  uint64_t reply_tokens = 0;
  uint64_t cached_tokens = 0;     ///< Of the prompt's.
  uint64_t reasoning_tokens = 0;  ///< Of the reply's.
  bool is_from_ollama = false;    ///< Which cuts a long prompt short, and does not say so.
};

/// Where a client's answers come from. Any thread may call it.
class LlmBackend {
 public:
  virtual ~LlmBackend() = default;

  [[nodiscard]] virtual bool can_answer(const Request& request) = 0;
  virtual std::optional<Completion> answer(const Request& request, uint64_t reply_tokens,
                                           const std::atomic<bool>& cancel) = 0;
  /// The longest prompt that it is not known to refuse.
  [[nodiscard]] virtual uint64_t prompt_tokens() const { return UINT64_MAX; }
};

/// Sends nothing until it is asked. Throws Error for a bad URL or key.
std::unique_ptr<LlmBackend> make_server(const ClientOptions& options, Warnings& warnings);

std::unique_ptr<LlmBackend> make_command(const ClientOptions& options, Warnings& warnings);

/// Gives each function the answers that it got in the log, in order. Throws Error.
std::unique_ptr<LlmBackend> make_replay(const std::filesystem::path& path, Warnings& warnings);

}  // namespace supo::llm
