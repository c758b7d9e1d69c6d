#include "llm/wire.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <algorithm>

#include "support/text.hpp"

namespace supo::llm {

namespace json = boost::json;

json::value parse_json(std::string_view text) {
  json::error_code ignored;
  return json::parse(text, ignored);
}

const json::value& value_at(const json::value& json, std::string_view pointer) {
  static const json::value kNull;
  json::error_code ignored;
  const json::value* const found = json.find_pointer(pointer, ignored);
  return found != nullptr ? *found : kNull;
}

std::string text_at(const json::value& json, std::string_view pointer) {
  const json::string* const text = value_at(json, pointer).if_string();
  return text != nullptr ? std::string(text->begin(), text->end()) : "";
}

uint32_t count_at(const json::value& json, std::string_view pointer) {
  json::error_code error;
  const auto count = value_at(json, pointer).to_number<uint32_t>(error);
  return error ? 0 : count;
}

json::value json_text(std::string text) {
  if (parse_json(json::serialize(json::string_view(text))).is_null()) {
    std::ranges::replace_if(text, [](unsigned char byte) { return byte >= 0x80; }, '?');
  }
  return json::string(text);
}

json::array json_messages(const std::vector<Message>& turns) {
  json::array messages;
  for (const Message& message : turns) {
    const char* const role = message.role == Message::Role::user ? "user" : "assistant";
    messages.push_back(json::object{{"role", role}, {"content", json_text(message.text)}});
  }
  return messages;
}

std::string displayable(std::string_view text) {
  constexpr size_t kLongest = 200;
  std::string shown(text.substr(0, kLongest));
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, ' ');
  return std::string(trim(shown)) + (text.size() > kLongest ? "..." : "");
}

}  // namespace supo::llm
