#include "record/checkpoint.hpp"

#include "record/codec.hpp"
#include "record/json.hpp"

namespace supo::record {
namespace {

void describe_finalist(Codec& json, Checkpoint::Finalist& finalist) {
  json.member("origin", finalist.origin);
  json.optional("advised", finalist.is_from_model);
  json.member("code", finalist.code, describe_bare_code);
  json.optional("relation", finalist.relation);
}

void describe_arm(Codec& json, Checkpoint::Arm& arm) {
  json.member("name", arm.name);
  json.member("pulls", arm.pulls, Quoted());
  json.member("reward", arm.reward, Quoted());
}

void describe_search(Codec& json, std::pair<region::Key, Checkpoint::Search>& entry) {
  constexpr uint64_t kDecade = uint64_t{3650} * 24 * 3600 * 1000;
  auto& [key, search] = entry;
  json.member("function", key.function);
  json.optional("window", key.offset);
  json.member("milliseconds", search.milliseconds);
  json.require(search.milliseconds <= kDecade, "milliseconds", "is more than ten years");
  json.member("proposals", search.proposals);
  json.member("done", search.is_done);
  json.member("finalists", search.finalists, describe_finalist);
  json.member("counterexamples", search.counterexamples, Converted{write_testcase, read_testcase});
  json.optional("prompts", search.prompts, describe_arm);
}

void describe_checkpoint(Codec& json, Checkpoint& checkpoint) {
  json.member("job", checkpoint.job, [](Codec& inner, std::pair<std::string, std::string>& trait) {
    inner.member("name", trait.first);
    inner.member("value", trait.second);
  });
  json.member("resumptions", checkpoint.resumptions);
  json.member("searches", checkpoint.searches, describe_search);
}

}  // namespace

std::string to_text(const Checkpoint& checkpoint) {
  return pretty(write_document(kCheckpointFormat, checkpoint, describe_checkpoint));
}

Checkpoint parse_checkpoint(std::string_view text) {
  return read_document(parse_document(text, kCheckpointFormat), describe_checkpoint);
}

}  // namespace supo::record
