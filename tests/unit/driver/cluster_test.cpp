#include <gtest/gtest.h>

#include <deque>
#include <utility>

#include "driver/cluster/leader.hpp"
#include "driver/cluster/message.hpp"
#include "driver/cluster/worker.hpp"
#include "helpers/assemble.hpp"
#include "helpers/errors.hpp"
#include "semantics/lift.hpp"

namespace supo::driver::cluster {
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
  void flush(std::chrono::milliseconds /*patience*/) override {}
  std::optional<Parcel> receive() override {
    if (script.empty() || !is_due()) return std::nullopt;
    Parcel parcel{1 - rank_, script.front()};
    script.pop_front();
    return parcel;
  }

  std::deque<std::string> script;
  std::function<bool()> is_due = [] { return true; };
  std::vector<Message> sent;

 private:
  unsigned rank_;
};

/// Only workers can improve it, since rank 0 makes no move.
Task idle_task() {
  const x86::Register eax = *x86::parse_register("eax");
  const x86::Register edi = *x86::parse_register("edi");
  Task task{1, program_of("mov eax, edi; add eax, 1; add eax, 2; add eax, 3; add eax, 4; ret")};
  task.contract.outputs = {eax};
  task.contract.inputs |= edi;
  task.contract.clobbers = x86::RegisterSet::everything() - x86::abi::kCalleeSaved;
  task.options = {.cpu = x86::find_cpu("x86-64-v3"),
                  .objective = cost::Objective::size,
                  .engine = search::EngineChoice::emulated,
                  .time = std::nullopt,
                  .iterations = 0};
  return task;
}

std::string last_report(std::initializer_list<std::string_view> programs) {
  Report report{.number = 1, .statistics = {.proposals = 7}, .threads = 3, .is_last = true};
  for (const std::string_view text : programs)
    report.news.programs.push_back({"", program_of(text)});
  return to_text(report);
}

search::Result lead(Leader& leader, const search::Observer& observer = {}) {
  const Task task = idle_task();
  return leader.search(task.target, task.contract, task.options, observer);
}

// The second is wrong on one input, which no testcase has.
constexpr std::string_view kPlainLie = "lea eax, [rdi+11]; ret";
constexpr std::string_view kSubtleLie =
    "lea eax, [rdi+10]; cmp eax, 0x5a17c3e9; cmove eax, edi; ret";
constexpr std::string_view kTruth = "lea eax, [rdi+10]; ret";

/// Whether the worker speaks only after rank 0's own search has last listened.
class LyingRank : public testing::TestWithParam<bool> {
 protected:
  search::Result hear(std::deque<std::string> script) {
    transport_.script = std::move(script);
    bool has_begun = false;
    transport_.is_due = [&] { return has_begun || !GetParam(); };
    return lead(leader_, {.receive = [&] {
                  has_begun = true;
                  return search::News();
                }});
  }

  ScriptedTransport transport_{0};
  Leader leader_{transport_, [] { FAIL() << "interrupted"; }};
};

TEST_P(LyingRank, GetsNoWrongProgramAccepted) {
  const search::Result found =
      hear({"\xff\x01garbage", "{}", to_text(Quit{}), last_report({kPlainLie, kSubtleLie})});
  EXPECT_TRUE(found.finalists.empty());
  EXPECT_GE(found.statistics.refuted, 1U);
  EXPECT_EQ(leader_.take_warnings().size(), 1U);
}

TEST_P(LyingRank, HasItsRightProgramProved) {
  const search::Result found = hear({last_report({kSubtleLie, kTruth})});
  ASSERT_EQ(found.finalists.size(), 1U);
  EXPECT_EQ(found.finalists[0].program.code, program_of(kTruth).code);
  EXPECT_FALSE(found.finalists[0].is_advised);
  EXPECT_EQ(found.statistics.proved, 1U);
  EXPECT_EQ(found.statistics.proposals, 7U);
  EXPECT_EQ(leader_.other_threads(), 3U);
}

INSTANTIATE_TEST_SUITE_P(EarlyAndLate, LyingRank, testing::Bool());

TEST(Cluster, AWorkersFailureEndsTheRun) {
  ScriptedTransport transport(0);
  transport.script = {to_text(Alarm{"no engine"}), last_report({})};
  std::atomic<bool> cancel = false;
  Leader leader(transport, [&] { cancel = true; });
  lead(leader, {.cancel = &cancel});
  EXPECT_TRUE(cancel);
  EXPECT_TRUE(test::fails_with("rank 1: no engine", [&] { leader.check(); }));
}

TEST(Cluster, AWorkerTellsOfGarbageAndQuitsWhenTold) {
  ScriptedTransport transport(1);
  transport.script = {"garbage", to_text(idle_task()), to_text(Quit{})};
  const std::atomic<bool> interrupted = false;
  serve(transport, interrupted);
  ASSERT_EQ(transport.sent.size(), 2U);
  EXPECT_FALSE(std::get<Alarm>(transport.sent[0]).error.empty());
  EXPECT_TRUE(std::get<Report>(transport.sent[1]).is_last);
}

TEST(Cluster, ATaskArrivesWhole) {
  Task task = idle_task();
  task.target = program_of(
      "2: add eax, [rip+1f]; vpaddd zmm1{k1}{z}, zmm2, [rdi+rsi*4]; jnz 2b; ret | .long 5");
  task.target.offsets.clear();
  task.options.seed = UINT64_MAX;
  task.options.beta = 0.1;
  task.options.preset = search::Preset::stoke;
  task.options.move_weights = {{"swap", 0.3}};
  const Task copy = std::get<Task>(parse_message(to_text(task)));
  EXPECT_TRUE(copy.target == task.target);
  EXPECT_EQ(copy.options.seed, UINT64_MAX);
  EXPECT_EQ(copy.options.beta, 0.1);
  EXPECT_FALSE(copy.options.time);
  EXPECT_EQ(copy.options.preset, search::Preset::stoke);
  EXPECT_EQ(to_text(copy), to_text(task));
}

TEST(Cluster, MalformedProgramsAreRejected) {
  const auto rejects = [](std::string_view why, const std::function<void(x86::Program&)>& spoil) {
    x86::Program program = program_of("1: add eax, [rdi]; jnz 1b; ret");
    spoil(program);
    const std::string text = to_text(Report{.news = {.programs = {{"", program}}}});
    return test::fails_with(why, [&] { parse_message(text); });
  };
  EXPECT_TRUE(rejects("not legal", [](x86::Program& p) { p.code[0].registers[0] = 99; }));
  EXPECT_TRUE(rejects("not legal", [](x86::Program& p) { p.code[0].address.base = 16; }));
  EXPECT_TRUE(rejects("lacks", [](x86::Program& p) { p.code[0].address.symbol = 3; }));
  EXPECT_TRUE(rejects("lacks", [](x86::Program& p) { p.code[1].immediate = -1; }));
  EXPECT_TRUE(rejects("past its end", [](x86::Program& p) { p.code.pop_back(); }));
}

}  // namespace
}  // namespace supo::driver::cluster
