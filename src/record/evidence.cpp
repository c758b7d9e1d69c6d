#include "record/evidence.hpp"

#include <fmt/core.h>

#include <charconv>

#include "record/document.hpp"
#include "record/field.hpp"
#include "record/json.hpp"
#include "support/random.hpp"
#include "support/text.hpp"

namespace supo::record {
namespace {

constexpr Format kEvidenceFormat{"supo evidence", 1};

uint64_t read_count(const Field& field) { return field.integer<uint64_t>(); }

boost::json::object write_cost(const Evidence::Cost& cost) {
  return {{"instructions", cost.instructions},
          {"bytes", cost.bytes},
          {"millicycles", cost.millicycles}};
}

Evidence::Cost read_cost(const Field& field) {
  return {field["instructions"].integer<uint32_t>(), field["bytes"].integer<uint32_t>(),
          read_count(field["millicycles"])};
}

boost::json::object write_find(const Evidence::Find& find) {
  boost::json::object json = write_cost(find.cost);
  json["microseconds"] = find.microseconds;
  if (find.from_model) json["from_model"] = true;
  if (!find.seed.empty()) json["seed"] = find.seed;
  return json;
}

Evidence::Find read_find(const Field& field) {
  const std::optional<Field> seed = field.find("seed");
  return {read_count(field["microseconds"]), read_cost(field), field.flag("from_model"),
          seed ? seed->text() : ""};
}

boost::json::object write_move(const Evidence::Move& move) {
  return {{"name", move.name}, {"proposed", move.proposed}, {"accepted", move.accepted}};
}

Evidence::Move read_move(const Field& field) {
  return {field["name"].text(), read_count(field["proposed"]), read_count(field["accepted"])};
}

boost::json::object write_times(const Evidence::Times& times) {
  return {{"picoseconds", times.picoseconds},
          {"placements", boost::json::array(times.placements.begin(), times.placements.end())}};
}

Evidence::Times read_times(const Field& field) {
  return {read_count(field["picoseconds"]), field["placements"].each(read_count)};
}

boost::json::object write_model(const Evidence::Model& model) {
  return {{"name", model.name},
          {"programs", model.programs},
          {"accepted", model.accepted},
          {"arrivals", boost::json::array(model.arrivals.begin(), model.arrivals.end())}};
}

Evidence::Model read_model(const Field& field) {
  return {field["name"].text(), read_count(field["programs"]), read_count(field["accepted"]),
          field["arrivals"].each(read_count)};
}

/// It is in a string, since readers of JSON round large integers.
uint64_t read_random_seed(const Field& field) {
  const std::string text = field.text();
  const char* const end = text.data() + text.size();
  uint64_t seed = 0;
  if (std::from_chars(text.data(), end, seed).ptr != end) field.reject("is not a number");
  return seed;
}

}  // namespace

std::string fingerprint(const Record& record) {
  std::string text = record.function + ' ' + record.cpu;
  for (const Code* code : {&record.target, &record.rewrite}) {
    text += ' ' + to_hex(code->machine_code.bytes);
    for (const x86::Symbol& symbol : code->machine_code.symbols) text += ',' + to_hex(symbol.bytes);
  }
  uint64_t hash = 0;
  for (const unsigned char letter : text) hash = mix(hash + letter + 1);
  return fmt::format("{:016x}", hash);
}

std::filesystem::path evidence_beside(const std::filesystem::path& record) {
  std::string stem = record;
  if (stem.ends_with(kExtension)) stem.resize(stem.size() - kExtension.size());
  return stem + ".evidence.json";
}

std::string to_text(const Evidence& evidence) {
  boost::json::object document = new_document(kEvidenceFormat);
  document["record"] = evidence.record;
  document["gain"] = evidence.gain;
  document["origin"] = evidence.origin;
  document["objective"] = evidence.objective;
  document["before"] = write_cost(evidence.before);
  document["after"] = write_cost(evidence.after);
  document["microseconds"] = evidence.microseconds;
  document["proposals"] = evidence.proposals;
  document["threads"] = evidence.threads;
  document["seed"] = std::to_string(evidence.seed);
  document["history"] = array_of(evidence.history, write_find);
  document["moves"] = array_of(evidence.moves, write_move);
  if (const auto& timing = evidence.timing) {
    document["timing"] = boost::json::object{{"before", write_times(timing->before)},
                                             {"after", write_times(timing->after)},
                                             {"noise_permille", timing->noise_permille}};
  } else {
    document["why_untimed"] = evidence.why_untimed;
  }
  if (evidence.model) document["model"] = write_model(*evidence.model);
  return pretty(std::move(document));
}

Evidence parse_evidence(std::string_view text) {
  const boost::json::value document = parse_document(text, kEvidenceFormat);
  const Field field(document);
  Evidence evidence{.record = field["record"].text(),
                    .gain = field["gain"].text(),
                    .origin = field["origin"].text(),
                    .objective = field["objective"].text(),
                    .before = read_cost(field["before"]),
                    .after = read_cost(field["after"]),
                    .microseconds = read_count(field["microseconds"]),
                    .proposals = read_count(field["proposals"]),
                    .threads = field["threads"].integer<uint32_t>(),
                    .seed = read_random_seed(field["seed"]),
                    .history = field["history"].each(read_find),
                    .moves = field["moves"].each(read_move)};
  if (const auto timing = field.find("timing")) {
    evidence.timing = {read_times((*timing)["before"]), read_times((*timing)["after"]),
                       (*timing)["noise_permille"].integer<uint32_t>()};
  } else {
    evidence.why_untimed = field["why_untimed"].text();
  }
  if (const auto model = field.find("model")) evidence.model = read_model(*model);
  return evidence;
}

}  // namespace supo::record
