// Contracts of what gcc and clang really compile.

#include <gtest/gtest.h>

#include "contract/build.hpp"
#include "helpers/assemble.hpp"
#include "summary.hpp"
#include "support/random.hpp"

namespace supo::contract {
namespace {

using test::compile;
using test::summary;
using x86::RegisterSet;

struct Row {
  const char* function;
  const char* expected;
  const char* source;
};

Contract contract_of(const binary::File& file, std::string_view name, const Options& options = {}) {
  return build(file, file.find(name), options);
}

void expect_summaries(std::initializer_list<Row> rows, const std::string& compiler,
                      std::string_view flags) {
  std::string source;
  for (const Row& row : rows) source += fmt::format("{}\n", row.source);
  const binary::File file = compile(source, flags, compiler);
  for (const Row& row : rows) {
    EXPECT_EQ(summary(contract_of(file, row.function)), row.expected)
        << compiler << " " << flags << ": " << row.source;
  }
}

TEST(Dwarf, ClassifiesCTypes) {
  const std::initializer_list<Row> rows{
      {"none", "none -> none", "void none(void) {}"},
      {"narrow", "a (dil), b (si) -> al", "_Bool narrow(char a, short b) { return a < b; }"},
      {"named", "e (edi) -> eax", "typedef enum { A, B } E; E named(const E e) { return !e; }"},
      {"copy", "to (rdi, restrict), from (rsi) -> none",
       "void copy(int *restrict to, const short *from) { *to = *from; }"},
      {"mixed", "m.low (xmm0:64), m.high (edi) -> xmm0:64 eax",
       "struct M { float x, y; int n; }; struct M mixed(struct M m) { m.n++; return m; }"},
      {"either", "u (edi) -> eax",
       "union U { float f; int i; }; union U either(union U u) { u.i *= 3; return u; }"},
      {"big", "return (rdi), b ([rsp+8]), n (esi) -> rax",
       "struct B { long v[3]; }; struct B big(struct B b, int n) { b.v[0] = n; return b; }"},
      {"bits", "s (di) -> ax",
       "struct S { unsigned a : 3, b : 9; }; struct S bits(struct S s) { s.a++; return s; }"},
      {"twice", "z.low (xmm0:64), z.high (xmm1:64) -> xmm0:64 xmm1:64",
       "_Complex double twice(_Complex double z) { return z + z; }"},
      {"wide", "x (rdi) -> rax rdx", "__int128 wide(long x) { return x; }"},
      {"packed", "? -> ?",
       "struct __attribute__((packed)) P { char c; int i; };"
       "struct P packed(int i) { return (struct P){1, i}; }"},
      {"x87", "? -> ?", "long double x87(long double x) { return x + 1; }"},
      {"old", "? -> eax", "int old(x) float x; { return x; }"}};
  for (const char* compiler : {"gcc", "clang"}) {
    for (const char* flags :
         {"-w -g -O0", "-w -g -O2 -ffunction-sections", "-w -gdwarf-4 -O2 -gz"}) {
      expect_summaries(rows, compiler, flags);
    }
  }
}

TEST(Dwarf, ClassifiesCppTypes) {
  for (const char* compiler : {"g++", "clang++"}) {
    expect_summaries(
        {{"n::f", "x (rdi) -> eax", "namespace n { int f(const int &x) { return x; } }"},
         {"C::get", "this (rdi), i (esi) -> rax",
          "struct C { long v[2]; long get(int); }; long C::get(int i) { return v[i]; }"},
         {"owner", "? -> ?", "struct O { int *p; ~O(); }; O owner(int *p) { return O{p}; }"}},
        compiler, "-g -O2");
  }
}

TEST(Dwarf, WideVectorsAreInRegistersOnlyWithAvx) {
  const char* source = "typedef int V __attribute__((vector_size(32))); V f(V a) { return a + a; }";
  for (const char* compiler : {"gcc", "clang"}) {
    expect_summaries({{"f", "a (ymm0) -> ymm0", source}}, compiler, "-g -O2 -mavx2");
    expect_summaries({{"f", "? -> ?", source}}, compiler, "-g -O2 -w");
  }
}

TEST(Dwarf, AMissingTypeIsNotVoid) {
  const Row row{"f", "? -> ?", "int f(int x) { return x + 1; }"};
  for (const char* compiler : {"gcc", "clang", "g++", "clang++"}) {
    for (const char* flags : {"-O2", "-O2 -g1"}) expect_summaries({row}, compiler, flags);
  }
}

TEST(Dwarf, MicrosoftConventionKeepsItsRegisters) {
  for (const char* compiler : {"gcc", "clang"}) {
    for (const char* flags : {"-g -O0", "-g -O2"}) {
      const binary::File file =
          compile("__attribute__((ms_abi)) int f(int x) { return x + 1; }", flags, compiler);
      const Contract contract = contract_of(file, "f");
      EXPECT_EQ(summary(contract), "? -> ?") << compiler << flags;
      EXPECT_FALSE(contract.clobbers.overlaps(RegisterSet::of({x86::rsi, x86::rdi})));
      EXPECT_THROW(contract_of(file, "f", {.signature = "int f(int)"}), Unsupported);
    }
  }
}

TEST(Dwarf, SharedMemoryKeepsAccesses) {
  const char* source = R"(
    struct device { int id; struct { volatile int status; } *registers; };
    volatile int ticks;
    static _Atomic int counter;
    int ordinary;
    int plain(int *p) { return *p + ordinary; }
    int argument(volatile int *p) { return *p; }
    int nested(struct device *d) { return d->registers->status; }
    int global(void) { return ticks; }
    int local(void) { return counter++; })";
  for (const char* compiler : {"gcc", "clang"}) {
    const binary::File file = compile(source, "-g -O2", compiler);
    for (const binary::Function& function : file.functions()) {
      EXPECT_EQ(build(file, function, {}).accesses == Accesses::kept, function.name != "plain")
          << compiler << " " << function.name;
    }
  }
}

TEST(Dwarf, OptionsOverrideIt) {
  const binary::File file = compile("long f(long x) { return x * 3; }", "-g -O2");
  EXPECT_EQ(contract_of(file, "f").signature, "long int f(long int x)");
  EXPECT_EQ(summary(contract_of(file, "f", {.signature = "int f(int y)"})), "y (edi) -> eax");
  EXPECT_EQ(summary(contract_of(file, "f", {.live_out = "al"})), "x (rdi) -> al");
}

TEST(Dwarf, DamageGivesAContractOrAnError) {
  const binary::File file = compile(
      "struct S { int a : 3; float f; struct S *next; }; float f(struct S s) { return s.next->f; }",
      "-g -O2");
  Random random(1);
  unsigned fell_back = 0;
  for (unsigned round = 0; round < 1000; ++round) {
    Bytes bytes = file.bytes();
    bytes[random.below(bytes.size() / 4)] = static_cast<uint8_t>(random.below(256));
    try {
      const Contract contract = contract_of(binary::File::from_bytes("damaged.o", bytes), "f");
      fell_back += contract.source == Contract::Source::safe_default ? 1 : 0;
    } catch (const Error& error) {
      EXPECT_STRNE(error.what(), "");
    }
  }
  EXPECT_GT(fell_back, 0U);
}

/// The text of a definition from the start of its line to its body.
std::string prototype_in(const std::string& source, const std::string& name) {
  size_t start = 0;
  for (size_t at = 0; (at = source.find(" " + name + "(", at + 1)) != std::string::npos;) {
    start = source.rfind('\n', at) + 1;
    if (source[start] != ' ' && source[start] != '/') break;
  }
  return source.substr(start, source.find('{', start) - start);
}

TEST(Corpora, SignaturesAgreeWithDwarf) {
  unsigned functions = 0;
  for (const auto& entry : std::filesystem::directory_iterator(SUPO_SOURCE_DIR "/corpora")) {
    if (entry.path().extension() != ".c") continue;
    const std::string source = read_file(entry.path());
    const binary::File file = compile(source, "-g -O1 -march=icelake-server");
    for (const binary::Function& function : file.functions()) {
      const std::string prototype = prototype_in(source, function.name);
      Contract declared = build({.signature = prototype});
      // DWARF has no `[static N]`.
      for (Parameter& parameter : declared.parameters) {
        parameter.declared_bytes = 0;
        parameter.declared_size = {};
      }
      const Contract compiled =
          build(file, function, {.source = SourceFacts{.mixes_pointers = false}});
      EXPECT_EQ(summary(declared), summary(compiled)) << prototype;
      EXPECT_TRUE(declared.parameters == compiled.parameters) << prototype;
      ++functions;
    }
  }
  EXPECT_GT(functions, 50U);
}

TEST(Callers, WhatACallerKeepsIsNotClobbered) {
  const binary::File file = compile(R"(
    __attribute__((noinline)) int leaf(int x) { return x * 5; }
    int caller(int x, int y) { return leaf(x) + y; })",
                                    "-g -O2 -fno-pic");
  const Contract leaf = contract_of(file, "leaf");
  EXPECT_FALSE(leaf.clobbers.overlaps(x86::gpr(x86::rsi)));
  EXPECT_TRUE(leaf.clobbers.contains(RegisterSet::of({x86::rax, x86::rcx})));
  EXPECT_EQ(contract_of(file, "caller").clobbers, x86::abi::kCallerSaved);
}

TEST(Callers, ALocalFunctionReturnsWhatTheyRead) {
  const char* text = R"(
    .type helper, @function
    helper: lea 1(%rdi), %ecx; cmp %esi, %edi; ret
    .size helper, .-helper
    .globl caller
    .type caller, @function
    caller: call helper; mov $0, %eax; adc %ecx, %eax; ret
    .size caller, .-caller
  )";
  const auto file = binary::File::from_bytes("test.o", binary::assemble(text, "test.s"));
  const Contract contract = contract_of(file, "helper", {.signature = "void helper(int, int)"});
  EXPECT_TRUE(contract.live_out().contains(RegisterSet(x86::gpr(x86::rcx, 32)) | x86::Flag::cf));
  EXPECT_FALSE(contract.live_out().overlaps(x86::Flag::zf));
}

}  // namespace
}  // namespace supo::contract
