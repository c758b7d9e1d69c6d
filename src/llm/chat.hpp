#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace supo::llm {

struct Message {
  enum class Role : uint8_t { user, assistant };

  Role role = Role::user;
  std::string text;
};

struct Request {
  std::string function;  ///< What it is about, by which a replay finds its answer.
  std::string system;
  /// It is the same in every request about a region, and comes first, so that servers can cache it.
  std::string task;
  std::vector<Message> messages;  ///< They alternate, and the first and last are the user's.
};

/// The first message, with the task before it, and the others as they are.
inline std::vector<Message> messages_with_task(const Request& request) {
  std::vector<Message> messages = request.messages;
  messages.front().text.insert(0, request.task);
  return messages;
}

/// For a model that takes one text.
std::string as_one_text(const Request& request);

std::string without_reasoning(std::string text);

/// Assembly takes more tokens than prose does.
inline uint64_t estimate_tokens(std::string_view text) { return (text.size() + 1) * 2 / 5; }
uint64_t estimate_tokens(const Request& request);

struct Reply {
  std::string text;  ///< Without the model's reasoning.
  bool is_truncated = false;
};

/// A model, or a recording of one. Any thread may call it.
class Chat {
 public:
  virtual ~Chat() = default;

  /// Empty if no answer has come, or will come: the budget is spent, the server has been given up
  /// on, or `cancel` has become true. A failure never throws.
  virtual std::optional<Reply> ask(const Request& request, const std::atomic<bool>& cancel) = 0;

  /// The most that a prompt may have. It falls when a server finds one too long.
  [[nodiscard]] virtual uint64_t prompt_tokens() const = 0;
};

}  // namespace supo::llm
