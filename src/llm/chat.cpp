#include "llm/chat.hpp"

namespace supo::llm {

std::string as_one_text(const Request& request) {
  std::string text = request.system;
  for (const Message& message : messages_with_task(request)) {
    text += message.role == Message::Role::assistant ? "\n\nYou answered:\n" : "\n\n";
    text += message.text;
  }
  return text + "\n";
}

std::string without_reasoning(std::string text) {
  // Some chat templates put the opening tag in the prompt, so the closing one may stand alone.
  constexpr std::string_view kClosing = "</think>";
  if (const size_t end = text.rfind(kClosing); end != std::string::npos) {
    text.erase(0, end + kClosing.size());
  }
  return text.substr(0, text.find("<think>"));
}

uint64_t estimate_tokens(const Request& request) {
  uint64_t tokens = estimate_tokens(request.system) + estimate_tokens(request.task);
  for (const Message& message : request.messages) tokens += estimate_tokens(message.text);
  return tokens;
}

}  // namespace supo::llm
