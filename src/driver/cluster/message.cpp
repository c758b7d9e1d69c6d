#include "driver/cluster/message.hpp"

#include <boost/json/serialize.hpp>

#include <array>
#include <bit>
#include <charconv>

#include "driver/cluster/program_json.hpp"
#include "record/contract_json.hpp"
#include "record/document.hpp"
#include "record/json.hpp"
#include "record/testcase_json.hpp"
#include "supo/supo.hpp"
#include "support/error.hpp"

namespace supo::driver::cluster {
namespace {

namespace json = boost::json;
using record::array_of;
using record::Field;

constexpr record::Format kMessageFormat{"supo message", 1};
constexpr auto kMessageKinds =
    std::to_array<std::string_view>({"task", "report", "stop", "quit", "alarm"});

/// The plain options, for both reading and writing.
void each_option(auto& options, const auto& visit) {
  visit("objective", options.objective);
  visit("engine", options.engine);
  visit("time", options.time);
  visit("iterations", options.iterations);
  visit("threads", options.threads);
  visit("seed", options.seed);
  visit("testcases", options.testcases);
  visit("phase", options.phase);
  visit("beta", options.beta);
  visit("slots", options.slots);
  visit("retries", options.retries);
  visit("advice_weight", options.advice_weight);
  visit("correctness_weight", options.correctness_weight);
  visit("performance_weight", options.performance_weight);
  visit("misplacement_penalty", options.misplacement_penalty);
  visit("fault_penalty", options.fault_penalty);
  visit("preset", options.preset);
  visit("accept_bounded", options.accept.bounded);
  visit("accept_tested", options.accept.tested);
  visit("bound", options.bound);
}

void each_count(auto& statistics, const auto& visit) {
  visit("proposals", statistics.proposals);
  visit("evaluated", statistics.evaluated);
  visit("no_cheaper", statistics.no_cheaper);
  visit("proved", statistics.proved);
  visit("refuted", statistics.refuted);
  visit("undecided", statistics.undecided);
}

constexpr auto last_of(cost::Objective /*any*/) { return cost::Objective::size; }
constexpr auto last_of(search::EngineChoice /*any*/) { return search::EngineChoice::emulated; }
constexpr auto last_of(search::Phase /*any*/) { return search::Phase::optimization; }
constexpr auto last_of(search::Preset /*any*/) { return search::Preset::stoke; }

/// Numbers go as strings, which keep every bit.
template <typename Value>
json::value write_value(const Value& value) {
  if constexpr (std::is_same_v<Value, bool>) {
    return value;
  } else if constexpr (std::is_enum_v<Value>) {
    return static_cast<unsigned>(value);
  } else if constexpr (std::is_same_v<Value, Seconds>) {
    return write_value(value.count());
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return json::string(fmt::format("{}", value));
  } else {
    return value ? write_value(*value) : json::value("");
  }
}

template <typename Value>
Value read_plain(const Field& field) {
  if constexpr (std::is_same_v<Value, bool>) {
    return field.boolean();
  } else if constexpr (std::is_enum_v<Value>) {
    const auto value = static_cast<Value>(field.integer<uint8_t>());
    if (value > last_of(value)) field.reject("is out of range");
    return value;
  } else if constexpr (std::is_same_v<Value, Seconds>) {
    return Seconds(read_plain<double>(field));
  } else if constexpr (std::is_arithmetic_v<Value>) {
    const std::string text = field.text();
    Value number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size()) field.reject("is not a number");
    return number;
  } else {
    return field.text().empty() ? Value() : read_plain<typename Value::value_type>(field);
  }
}

auto writer_to(json::object& object) {
  return [&object](std::string_view key, const auto& value) { object[key] = write_value(value); };
}

auto reader_from(const Field& field) {
  return [&field]<typename Value>(std::string_view key, Value& value) {
    value = read_plain<Value>(field[key]);
  };
}

json::object write_seed(const search::Seed& seed) {
  json::object object = write_program(seed.program);
  object["origin"] = seed.origin;
  object["repair"] = seed.deserves_repair;
  return object;
}

search::Seed read_seed(const Field& field) {
  const std::string origin = field["origin"].text();
  if (std::ranges::any_of(origin, [](unsigned char letter) { return letter < ' '; })) {
    field["origin"].reject("has control characters");
  }
  return {origin, read_program(field), field["repair"].boolean()};
}

x86::Cpu read_cpu(const Field& field) {
  const auto features = std::bit_cast<x86::Features>(read_plain<uint64_t>(field["features"]));
  x86::Features known;
  for (const x86::Cpu& cpu : x86::known_cpus()) known |= cpu.features;
  if (!known.contains(features)) field["features"].reject("has an unknown feature");
  return {x86::find_cpu(field["cpu"].text()).name, features};
}

json::object write_options(const search::Options& options) {
  json::object object;
  each_option(options, writer_to(object));
  object["cpu"] = options.cpu.name;
  object["features"] = write_value(std::bit_cast<uint64_t>(options.cpu.features));
  object["moves"] = array_of(options.move_weights, [](const auto& move) {
    return json::object{{"name", move.first}, {"weight", write_value(move.second)}};
  });
  object["allow"] = record::strings(options.allow);
  object["deny"] = record::strings(options.deny);
  object["given_testcases"] = record::write_testcase_list(options.given_testcases);
  object["seeds"] = array_of(options.seeds, write_seed);
  return object;
}

/// The search validates the values.
search::Options read_options(const Field& field) {
  search::Options options{.cpu = read_cpu(field)};
  each_option(options, reader_from(field));
  const auto moves = field["moves"].each([](const Field& move) {
    return std::pair(move["name"].text(), read_plain<double>(move["weight"]));
  });
  options.move_weights.insert(moves.begin(), moves.end());
  options.allow = field["allow"].texts();
  options.deny = field["deny"].texts();
  options.given_testcases = record::read_testcase_list(field["given_testcases"]);
  options.seeds = field["seeds"].each(read_seed);
  return options;
}

void write_task(json::object& object, const Task& task) {
  object["supo"] = version();
  object["number"] = task.number;
  object["target"] = write_program(task.target);
  object["contract"] = record::to_json(task.contract);
  object["options"] = write_options(task.options);
}

Task read_task(const Field& field) {
  if (field["supo"].text() != version()) fail("it is from another version of supo");
  return {field["number"].integer<uint64_t>(), read_program(field["target"]),
          record::read_contract(field["contract"]), read_options(field["options"])};
}

void write_report(json::object& object, const Report& report) {
  object["number"] = report.number;
  object["programs"] = array_of(report.news.programs, write_seed);
  object["counterexamples"] = record::write_testcase_list(report.news.counterexamples);
  each_count(report.statistics, writer_to(object));
  object["moves"] = array_of(report.statistics.moves, [](const search::Statistics::Move& move) {
    return json::object{
        {"name", move.name}, {"proposed", move.proposed}, {"accepted", move.accepted}};
  });
  object["threads"] = report.threads;
  object["last"] = report.is_last;
}

Report read_report(const Field& field) {
  Report report{.number = field["number"].integer<uint64_t>(),
                .news = {field["programs"].each(read_seed),
                         record::read_testcase_list(field["counterexamples"])},
                .threads = field["threads"].integer<uint16_t>(),
                .is_last = field["last"].boolean()};
  each_count(report.statistics, reader_from(field));
  report.statistics.moves = field["moves"].each([](const Field& move) {
    return search::Statistics::Move{move["name"].text(), move["proposed"].integer<uint64_t>(),
                                    move["accepted"].integer<uint64_t>()};
  });
  return report;
}

}  // namespace

std::string to_text(const Message& message) {
  json::object object = record::new_document(kMessageFormat);
  object["kind"] = kMessageKinds[message.index()];
  if (const auto* task = std::get_if<Task>(&message)) write_task(object, *task);
  if (const auto* report = std::get_if<Report>(&message)) write_report(object, *report);
  if (const auto* alarm = std::get_if<Alarm>(&message)) object["error"] = alarm->error;
  return json::serialize(object);
}

Message parse_message(std::string_view text) {
  const json::value document = record::parse_document(text, kMessageFormat);
  const Field field(document);
  const std::string_view kind = kMessageKinds[field["kind"].choice<size_t>(kMessageKinds)];
  if (kind == "task") return read_task(field);
  if (kind == "report") return read_report(field);
  if (kind == "alarm") return Alarm{field["error"].text()};
  return kind == "stop" ? Message(Stop{}) : Message(Quit{});
}

}  // namespace supo::driver::cluster
