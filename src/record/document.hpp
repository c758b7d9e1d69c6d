#pragma once

#include <boost/json/value.hpp>

#include <string_view>

#include "record/record.hpp"

namespace supo::record {

/// A stored JSON document gives its format's name and version in its first two members.
struct Format {
  std::string_view name;
  unsigned version = 1;  ///< The one that is written. Older ones are read too.
  std::string_view noun;
};

inline constexpr Format kRecordFormat{"supo proof record", kFormatVersion, "a proof record"};
inline constexpr Format kKernelFormat{"supo kernel record", 1, "a kernel's record"};
inline constexpr Format kEvidenceFormat{"supo evidence", 1, "evidence"};
inline constexpr Format kCheckpointFormat{"supo checkpoint", 2, "a checkpoint"};
inline constexpr Format kTestcasesFormat{"supo testcases", 1, "a file of testcases"};
inline constexpr Format kCacheFormat{"supo cache entry", 1, "a cache entry"};
inline constexpr Format kLogFormat{"supo-llm-log", 1, "a log"};

boost::json::object new_document(const Format& format);

/// Throws Error, with the line at fault.
boost::json::value parse_json(std::string_view text);

bool has_format(const boost::json::value& document, const Format& format);

/// Throws Error unless the document has this format, in a version that can be read.
void check_format(const boost::json::value& document, const Format& format);

/// parse_json(), then check_format().
boost::json::value parse_document(std::string_view text, const Format& format);

}  // namespace supo::record
