#include "record/document.hpp"

#include <boost/json/stream_parser.hpp>

#include "record/field.hpp"
#include "support/error.hpp"

namespace supo::record {

namespace json = boost::json;

json::object new_document(const Format& format) {
  return {{"format", format.name}, {"version", format.version}};
}

json::value parse_json(std::string_view text) {
  json::parse_options options;
  options.allow_invalid_utf8 = true;  // A symbol's name can be any bytes.
  json::stream_parser parser({}, options);
  json::error_code error;
  const std::string_view parsed = text.substr(0, parser.write(text, error));
  if (!error) parser.finish(error);
  if (error == json::error::too_deep) fail("its JSON nests more than {} deep", options.max_depth);
  if (error) {
    fail("not valid JSON at line {} ({})", std::ranges::count(parsed, '\n') + 1, error.message());
  }
  return parser.release();
}

json::value parse_document(std::string_view text, const Format& format) {
  json::value document = parse_json(text);
  const Field field(document);
  if (field["format"].text() != format.name) fail("its format is not '{}'", format.name);
  if (const auto version = field["version"].integer<unsigned>(); version > format.version) {
    fail("it has format version {}, and this supo reads up to {}; use a newer supo", version,
         format.version);
  }
  return document;
}

}  // namespace supo::record
