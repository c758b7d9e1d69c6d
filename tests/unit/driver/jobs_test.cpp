#include <gtest/gtest.h>

#include "contract/build.hpp"
#include "driver/values.hpp"
#include "helpers/assemble.hpp"
#include "output/artifact.hpp"
#include "output/result_files.hpp"
#include "prover/memo.hpp"
#include "supo/supo.hpp"

namespace supo::driver {
namespace {

using Kind = contract::Element::Kind;

region::Body body_of(std::string_view code) {
  const binary::File file = test::assemble_function(code);
  return region::load_body(file, file.find("f"));
}

output::Artifact artifact_of(std::string_view target, std::string_view rewrite) {
  const region::Region whole{
      .function = {"f"}, .body = body_of(target), .contract = contract::build({.live_out = "eax"})};
  return output::make_artifact(whole, body_of(rewrite).program, x86::find_cpu("x86-64-v3"));
}

TEST(Artifact, RecordsTheBytesOfItsObject) {
  const output::Artifact artifact =
      artifact_of("mov eax, edi; inc eax; ret", "lea eax, [rdi+1]; ret");
  const binary::File object = binary::File::from_bytes("f.o", artifact.object);
  EXPECT_EQ(artifact.record.rewrite.machine_code, object.code(object.find("f")));
  EXPECT_EQ(artifact.record.verdict, "proved");
}

TEST(Artifact, IsNoneRatherThanAWorseOneIfItsProofIsCancelled) {
  const region::Region whole{
      .function = {"f"},
      .body = body_of("and edi, 1; lea rcx, [rip+table]; mov eax, [rcx+4*rdi]; ret\n"
                      ".section .rodata; table: .long 3, 14; .size table, 8; .text"),
      .contract = contract::build({.live_out = "eax"})};
  const x86::Program& program = whole.body.program;
  ASSERT_EQ(name(proof::prove_once(program, program, whole.contract, {}).verdict), "proved");
  const std::atomic<bool> cancel = true;
  EXPECT_ANY_THROW(
      output::make_artifact(whole, program, x86::find_cpu("x86-64-v3"), {.cancel = &cancel}));
}

TEST(Artifact, IsRefusedForAWrongRewrite) {
  EXPECT_THROW(artifact_of("mov eax, edi; inc eax; ret", "lea eax, [rdi+2]; ret"), Unsupported);
}

TEST(FileNames, AreSafeAndDistinct) {
  EXPECT_EQ(output::safe_file_name("_Z1fi.isra.0"), "_Z1fi.isra.0");
  EXPECT_NE(output::safe_file_name("a/b"), output::safe_file_name("a b"));
  for (const std::string& symbol : {std::string("../x"), {".."}, {"-rf"}, std::string(999, 'x')}) {
    const std::string name = output::safe_file_name(symbol);
    EXPECT_EQ(name.find('/'), std::string::npos);
    EXPECT_TRUE(name.size() < 240 && name[0] != '.' && name[0] != '-') << name;
  }
}

TEST(Values, AreReadInAnyBase) {
  EXPECT_EQ(parse_list("[0, 255, -128, 0xA, 0b11, 0o17, 017]", {Kind::unsigned_integer, 1}),
            (Bytes{0, 255, 128, 10, 3, 15, 15}));
  EXPECT_EQ(parse_list("\"a,b\"", {Kind::unsigned_integer, 1}), (Bytes{'a', ',', 'b', 0}));
  EXPECT_EQ(format_list(parse_list("1.5,-0,inf", {Kind::floating, 4}), {Kind::floating, 4}),
            "[1.5, -0, inf]");
  for (const char* const bad : {"", "-", "0x", "256", "-129", "08", "1.5", "1 2"}) {
    EXPECT_THROW(parse_number(bad, {Kind::signed_integer, 1}), Error) << bad;
  }
}

TEST(Library, SearchesAndVerifies) {
  const TemporaryFolder folder;
  const Target target{.file = folder.path() / "f.s", .signature = "int f(int)"};
  write_file(target.file, ".globl f\nf: movl %edi, %eax\nincl %eax\nincl %eax\nret\n");
  const std::vector<SearchResult> results = search_file({.target = target,
                                                         .out = folder.path() / "out",
                                                         .cpu = "x86-64-v2",
                                                         .iterations = 100'000,
                                                         .threads = 1});
  ASSERT_EQ(results.size(), 1);
  ASSERT_EQ(results[0].status, SearchResult::Status::improved) << results[0].reason;
  EXPECT_EQ(verify_file({target, results[0].object}).verdict, VerifyResult::Verdict::proved);
  EXPECT_THROW(verify_file({target, folder.path() / "missing.o"}), Error);
}

TEST(Library, ReplacesAndChecks) {
  const TemporaryFolder folder;
  const std::filesystem::path target = folder.path() / "f.s";
  const std::filesystem::path patched = folder.path() / "patched.o";
  write_file(target, ".globl f\n.type f, @function\nf: movl %edi, %eax\nincl %eax\nret\n");
  const std::filesystem::path record = folder.path() / "f.proof.json";
  write_file(record,
             to_text(artifact_of("mov eax, edi; inc eax; ret", "lea eax, [rdi+1]; ret").record));

  const auto replaced = replace_file({.target = target, .records = {record}, .output = patched});
  ASSERT_EQ(replaced.at(0).status, supo::ReplaceResult::Status::replaced) << replaced[0].reason;
  const auto checked = check_records({.records = {record}, .against = patched});
  EXPECT_EQ(checked.at(0).status, CheckResult::Status::holds) << checked[0].reason;
  EXPECT_THROW(check_records({}), Error);
}

TEST(Library, ReplaysAModel) {
  const TemporaryFolder folder;
  const Target target{.file = folder.path() / "low.s", .signature = "int low(int)"};
  write_file(target.file, ".globl low\nlow: movl %edi, %eax\ndecl %eax\nandl %edi, %eax\nret\n");
  const std::vector<SearchResult> results = search_file(
      {.target = target,
       .out = folder.path() / "out",
       .cpu = "x86-64-v3",
       .objective = "size",
       .iterations = 10'000,
       .threads = 1,
       .llm = {.weight = 1, .replay = SUPO_SOURCE_DIR "/tests/samples/version1.llm.jsonl"}});
  EXPECT_EQ(results.at(0).status, SearchResult::Status::improved) << results[0].reason;
  EXPECT_TRUE(results[0].warnings.empty());
}

}  // namespace
}  // namespace supo::driver
