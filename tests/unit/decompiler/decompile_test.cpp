// Lifted code is compiled again, and the prover holds it against the original.
#include "decompiler/decompile.hpp"

#include <gmock/gmock.h>

#include "baseline/lifted.hpp"
#include "contract/build.hpp"
#include "helpers/assemble.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "x86/print.hpp"

namespace supo::decompiler {
namespace {

using testing::HasSubstr;

struct Subject {
  explicit Subject(std::string_view body, const std::string& signature)
      : file(test::assemble_function(body)),
        contract(contract::build(
            file, file.find("f"),
            {.signature = signature.empty() ? std::nullopt : std::optional(signature),
             .keep_accesses = false})) {}

  [[nodiscard]] region::Region whole() const {
    return region::load(file, file.find("f"), contract);
  }

  binary::File file;
  contract::Contract contract;
};

void expect_round_trip(const region::Region& region) {
  const std::vector<search::Proposal> builds =
      baseline::compile_lifted(region, x86::find_cpu("x86-64-v2"), nullptr);
  ASSERT_FALSE(builds.empty()) << decompile(region);
  const proof::Result result =
      proof::prove(region.body.program, builds[0].program, region.contract, {.effort = 5});
  EXPECT_EQ(name(result.verdict), "proved")
      << reason(result.verdict) << "\n"
      << decompile(region) << join(x86::listing(builds[0].program), "\n");
}

TEST(Decompile, KeepsTheMeaningOfFunctions) {
  for (const auto& [body, signature] : std::vector<std::pair<std::string, std::string>>{
           {"cmp edi, esi; mov eax, esi; cmovg eax, edi; setbe cl; movzx ecx, cl; add eax, ecx; "
            "ret",
            "int f(int, int)"},
           {"mov rax, rdi; mul rsi; add rax, rdi; adc rdx, 0; xchg rax, rdx; rol rax, 13; sub rax, "
            "rdx; ret",
            "long f(long, long)"},
           {"mov eax, edi; mov ah, 7; imul ax, si; sar al, 2; mov ecx, esi; shl eax, cl; bswap "
            "eax; ret",
            "int f(int, int)"},
           {"push rbx; sub rsp, 16; mov [rsp+4], edi; lea ebx, [rsi+1]; test edi, edi; js 1f; add "
            "ebx, [rsp+4]; "
            "1: mov eax, ebx; add rsp, 16; pop rbx; ret",
            "int f(int, int)"},
           {"mov rax, [rdi]; mov rcx, [rsi]; mov [rdi], rcx; mov [rsi], rax; ret",
            "void f(long* a, long* b)"},
           {"cvtsi2ss xmm1, edi; cvtss2sd xmm1, xmm1; movq rax, xmm1; ret", "long f(int)"},
           {"movdqu xmm0, [rdi]; pshufd xmm1, xmm0, 0x4e; paddd xmm0, xmm1; movd eax, xmm0; ret",
            "int f(const int a[static 4])"},
           {"xor eax, eax; xor ecx, ecx; 1: movzx edx, byte ptr [rdi+rcx]; add eax, edx; inc rcx; "
            "cmp rcx, rsi; jb 1b; ret",
            "int f(const char* a, size_t n)"},
           {"lea rax, [rdi+rsi]; imul rax, rdi; ret", ""}}) {
    expect_round_trip(Subject(body, signature).whole());
  }
}

TEST(Decompile, KeepsTheRegistersAndExitsOfParts) {
  const Subject subject(
      "xor r8d, r8d; xor ecx, ecx; 1: mov edx, [rdi+4*rcx]; test edx, edx; js 2f; lea r8d, "
      "[r8+2*rdx]; inc rcx; "
      "cmp rcx, rsi; jb 1b; mov eax, r8d; ret; 2: lea eax, [rcx+r8]; ret",
      "int f(const int* a, size_t n)");
  const binary::Function& function = subject.file.find("f");
  std::vector<region::Region> parts =
      region::cut_windows(subject.file, function, subject.contract, 10);
  std::ranges::copy(region::cut_loops(subject.file, function, subject.contract),
                    std::back_inserter(parts));
  ASSERT_GE(parts.size(), 3);
  std::ranges::for_each(parts, expect_round_trip);
}

TEST(Decompile, WritesComparisonsAndNoFlags) {
  const std::string text = decompile(
      Subject("xor eax, eax; cmp edi, esi; jl 1f; inc eax; 1: ret", "int f(int, int)").whole());
  EXPECT_THAT(text, HasSubstr("if ((int32_t)(uint32_t)rdi < (int32_t)(uint32_t)rsi) goto"));
  EXPECT_THAT(text, testing::Not(HasSubstr("sf")));
}

TEST(Decompile, RefusesWhatCCannotSay) {
  EXPECT_THROW(decompile(Subject("jmp elsewhere", "void f(void)").whole()), Unsupported);
  EXPECT_THROW(decompile(Subject("pshufb xmm0, xmm1; ret", "__m128i f(__m128i, __m128i)").whole()),
               Unsupported);
}

}  // namespace
}  // namespace supo::decompiler
