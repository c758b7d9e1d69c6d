#include "record/checkpoint.hpp"

#include "record/code_json.hpp"
#include "record/document.hpp"
#include "record/json.hpp"
#include "record/testcase_json.hpp"

namespace supo::record {
namespace {

namespace json = boost::json;

constexpr Format kCheckpointFormat{"supo checkpoint", 1};

json::object write_finalist(const Checkpoint::Finalist& finalist) {
  json::object object;
  object["origin"] = finalist.origin;
  if (finalist.is_advised) object["advised"] = true;
  object["code"] = write_code({finalist.code});
  return object;
}

Checkpoint::Finalist read_finalist(const Field& field) {
  field.allow_only({"origin", "advised", "code"});
  return {read_code(field["code"]).machine_code, field["origin"].text(), field.flag("advised")};
}

json::object write_search(const std::pair<const Start, Checkpoint::Search>& entry) {
  const auto& [start, search] = entry;
  json::object object;
  object["function"] = start.function;
  if (start.window) object["window"] = *start.window;
  object["milliseconds"] = search.milliseconds;
  object["proposals"] = search.proposals;
  object["done"] = search.is_done;
  object["finalists"] = array_of(search.finalists, write_finalist);
  object["counterexamples"] = write_testcase_list(search.counterexamples);
  return object;
}

std::pair<Start, Checkpoint::Search> read_search(const Field& field) {
  constexpr uint64_t kDecade = uint64_t{3650} * 24 * 3600 * 1000;
  field.allow_only(
      {"function", "window", "milliseconds", "proposals", "done", "finalists", "counterexamples"});
  Start start{field["function"].text()};
  if (const auto window = field.find("window")) start.window = window->integer<uint64_t>();
  const auto milliseconds = field["milliseconds"].integer<uint64_t>();
  if (milliseconds > kDecade) field["milliseconds"].reject("is more than ten years");
  return {start,
          {.milliseconds = milliseconds,
           .proposals = field["proposals"].integer<uint64_t>(),
           .is_done = field["done"].boolean(),
           .finalists = field["finalists"].each(read_finalist),
           .counterexamples = read_testcase_list(field["counterexamples"])}};
}

}  // namespace

std::string to_text(const Checkpoint& checkpoint) {
  json::object document = new_document(kCheckpointFormat);
  document["job"] = array_of(checkpoint.job, [](const auto& trait) {
    return json::object{{"name", trait.first}, {"value", trait.second}};
  });
  document["resumptions"] = checkpoint.resumptions;
  document["searches"] = array_of(checkpoint.searches, write_search);
  return pretty(std::move(document));
}

Checkpoint parse_checkpoint(std::string_view text) {
  const json::value document = parse_document(text, kCheckpointFormat);
  const Field field(document);
  field.allow_only({"format", "version", "job", "resumptions", "searches"});
  const auto traits = field["job"].each(
      [](const Field& trait) { return std::pair(trait["name"].text(), trait["value"].text()); });
  const auto searches = field["searches"].each(read_search);
  return {{traits.begin(), traits.end()},
          field["resumptions"].integer<unsigned>(),
          {searches.begin(), searches.end()}};
}

}  // namespace supo::record
