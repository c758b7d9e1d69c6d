#include "workload/rewrites.hpp"

#include <gmock/gmock.h>

#include "contract/outline.hpp"
#include "helpers/link.hpp"

namespace supo::workload {
namespace {

/// `main` calls f(to, from, n, k) for every small count, at every small distance and at a large
/// one.
constexpr std::string_view kDriver = R"(
#include <stdio.h>
typedef unsigned char byte;
static byte memory[4096];
long f(byte *to, byte *from, unsigned n, unsigned k);
int main(void) {
  unsigned long hash = 0;
  for (unsigned n = 3; n < 200; n += n < 70 ? 1 : 13)
    for (int distance = -70; distance <= 1000; distance += distance < 70 ? 1 : 930) {
      for (unsigned i = 0; i < sizeof memory; i++) memory[i] = i * i >> 3;
      hash = hash * 31 + f(memory + 1000 + distance, memory + 1000, n, 1 + n % 2);
      for (unsigned i = 900; i < 2400; i++) hash = hash * 31 + memory[i];
    }
  printf("%lu\n", hash);
})";

std::string output_of(const Bytes& image) {
  const TemporaryFolder folder;
  write_file(folder.path() / "app", {reinterpret_cast<const char*>(image.data()), image.size()},
             std::filesystem::perms::owner_all);
  return run_program({folder.path() / "app"}).output;
}

/// A program in which every instruction of f is hot, and every branch is mispredicted.
class Subject {
 public:
  explicit Subject(const std::string& assembly)
      : file_(test::link_program(
            fmt::format("{}\nasm(\".intel_syntax noprefix; .globl f; .type f, @function; f: "
                        ".cfi_startproc; {}; .cfi_endproc; .size f, .-f; .att_syntax\");",
                        kDriver, assembly),
            "-O1")) {
    for (const contract::Step& step : contract::outline_of(file_, function_).steps) {
      profile_.total += profile_.samples[step.code.start()] = 1;
      const bool is_branch = step.destination && step.falls_through;
      observation.counts[step.code.start()] = {.runs = 100, .mispredicted = is_branch ? 40U : 0U};
    }
  }

  /// Each rewrite must leave the program's output as it is.
  Rewrites run(Rewrites (*pass)(const HotFunction&), std::string_view cpu) {
    const search::Options settings{.cpu = x86::find_cpu(cpu), .threads = 1};
    const HotFunction hot{file_,       function_, options,      settings,
                          observation, profile_,  &is_cancelled};
    Rewrites rewrites = pass(hot);
    const std::string expected = output_of(file_.bytes());
    for (const Candidate& each : rewrites.candidates)
      EXPECT_EQ(output_of(patch::apply(file_, {&each.splice, 1})), expected);
    return rewrites;
  }

  void expect_rewrite(Rewrites (*pass)(const HotFunction&), std::string_view cpu) {
    const Rewrites rewrites = run(pass, cpu);
    EXPECT_FALSE(rewrites.candidates.empty()) << cpu << testing::PrintToString(rewrites.obstacles);
  }

  contract::Options options{.keep_accesses = false, .timing = contract::Timing::no_new_leaks};
  Observation observation;
  std::atomic<bool> is_cancelled = false;

 private:
  binary::File file_;
  binary::Function function_ = file_.find("f");
  binary::Profile profile_;
};

TEST(WideCopy, TakesLoopsOfAnyShape) {
  for (const char* const code :
       {// By an index, by pointers, and by words.
        "mov edx, edx; xor eax, eax; 1: movzx ecx, byte ptr [rsi+rax]; mov [rdi+rax], cl; inc rax;"
        "cmp rax, rdx; jne 1b; ret",
        "mov edx, edx; add rdx, rsi; 1: movzx eax, byte ptr [rsi]; inc rsi; mov [rdi], al; inc rdi;"
        "cmp rsi, rdx; jne 1b; ret",
        "1: mov eax, [rsi]; add rsi, 4; mov [rdi], eax; add rdi, 4; dec edx; jnz 1b; mov eax, edx; "
        "ret",
        // Unrolled, with its tail elsewhere. The result is the last byte, or the rest of the count.
        "1: movzx eax, byte ptr [rsi]; mov [rdi], al; movzx eax, byte ptr [rsi+1]; mov [rdi+1], al;"
        "add rsi, 2; add rdi, 2; sub edx, 2; cmp edx, 1; ja 1b; mov eax, edx; test edx, edx; jnz "
        "3f;"
        "2: xor edx, edx; ret; 3: movzx eax, byte ptr [rsi]; mov [rdi], al; jmp 2b"}) {
    SCOPED_TRACE(code);
    Subject subject(code);
    for (const char* const cpu : {"x86-64-v2", "x86-64-v4"})
      subject.expect_rewrite(widen_copies, cpu);
  }
}

TEST(WideCopy, LeavesALoopThatDoesMore) {
  Subject subject(
      "1: movzx eax, byte ptr [rsi]; inc eax; mov [rdi], al; inc rsi; inc rdi; dec edx; jnz 1b; "
      "ret");
  EXPECT_EQ(subject.run(widen_copies, "x86-64-v4").tried, 0);
}

TEST(Vectorising, CarriesValuesInStackSlots) {
  Subject subject(
      "mov edx, edx; add rdx, rsi; mov [rsp-16], rdx; mov qword ptr [rsp-8], 0; xor ecx, ecx;"
      "1: movzx eax, byte ptr [rsi]; inc rsi; add rcx, rax; mov [rsp-24], rcx; add [rsp-8], rcx;"
      "cmp rsi, [rsp-16]; jne 1b; mov rax, [rsp-8]; add rax, [rsp-24]; ret");
  subject.expect_rewrite(vectorise_loops, "x86-64-v4");
}

TEST(Vectorising, TriesALoopWithoutItsPathThroughACall) {
  Subject subject(
      "push rbx; .cfi_adjust_cfa_offset 8; .cfi_offset rbx, -16;"
      "mov ebx, edx; xor eax, eax; 1: lea ecx, [rbx-9999]; test ecx, ecx; je 3f; 2: "
      "movzx "
      "ecx, byte ptr [rsi];"
      "add eax, ecx; inc rsi; dec ebx; jnz 1b; pop rbx; ret; 3: call getpid@PLT; jmp 2b");
  subject.is_cancelled = true;
  EXPECT_EQ(subject.run(vectorise_loops, "x86-64-v3").tried, 1);
}

TEST(Vectorising, GuardsAStrideThatIsUsuallyTheSame) {
  Subject subject(
      "mov ecx, ecx; xor eax, eax; jmp 1f; 1: movzx r8d, byte ptr [rsi]; add eax, r8d; add rsi, "
      "rcx; dec edx;"
      "jnz 1b; ret");
  EXPECT_TRUE(subject.run(vectorise_loops, "x86-64-v3").candidates.empty());
  subject.options.timing = contract::Timing::variable;
  Arrivals usual{.count = 10, .varying = x86::RegisterSet::everything() - x86::gpr(x86::rcx)};
  usual.first.gprs[x86::rcx] = 1;
  for (const auto& [place, counts] : subject.observation.counts)
    subject.observation.arrivals[place] = usual;
  subject.expect_rewrite(vectorise_loops, "x86-64-v3");
}

TEST(IfConversion, TakesArmsWhereverTheyLie) {
  for (const char* const code :
       {"movzx eax, byte ptr [rsi+rcx]; cmp eax, edx; jae 1f; add eax, edx; jmp 2f; 1: sub eax, "
        "edx;"
        "2: ret",
        // With a load in one arm, which lies after the return, and a store in both.
        "mov eax, edx; cmp byte ptr [rsi+rcx], 100; jb 2f; mov [rdi], dl; 1: ret;"
        "2: movzx eax, byte ptr [rsi]; mov [rdi], al; jmp 1b"}) {
    Subject subject(code);
    subject.options.timing = contract::Timing::variable;
    EXPECT_EQ(subject.run(convert_branches, "x86-64").candidates.size(), 1) << code;
  }
}

}  // namespace
}  // namespace supo::workload
