// The JSON that servers and logs have in common.
#pragma once

#include <boost/json/value.hpp>

#include <string>
#include <string_view>

#include "llm/chat.hpp"

namespace supo::llm {

/// Null if the text is not JSON.
boost::json::value parse_json(std::string_view text);

// What is at a JSON pointer, such as "/usage/input_tokens". Anything missing or of another type is
// empty or zero.
const boost::json::value& value_at(const boost::json::value& json, std::string_view pointer);
std::string text_at(const boost::json::value& json, std::string_view pointer);
uint32_t count_at(const boost::json::value& json, std::string_view pointer);

/// JSON must be UTF-8, which source code and assemblers' messages need not be.
boost::json::value json_text(std::string text);

boost::json::array json_messages(const std::vector<Message>& turns);

/// Short, and safe to show on a terminal.
std::string displayable(std::string_view text);

}  // namespace supo::llm
