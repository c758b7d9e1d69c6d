#include "cost/timer.hpp"

#include <gtest/gtest.h>

#include "contract/build.hpp"
#include "cost/timing/statistics.hpp"
#include "helpers/assemble.hpp"
#include "sandbox/generate.hpp"
#include "semantics/lift.hpp"
#include "support/random.hpp"
#include "x86/decode.hpp"

namespace supo::cost {
namespace {

/// A made-up noisy machine: its speed drifts, each placement has a bias, and interrupts strike.
Comparison compare_on_noisy_machine(double speedup, Random& random, size_t placements = 16) {
  timing::Samples target(placements);
  timing::Samples rewrite(placements);
  const auto jitter = [&](double size) { return 1 + size * (random.unit() - 0.5); };
  for (size_t i = 0; i < placements; ++i) {
    const double target_bias = jitter(0.2);
    const double rewrite_bias = jitter(0.2);
    for (int round = 0; round < 15; ++round) {
      const double drift = jitter(1);
      const auto sample = [&] { return drift * jitter(0.1) * (random.one_in(10) ? 50 : 1); };
      target[i].push_back(10 * target_bias * sample());
      rewrite[i].push_back(10 / speedup * rewrite_bias * sample());
    }
  }
  return timing::compare(target, rewrite);
}

TEST(Statistics, AlmostNeverTellsEqualsApart) {
  Random random(1);
  int mistakes = 0;
  for (int i = 0; i < 1000; ++i) {
    const Comparison comparison = compare_on_noisy_machine(1, random);
    mistakes += comparison.is_faster() || comparison.is_slower() ? 1 : 0;
  }
  EXPECT_LE(mistakes, 3);
}

TEST(Statistics, FindsARealDifference) {
  Random random(2);
  for (int i = 0; i < 100; ++i) {
    const Comparison faster = compare_on_noisy_machine(1.5, random);
    EXPECT_TRUE(faster.is_faster());
    EXPECT_NEAR(faster.speedup, 1.5, 0.15);
    EXPECT_NEAR(faster.target_nanoseconds, 10, 2);
    EXPECT_TRUE(compare_on_noisy_machine(0.7, random).is_slower());
  }
}

TEST(Statistics, ClaimsNothingFromTooFewPlacements) {
  Random random(3);
  EXPECT_FALSE(compare_on_noisy_machine(3, random, 4).is_faster());
  EXPECT_FALSE(compare_on_noisy_machine(0.3, random, 4).is_slower());
}

TEST(Statistics, KeepsTheSavingOfCodeThatIsQuickerThanACall) {
  const Comparison padded = timing::compare(timing::Samples(16, {2}), timing::Samples(16, {1}), 4);
  EXPECT_DOUBLE_EQ(padded.target_nanoseconds, 5);
  EXPECT_DOUBLE_EQ(padded.rewrite_nanoseconds, 4);
}

TEST(Statistics, SpeedIsTheMeanOfBothTimesUnlessOneIsWorse) {
  Measurement measurement{{10, 5, 2, 0.02}, {2, 3, 2.0 / 3, 0.6}};
  EXPECT_DOUBLE_EQ(measurement.of(Objective::speed).speedup, 1.5);
  EXPECT_DOUBLE_EQ(measurement.of(Objective::speed).noise, 0.2375);
  measurement.throughput.noise = 0.1;
  EXPECT_TRUE(measurement.of(Objective::speed).is_slower());
  EXPECT_TRUE(measurement.of(Objective::throughput).is_slower());
}

/// Whether each rewrite gets a measurement, whatever its times.
std::vector<bool> can_time(const binary::File& file, std::span<const x86::Program> rewrites,
                           const contract::Options& options = {}) {
  const x86::Program target = semantics::decode_modelled(file.code(file.find("f")));
  const contract::Contract contract = contract::build(file, file.find("f"), options);
  const auto testcases = sandbox::generate_testcases(target, contract, 16, 1).testcases;
  std::vector<bool> results;
  for (const auto& measurement : measure(target, rewrites, contract, testcases)) {
    results.push_back(measurement && measurement->latency.rewrite_nanoseconds > 0);
  }
  return results;
}

TEST(Timer, RunsCodeThatNeedsMemory) {
  for (const char* source : {
           "void f(int* a, const int* b, long n) { for (long i = 0; i < n; i++) a[i] += b[i]; }",
           "int f(long a, long b, long c, long d, long e, long g, int* h) { return *h + a; }",
           "int g; int f(unsigned i) { static const int t[] = {3, 1, 4}; return t[i % 3] + g++; }",
           "struct n { struct n* next; }; int f(struct n* p) { int n = 0;"
           "  for (; p; p = p->next) n++; return n; }",
       }) {
    const binary::File optimized = test::compile(source, "-O1 -fPIC");
    const std::array rewrites{x86::decode(optimized.code(optimized.find("f")))};
    EXPECT_EQ(can_time(test::compile(source, "-O0 -g -fPIC"), rewrites), std::vector{true})
        << source;
  }
}

TEST(Timer, LeavesOutOnlyWhatFails) {
  const std::array rewrites{
      x86::decode(test::assemble("mov eax, [rdi]; ret")),
      x86::decode(test::assemble("ud2")),
      x86::decode(test::assemble("mov eax, [rip+1f]; ret | .long 7")),
      x86::decode(test::assemble("1: jmp 1b")),
      x86::decode(test::assemble("1: inc dword ptr [rdi]; add rdi, 4096; jmp 1b")),
      x86::decode(test::assemble("mov eax, [0]; ret")),
      x86::decode(test::assemble("xor ecx, ecx; div ecx; ret")),
      x86::decode(test::assemble("mov fs:[8], eax; ret")),
      x86::decode(test::assemble("xor r14d, r14d; xor r15d, r15d; mov [rsp], r15; ret")),
  };
  EXPECT_EQ(can_time(test::assemble_function("mov eax, [rdi]; ret"), rewrites,
                     {.signature = "int f(int* p)"}),
            (std::vector{true, false, true, false, false, false, false, false, true}));
}

x86::Program program_of(std::string_view body) { return x86::decode(test::assemble(body)); }

/// On generated inputs.
Measurement time_functions(std::string_view target, std::string_view rewrite,
                           const char* signature) {
  const binary::File file = test::assemble_function(target);
  const contract::Contract contract =
      contract::build(file, file.find("f"), {.signature = signature});
  return measure(program_of(target), std::array{program_of(rewrite)}, contract, {},
                 {Seconds(30)})[0]
      .value();
}

Measurement time_windows(std::string_view target, std::string_view rewrite, bool repeats) {
  const x86::RegisterSet live = x86::RegisterSet::all(x86::RegisterFile::gpr);
  const contract::Contract contract{.inputs = x86::RegisterSet::everything(),
                                    .exits = {{"exit0", live}, {"exit1", live, repeats}},
                                    .owns_frame = false};
  return measure(program_of(target), std::array{program_of(rewrite)}, contract, {},
                 {Seconds(30)})[0]
      .value();
}

TEST(Timer, SeesOneCycle) {
  EXPECT_TRUE(time_functions("imul edi, esi; rol edi, 3; mov eax, edi; ret",
                             "imul edi, esi; mov eax, edi; ret", "int f(int, int)")
                  .latency.is_faster());
}

/// Each rewrite leaves out a branch that is slow only if it is mispredicted.
TEST(Timer, GivesBranchesDataThatTheyCannotLearn) {
  const auto loop = [](std::string_view body) {
    return fmt::format("xor eax, eax; 1: {}; 2: inc rdi; dec rsi; jnz 1b; ret", body);
  };
  const char* const on_bytes = "int f(char* p, size_t n)";
  EXPECT_GT(time_functions(loop("test byte ptr [rdi], 1; jz 2f; inc eax"), loop("add al, [rdi]"),
                           on_bytes)
                .throughput.speedup,
            2.5);
  // This one would see only zeros, unless its input were restored.
  EXPECT_GT(time_functions(loop("test byte ptr [rdi], 1; jz 2f; mov byte ptr [rdi], 0"),
                           loop("add al, [rdi]"), on_bytes)
                .throughput.speedup,
            2.5);
  EXPECT_GT(time_functions("xor eax, eax; test byte ptr [rsp+8], 1; jz 1f; inc eax; 1: ret",
                           "mov eax, [rsp+8]; ret", "int f(int, int, int, int, int, int, int)")
                .throughput.speedup,
            1.5);
}

TEST(Timer, TimesAWindowThatUsesEveryRegisterAndTheStack) {
  std::string all = "adc rax, [rsp-8]; mov [rsp], rax;";
  for (unsigned i = x86::rcx; i <= x86::r15; ++i) {
    if (i != x86::rsp) all += fmt::format("add {}, rax;", x86::name(x86::gpr(i)));
  }
  const char* const exits = "js exit1; jmp exit0";
  const Measurement measurement =
      time_windows(".rept 16; imul rax, rax; .endr;" + all + exits, all + exits, false);
  EXPECT_TRUE(measurement.latency.is_faster());
  EXPECT_FALSE(measurement.is_loop);
}

TEST(Timer, RunsAWindowThatRepeatsAsALoopIfThatEnds) {
  const Measurement loop = time_windows(
      "imul eax, [rdi+rcx]; imul eax, eax; add rcx, 4; cmp rcx, rdx; jne exit1; jmp exit0",
      "add eax, [rdi+rcx]; add rcx, 4; cmp rcx, rdx; jne exit1; jmp exit0", true);
  EXPECT_TRUE(loop.is_loop);
  EXPECT_GT(loop.latency.target_nanoseconds, 100);
  EXPECT_TRUE(loop.latency.is_faster());
  EXPECT_FALSE(time_windows("imul eax, eax; jmp exit1", "inc eax; jmp exit1", true).is_loop);
}

TEST(Timer, StopsAtItsLimits) {
  const std::array programs{program_of("mov eax, edi; ret")};
  const std::atomic<bool> cancel = true;
  const std::array<sandbox::Testcase, 1> inputs{};
  EXPECT_TRUE(measure(programs[0], programs, {}, inputs)[0]);
  EXPECT_FALSE(measure(programs[0], programs, {}, inputs, {.cancel = &cancel})[0]);
  EXPECT_FALSE(measure(programs[0], programs, {}, inputs, {.time = Seconds(1e-5)})[0]);
  EXPECT_FALSE(measure(program_of("1: jmp 1b"), programs, {}, inputs)[0]);
}

}  // namespace
}  // namespace supo::cost
