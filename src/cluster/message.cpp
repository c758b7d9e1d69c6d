// Programs travel as instructions, so that no rank needs an assembler. Whatever is read is checked
// to be modelled and well formed.
#include "cluster/message.hpp"

#include <boost/json/serialize.hpp>

#include "record/codec.hpp"
#include "record/json.hpp"
#include "semantics/lift.hpp"
#include "supo/supo.hpp"
#include "support/error.hpp"

namespace supo::cluster {
namespace {

using record::Codec;
using record::Converted;
using record::Quoted;
using x86::Instruction;

constexpr record::Format kMessageFormat{"supo message", 1, "a message"};
constexpr auto kMessageKinds =
    std::to_array<std::string_view>({"task", "report", "stop", "quit", "abort", "request"});
constexpr auto kProvenances = std::to_array<std::string_view>(
    {"target", "synthesis", "model", "compiler", "seed", "earlier", "cache"});
constexpr Converted kTestcase{record::write_testcase, record::read_testcase};

boost::json::value write_form(const x86::FormId& form) {
  return boost::json::string(name(x86::form(form)));
}

x86::FormId read_form(const record::Field& field) {
  static const auto ids = [] {
    std::map<std::string, x86::FormId> modelled;
    for (const x86::Form& form : x86::all_forms()) {
      if (semantics::is_modelled(form)) modelled.emplace(name(form), form.id);
    }
    return modelled;
  }();
  const auto found = ids.find(field.text());
  if (found == ids.end()) field.reject("is not a modelled form");
  return found->second;
}

/// What x86::is_legal() takes for granted.
bool is_in_range(const Instruction& instruction) {
  using enum x86::RegisterFile;
  const x86::Form& form = instruction.form();
  for (unsigned i = 0; i < form.operand_count; ++i) {
    const x86::OperandSpec& spec = form.specs[i];
    if (spec.is_register() && instruction.registers[i] >= register_count(spec.file())) return false;
  }
  const auto is_gpr = [](uint8_t index) {
    return index == x86::kNoRegister || index < register_count(gpr);
  };
  const x86::Address& address = instruction.address;
  const x86::OperandSpec* const operand = form.address_operand();
  const bool gathers = operand != nullptr && operand->kind == x86::OperandKind::vector_index;
  return is_gpr(address.base) && (gathers || is_gpr(address.index)) && address.shift <= 3 &&
         instruction.mask < register_count(mask) && instruction.rounding <= x86::Rounding::sae;
}

void describe_instruction(Codec& json, Instruction& instruction) {
  json.member("form", instruction.form_id, Converted{write_form, read_form});
  json.member_as<uint32_t>("registers", instruction.registers);
  json.member("immediate", instruction.immediate);
  json.member("symbol", instruction.address.symbol);
  json.member("base", instruction.address.base);
  json.member("index", instruction.address.index);
  json.member("shift", instruction.address.shift);
  json.member("displacement", instruction.address.displacement);
  json.member("mask", instruction.mask);
  json.member("zeroing", instruction.zeroing);
  json.member_as<uint8_t>("rounding", instruction.rounding);
  json.require(is_in_range(instruction) && is_legal(instruction), "form",
               "is not legal with its operands");
}

void describe_program(Codec& json, x86::Program& program) {
  json.member("code", program.code, describe_instruction);
  json.member("symbols", program.symbols, record::describe_symbol);
  json.member("endbr", program.has_endbr);
  json.member("traps_after_returns", program.traps_after_returns);
  json.require(program.symbols.size() < x86::kNoSymbol, "symbols", "is too long");
  const x86::Flow last = program.code.empty() ? x86::Flow::next : program.code.back().form().flow;
  json.require(last != x86::Flow::next && last != x86::Flow::branch, "code", "runs past its end");
  const auto refers_within = [&](const Instruction& each) {
    if (each.address.symbol != x86::kNoSymbol) return each.address.symbol < program.symbols.size();
    if (each.form().flow == x86::Flow::call) return false;
    return !each.jumps_within() || static_cast<uint64_t>(each.immediate) < program.code.size();
  };
  json.require(std::ranges::all_of(program.code, refers_within), "code",
               "refers to something that it lacks");
}

void describe_proposal(Codec& json, search::Proposal& proposal) {
  describe_program(json, proposal.program);
  json.member("provenance", proposal.provenance.kind, kProvenances);
  json.member("name", proposal.provenance.name);
  const auto is_control = [](unsigned char letter) { return letter < ' '; };
  json.require(std::ranges::none_of(proposal.provenance.name, is_control), "name",
               "has control characters");
}

void describe_features(Codec& json, std::string_view key, x86::Features& features) {
  json.member_as<uint64_t>(key, features);
  x86::Features known;
  for (const x86::Cpu& cpu : x86::known_cpus()) known |= cpu.features;
  json.require(known.contains(features), key, "has an unknown feature");
}

void describe_region(Codec& json, region::Region& region) {
  json.optional("place", region.place, record::describe_place);
  json.member("target", region.body.program, describe_program);
  json.member("contract", region.contract, Converted{record::to_json, record::read_contract});
  json.member("room", region.placement.room);
  json.member("inline", region.placement.is_inline);
  describe_features(json, "tested", region.placement.tested);
  describe_features(json, "excluded", region.placement.excluded);
}

/// The search validates the values.
void describe_settings(Codec& json, search::Options& options) {
  json.member("cpu", options.cpu.name);
  options.cpu.name = x86::find_cpu(options.cpu.name).name;
  describe_features(json, "features", options.cpu.features);
  json.member("objective", options.objective, search::kObjectives);
  json.member("engine", options.engine, search::kEngines);
  json.member("threads", options.threads);
  json.member("seed", options.seed, Quoted());
  json.member("testcases", options.testcases);
  json.member("phase", options.phase, search::kPhases);
  json.optional("beta", options.beta, Quoted());
  json.optional("slots", options.slots);
  json.member("retries", options.retries);
  json.member("moves", options.move_weights,
              [](Codec& inner, std::pair<std::string, double>& move) {
                inner.member("name", move.first);
                inner.member("weight", move.second, Quoted());
              });
  json.member("model_weight", options.model_weight, Quoted());
  json.member("correctness_weight", options.correctness_weight, Quoted());
  json.member("performance_weight", options.performance_weight, Quoted());
  json.member("misplacement_penalty", options.misplacement_penalty, Quoted());
  json.member("fault_penalty", options.fault_penalty, Quoted());
  json.member("allow", options.allow);
  json.member("deny", options.deny);
  options.avoided = search::slow_on_a_member(options);
  json.member("given_testcases", options.given_testcases, kTestcase);
  json.member("preset", options.preset, search::kPresets);
  json.member("accept_bounded", options.accept.bounded);
  json.member("accept_tested", options.accept.tested);
  json.optional("bound", options.bound);
}

void describe_message(Codec& json, Task& task) {
  std::string sender = version();
  json.member("supo", sender);
  if (sender != version()) fail("it is from another version of supo");
  json.member("number", task.number);
  json.member("region", task.region, describe_region);
  json.member("options", task.options, describe_settings);
  std::optional<double> seconds;
  if (task.budget.time) seconds = task.budget.time->count();
  json.optional("seconds", seconds, Quoted());
  if (seconds) task.budget.time = Seconds(*seconds);
  json.optional("iterations", task.budget.iterations, Quoted());
  json.member("seeds", task.seeds, describe_proposal);
}

void describe_message(Codec& json, Report& report) {
  search::Statistics& counts = report.statistics;
  json.member("number", report.number);
  json.member("programs", report.programs, describe_proposal);
  json.member("counterexamples", report.counterexamples, kTestcase);
  json.member("proposals", counts.proposals);
  json.member("evaluated", counts.evaluated);
  json.member("no_cheaper", counts.no_cheaper);
  json.member("proved", counts.proved);
  json.member("refuted", counts.refuted);
  json.member("undecided", counts.undecided);
  json.member("moves", counts.moves, [](Codec& inner, search::Statistics::Move& move) {
    inner.member("name", move.name);
    inner.member("proposed", move.proposed);
    inner.member("accepted", move.accepted);
  });
  json.member("threads", report.threads);
  json.member("last", report.is_last);
}

void describe_message(Codec& /*json*/, Stop& /*stop*/) {}
void describe_message(Codec& /*json*/, Quit& /*quit*/) {}
void describe_message(Codec& json, Abort& abort) { json.member("error", abort.error); }
void describe_message(Codec& json, Request& request) { json.member("text", request.text); }

void describe_any(Codec& json, Message& message) {
  std::string kind(kMessageKinds[message.index()]);
  json.member("kind", kind);
  const auto index =
      static_cast<size_t>(std::ranges::find(kMessageKinds, kind) - kMessageKinds.begin());
  json.require(index < kMessageKinds.size(), "kind", "is unknown");
  if (index != message.index())
    message = std::array<Message, 6>{Task(), Report(), Stop(), Quit(), Abort(), Request()}[index];
  std::visit([&](auto& each) { describe_message(json, each); }, message);
}

}  // namespace

std::string to_text(const Message& message) {
  return boost::json::serialize(write_document(kMessageFormat, message, describe_any));
}

Message parse_message(std::string_view text) {
  return record::read_document(parse_document(text, kMessageFormat), describe_any);
}

}  // namespace supo::cluster
