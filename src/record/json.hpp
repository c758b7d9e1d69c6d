#pragma once

#include <boost/json/value.hpp>

#include <span>
#include <string>

#include "contract/contract.hpp"

namespace supo::record {

/// One member or element a line, in their order, indented by two spaces, with a final newline.
std::string pretty(const boost::json::value& value);

/// Nothing is lost. docs/record.md describes the fields.
boost::json::value to_json(const contract::Contract& contract);

inline boost::json::array strings(std::span<const std::string> texts) {
  return boost::json::array(texts.begin(), texts.end());
}

}  // namespace supo::record
