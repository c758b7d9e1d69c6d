#include "llm/reply.hpp"

#include <gmock/gmock.h>

#include "llm/assembly.hpp"
#include "llm/c_code.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "x86/print.hpp"

namespace supo::llm {
namespace {

using testing::HasSubstr;
using testing::Not;

ReplyContext on(std::string_view cpu) {
  static const region::Region region{.function = {.name = "f"},
                                     .contract = {.clobbers = x86::abi::kCallerSaved}};
  return {region, x86::find_cpu(cpu)};
}

x86::Program read(const std::string& code, const ReplyContext& context = on("znver3")) {
  return to_programs(find_code("Here:\n```\n" + code + "\n```\nDone.").at(0), context).at(0);
}

std::string listed(const std::string& code) { return join(x86::listing(read(code)), "; "); }

template <typename Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::string refusal(const std::string& code, const ReplyContext& context = on("znver3")) {
  return error_of([&] { read(code, context); });
}

TEST(Reply, FindsBlocks) {
  const auto blocks = find_code("```asm\nret\n```\n```sh\ncc a.c\n```\n```c\nint f() { return");
  ASSERT_EQ(blocks.size(), 2);
  EXPECT_EQ(blocks[0].text, "ret");
  EXPECT_EQ(blocks[1].language, Language::c);
  EXPECT_FALSE(blocks[1].is_closed);
  EXPECT_EQ(find_code("mov eax, edi\nret").size(), 1);
  EXPECT_TRUE(find_code("I cannot improve this.").empty());
  EXPECT_TRUE(find_code("```").empty());
}

TEST(Reply, ReadsEveryDialect) {
  for (const char* code : {
           "mov eax, edi\nand eax, 255",
           "movl %edi, %eax; andl $0xff, %eax; ret",
           ".intel_syntax noprefix\n.globl f\n.type f, @function\nf: mov eax, edi # it's x\n"
           "and eax, 0xff // low\nret\n.size f, .-f",
           "[bits 64]\nLOW equ 0FFh\nsection .text\nglobal g\ng:\n MOV EAX, EDI ; copy\n"
           " and eax, LOW\n ret",
           "main: ud2\n.p2align 4,,10\nf: mov eax, edi\nand eax, 1111_1111b\nret",
       }) {
    EXPECT_EQ(listed(code), listed("mov eax, edi\nand eax, 0xff\nret")) << code;
  }
  EXPECT_EQ(listed("test edi, edi\njz .done\ninc eax\n.done:"),
            listed("test edi, edi\njz 1f\ninc eax\n1: ret"));
}

TEST(Reply, ReadsConstants) {
  for (const char* code : {
           "section .data\nk dd 41414141h\nsection .text\nmov eax, dword [rel k]",
           "mov eax, [k]\nret\nk: times 4 db 'A'",
           ".data\nk: .ascii \"A\\101\\x41A\"\n.text\nmovl k(%rip), %eax",
           "mov eax, DWORD PTR k[rip]\n.section .rodata\n.align 16\nk: .skip 4, 65",
       }) {
    const x86::Program program = read(code);
    ASSERT_EQ(program.symbols.size(), 1) << code;
    EXPECT_EQ(program.symbols[0].kind, x86::Symbol::Kind::constant) << code;
    EXPECT_EQ(program.symbols[0].bytes, Bytes(4, 'A')) << code;
  }
}

TEST(Reply, UsesConstantsOfThePrompt) {
  const std::vector<x86::Symbol> constants{{"data_1", x86::Symbol::Kind::constant, {1, 2, 3, 4}}};
  ReplyContext context = on("x86-64");
  context.symbols = constants;
  EXPECT_EQ(read("mov eax, [rip+data_1]", context).symbols, constants);
  EXPECT_EQ(read("extern const int data_1; int f() { return data_1; }", context).symbols,
            constants);
}

TEST(Reply, CompilesC) {
  EXPECT_THAT(listed("int g(int x) { return x & (x - 1); }\nstatic inline int f(int x) {\n"
                     "return g(x); }\nint main() { printf(\"%d\\n\", f(1)); }"),
              HasSubstr("blsr"));
  EXPECT_THAT(listed("#define N(x) \\\n (~(x))\nint helper(int x) { return N(x); }\n"
                     "__attribute__((target(\"bmi\"))) int other(int x) { return helper(x); }"),
              HasSubstr("not"));
}

TEST(Reply, CompilesIntrinsicsForTheChosenProcessor) {
  const std::string code = R"(#include <immintrin.h>
    static const char table[64] __attribute__((aligned(64))) = "abc";
    void f(void *p) {
      __m512i x = _mm512_permutexvar_epi8(_mm512_loadu_si512(p), _mm512_load_si512(table));
      _mm512_storeu_si512(p, x);
    })";
  const x86::Program program = read(code, on("znver4"));
  EXPECT_THAT(join(x86::listing(program), "; "), HasSubstr("vpermb"));
  EXPECT_EQ(program.symbols.at(0).bytes.size(), 64);
  EXPECT_THAT(refusal(code), HasSubstr("_mm512_"));
}

TEST(Reply, ErrorsNameTheCause) {
  EXPECT_THAT(refusal("inc eax\nmov eax, rdi\nret"), HasSubstr("in `mov eax, rdi`"));
  EXPECT_THAT(refusal("int f() { return missing; }"), HasSubstr("missing"));
  EXPECT_THAT(refusal("int f(int x) { return invented(x) + 1; }"), HasSubstr("invented"));
  EXPECT_THAT(refusal("int f(int x) { return invented(x); }"), HasSubstr("invented"));
  EXPECT_THAT(refusal("mov eax, [k+rdi*4]\nk: dd 1"), HasSubstr("absolute"));
  EXPECT_THAT(refusal("syscall"), HasSubstr("syscall"));
  EXPECT_THAT(refusal("int 0x80"), HasSubstr("int"));
}

TEST(Untrusted, AssemblyHasOnlyKnownDirectivesAndLittleData) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "private";
  write_file(path, "nop\n");
  for (const std::string& line : std::vector<std::string>{".incbin \"" + path + "\"",
                                                          ".INCLUDE \"" + path + "\"",
                                                          "nop;.include \"" + path + "\"",
                                                          "a : b:/**/.incbin \"" + path + "\"",
                                                          "%include \"" + path + "\"",
                                                          ".macro m",
                                                          ".rept 1000000000",
                                                          ".irp x,1",
                                                          ".fill 1000000000",
                                                          ".skip 1000000000",
                                                          ".zero 1<<40",
                                                          ".org 1000000000",
                                                          ". = 1000000000",
                                                          ".set ., 1000000000",
                                                          "times 1000000000 db 0",
                                                          "times 9999 times 9999 db 0",
                                                          "nop \"\": .fill 9",
                                                          "nop\f.fill 9",
                                                          "nop /\"\"*",
                                                          "nop byte : .fill 9",
                                                          ".comm a,1000000000"}) {
    EXPECT_NE(error_of([&] { clean_assembly("nop\n" + line, "f"); }), "") << line;
  }
  EXPECT_THAT(clean_assembly("nop\n.p2align 30\n.byte 1", "f"), HasSubstr(".balign 64\n.byte"));
  EXPECT_THAT(clean_assembly("nop\n.ascii \"\\n.incbin\"", "f"), Not(HasSubstr("incbin")));
}

TEST(Untrusted, CReachesNoFile) {
  const TemporaryFolder folder;
  const std::string file = "\"" + (folder.path() / "private.h").string() + "\"";
  write_file(folder.path() / "private.h", "int g;\n");
  for (const std::string& line : std::vector<std::string>{
           "#include " + file, "#inc\\\nlude " + file, "/**/#/**/include " + file,
           "%:include " + file, "?\?=include " + file, "#embed " + file, "#import " + file,
           "#define H " + file + "\n#include H", "#line 1 " + file, "# 1 " + file,
           "#if __has_include(" + file + ")\n#endif", "#define Q(a) # # a", "#define P(a, b) a##b",
           "__CONCAT(a, sm)(\"nop\");", "INT64_C(_)", "int \\u0061;", "#inc\\ \nlude " + file}) {
    EXPECT_THAT(error_of([&] { clean_c(line + "\nint f() { return 0; }", "f"); }),
                HasSubstr("not allowed"))
        << line;
  }
  const std::string code = "#pragma GCC dependency " + file + "\n// \r#include " + file +
                           "\n__attribute__((section(" + file + "))) int f() { return 0; }";
  EXPECT_THAT(clean_c(code, "f").text, Not(HasSubstr("private")));
  EXPECT_THAT(
      clean_c("_Pragma(\"GCC dependency \\\"private\\\"\") int f() { return 0; }", "f").text,
      Not(HasSubstr("private")));
  EXPECT_NE(error_of([&] { clean_c("#define P(x) _Pragma(#x)\nint f() { return 0; }", "f"); }), "");
}

TEST(Untrusted, AsmInCIsCleanedAsAssemblyIs) {
  const TemporaryFolder folder;
  const std::string path = (folder.path() / "private.s").string();
  write_file(path, "movl $1234, %eax\n");
  for (const std::string directive : {".include", ".incbin", "nop; .include"}) {
    const std::string statement = fmt::format(R"(asm("{} \"{}\"");)", directive, path);
    EXPECT_THAT(refusal("void f(void) { " + statement + " }"), HasSubstr("not allowed"));
    EXPECT_THAT(refusal(statement + "\nvoid f(void) { return; }"), HasSubstr("not allowed"));
  }
  EXPECT_THAT(refusal("void f(void) { asm(\"syscall\"); }"), HasSubstr("syscall"));
}

TEST(Reply, TakesWhatAnExpertWrites) {
  EXPECT_THAT(listed(R"(#define STEP(n) "rol $" #n ", %0 ; "
unsigned f(unsigned x) { __asm__ volatile(STEP(3) STEP(5) : "+r"(x) : : "cc"); return x; })"),
              testing::ContainsRegex("rol e.*3; rol e.*5"));
  for (const std::string pragma : {"#pragma GCC unroll 32", "_Pragma(\"GCC unroll 32\")"}) {
    const x86::Program program = read("unsigned f(unsigned x) {\n" + pragma +
                                      "\nfor (int i = 0; i < 32; i++) x = x * x + 1; return x; }");
    EXPECT_FALSE(x86::has_loop(program.code));
  }
}

TEST(Untrusted, CompiledDataIsBoundedToo) {
  EXPECT_THAT(refusal("const char big[1 << 30] = {1};\nint f(long i) { return big[i]; }"),
              Not(testing::IsEmpty()));
}

TEST(Untrusted, CancellingStopsTheCompiler) {
  const std::atomic<bool> cancel = true;
  EXPECT_THAT(refusal("int f() { return _mm_popcnt_u32(1); }",
                      {on("x86-64").region, x86::find_cpu("x86-64"), {}, &cancel}),
              HasSubstr("ran out of time"));
}

}  // namespace
}  // namespace supo::llm
