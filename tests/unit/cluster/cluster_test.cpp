#include <gtest/gtest.h>

#include <deque>
#include <utility>

#include "cluster/launch.hpp"
#include "cluster/leader.hpp"
#include "cluster/message.hpp"
#include "helpers/assemble.hpp"
#include "helpers/errors.hpp"
#include "semantics/lift.hpp"

namespace supo::cluster {
namespace {

x86::Program program_of(std::string_view text) {
  return semantics::decode_modelled(test::assemble(text));
}

/// Two ranks, of which the other is a script.
class ScriptedTransport : public Transport {
 public:
  explicit ScriptedTransport(unsigned rank) : rank_(rank) {}

  [[nodiscard]] Place place() const override { return {rank_, 2}; }
  void send(unsigned /*rank*/, std::string text) override { sent.push_back(parse_message(text)); }
  void flush(std::chrono::milliseconds /*timeout*/) override {}
  std::optional<Packet> receive() override {
    if (script.empty()) return std::nullopt;
    Packet packet{1 - rank_, script.front()};
    script.pop_front();
    return packet;
  }

  std::deque<std::string> script;

  std::vector<Message> sent;

 private:
  unsigned rank_;
};

/// Only workers can improve it, since rank 0 makes no move.
Task idle_task() {
  Task task{.number = 1, .budget = {.iterations = 0}};
  task.region.body.program =
      program_of("mov eax, edi; add eax, 1; add eax, 2; add eax, 3; add eax, 4; ret");
  contract::Contract& contract = task.region.contract;
  contract.outputs = {x86::gpr(x86::rax, 32)};
  contract.inputs |= x86::gpr(x86::rdi, 32);
  contract.clobbers = x86::RegisterSet::everything() - x86::abi::kCalleeSaved;
  task.options = {.cpu = x86::find_cpu("x86-64-v3"),
                  .objective = cost::Objective::size,
                  .engine = search::EngineChoice::emulated};
  return task;
}

std::string last_report(std::initializer_list<std::string_view> programs) {
  Report report{.number = 1, .statistics = {.proposals = 7}, .threads = 3, .is_last = true};
  for (const std::string_view text : programs) report.programs.push_back({program_of(text)});
  return to_text(report);
}

struct Found {
  std::vector<search::Candidate> finalists;
  search::Statistics statistics;
  std::vector<std::string> warnings;
};

Found lead(Leader& leader, const search::Budget& budget, const search::Observer& observer) {
  const Task task = idle_task();
  search::Verifier verifier(task.region, task.options);
  Warnings warnings;
  const search::Statistics statistics = leader.search(verifier, budget, observer, warnings);
  return {verifier.finalists(), statistics, warnings.take()};
}

// The second is wrong on one input, which no testcase has.
constexpr std::string_view kPlainLie = "lea eax, [rdi+11]; ret";
constexpr std::string_view kSubtleLie =
    "lea eax, [rdi+10]; cmp eax, 0x5a17c3e9; cmove eax, edi; ret";
constexpr std::string_view kTruth = "lea eax, [rdi+10]; ret";

/// The worker speaks only after rank 0's own search has ended.
class LyingRank : public testing::Test {
 protected:
  Found receive(std::deque<std::string> script) {
    transport_.script = std::move(script);
    return lead(leader_, {.iterations = 0}, {});
  }

  ScriptedTransport transport_{0};
  Leader leader_{transport_, [] { FAIL() << "interrupted"; }};
};

TEST_F(LyingRank, GetsNoWrongProgramAccepted) {
  const Found found =
      receive({"\xff\x01garbage", "{}", to_text(Quit{}), last_report({kPlainLie, kSubtleLie})});
  EXPECT_TRUE(found.finalists.empty());
  EXPECT_GE(found.statistics.refuted, 1U);
  EXPECT_EQ(found.warnings.size(), 1U);
}

TEST_F(LyingRank, HasItsRightProgramProved) {
  const Found found = receive({last_report({kSubtleLie, kTruth})});
  ASSERT_EQ(found.finalists.size(), 1U);
  EXPECT_EQ(found.finalists[0].program.code, program_of(kTruth).code);
  EXPECT_FALSE(found.finalists[0].provenance.is_model());
  EXPECT_EQ(found.statistics.proved, 1U);
  EXPECT_EQ(found.statistics.proposals, 7U);
  EXPECT_EQ(leader_.other_threads(), 3U);
}

TEST_F(LyingRank, IsHeardDuringTheSearchAndOnlyWhatIsProvedIsPassedOn) {
  transport_.script = {last_report({kPlainLie, kSubtleLie, kTruth})};
  Task task = idle_task();
  // Rank 0 can only swap lines, which gains nothing.
  for (const std::string& move : search::move_names())
    task.options.move_weights[move] = move == "swap" ? 1 : 0;
  search::Verifier verifier(task.region, task.options);
  Warnings warnings;
  const auto is_waiting = [&](const search::Statistics&) {
    const Report* const report = std::get_if<Report>(&transport_.sent.back());
    return report == nullptr || report->programs.empty() ||
           report->programs[0].program.code != program_of(kTruth).code;
  };
  leader_.search(verifier, {.iterations = UINT32_MAX}, {is_waiting}, warnings);
  EXPECT_FALSE(is_waiting({}));
  for (const Message& message : transport_.sent) {
    if (!std::holds_alternative<Report>(message)) continue;
    for (const auto& [program, provenance, relation] : std::get<Report>(message).programs) {
      EXPECT_FALSE(verifier.prove(program));
    }
  }
}

TEST(Cluster, AWorkersFailureEndsTheRun) {
  ScriptedTransport transport(0);
  transport.script = {to_text(Abort{"no engine"}), last_report({})};
  std::atomic<bool> cancel = false;
  Leader leader(transport, [&] { cancel = true; });
  lead(leader, {.iterations = 0}, {.cancel = &cancel});
  EXPECT_TRUE(cancel);
  EXPECT_TRUE(test::fails_with("rank 1: no engine", [&] { leader.check(); }));
}

TEST(Cluster, AWorkerTellsOfGarbageAndQuitsWhenTold) {
  ScriptedTransport transport(1);
  transport.script = {"garbage", to_text(idle_task()), to_text(Quit{})};
  const std::atomic<bool> interrupted = false;
  serve(transport, interrupted);
  ASSERT_EQ(transport.sent.size(), 2U);
  EXPECT_FALSE(std::get<Abort>(transport.sent[0]).error.empty());
  EXPECT_TRUE(std::get<Report>(transport.sent[1]).is_last);
}

TEST(Cluster, ATaskArrivesWhole) {
  Task task = idle_task();
  task.region.body.program = program_of(
      "2: add eax, [rip+1f]; vpaddd zmm1{k1}{z}, zmm2, [rdi+rsi*4]; jnz 2b; ret | .long 5");
  task.region.body.program.offsets.clear();
  task.options.seed = UINT64_MAX;
  task.options.beta = 0.1;
  task.region.placement.tested = {x86::Feature::bmi};
  task.seeds = {{program_of(kTruth), {search::Provenance::Kind::compiler, "cc -O2"}}};
  task.options.preset = search::Preset::stoke;
  task.options.move_weights = {{"swap", 0.3}};
  const Task copy = std::get<Task>(parse_message(to_text(task)));
  EXPECT_TRUE(copy.region.body.program == task.region.body.program);
  EXPECT_EQ(copy.options.seed, UINT64_MAX);
  EXPECT_EQ(copy.options.beta, 0.1);
  EXPECT_FALSE(copy.budget.time);
  EXPECT_TRUE(copy.region.placement.tested == task.region.placement.tested);
  EXPECT_EQ(copy.options.preset, search::Preset::stoke);
  EXPECT_EQ(to_text(copy), to_text(task));
}

TEST(Cluster, MalformedProgramsAreRejected) {
  const auto rejects = [](std::string_view why, const std::function<void(x86::Program&)>& spoil) {
    x86::Program program = program_of("1: add eax, [rdi]; jnz 1b; ret");
    spoil(program);
    const std::string text = to_text(Report{.programs = {{program}}});
    return test::fails_with(why, [&] { parse_message(text); });
  };
  EXPECT_TRUE(rejects("not legal", [](x86::Program& p) { p.code[0].registers[0] = 99; }));
  EXPECT_TRUE(rejects("not legal", [](x86::Program& p) { p.code[0].address.base = 16; }));
  EXPECT_TRUE(rejects("lacks", [](x86::Program& p) { p.code[0].address.symbol = 3; }));
  EXPECT_TRUE(rejects("lacks", [](x86::Program& p) { p.code[1].immediate = -1; }));
  EXPECT_TRUE(rejects("past its end", [](x86::Program& p) { p.code.pop_back(); }));
}

}  // namespace
}  // namespace supo::cluster
