#include <gmock/gmock.h>

#include "search/execution_profile.hpp"
#include "searching.hpp"

namespace supo::search {
namespace {

test::Subject compiled(const std::string& signature, const std::string& body, const char* level) {
  const binary::File file = test::compile("#include <stdint.h>\n" + signature + body, level);
  const binary::Function& function = file.find("f");
  return {semantics::decode_modelled(file.code(function)),
          contract::build(file, function, {.signature = signature})};
}

TEST(Seeds, AStoreOnEveryPathIsNoResultWithoutADeclaredArray) {
  const auto [target, contract] = compiled("void f(int32_t* v)", "{ if (*v < 0) *v = 0; }", "-O1");
  for (const Candidate& finalist : search(target, contract, test::repeatable(5'000)).finalists) {
    EXPECT_FALSE(x86::jump_targets(finalist.program.code).empty());
  }
}

TEST(ExecutionProfile, CountsWhatRunsAndWhatIsMispredicted) {
  const x86::Program program =
      test::subject("mov ecx, 5; 1: dec ecx; jnz 1b; test edi, edi; jz 2f; inc eax; 2: ret",
                    "void f(int)")
          .program;
  std::vector<sandbox::Testcase> testcases(4);
  for (sandbox::Testcase& testcase : testcases)
    testcase.registers.gprs[x86::rsp] = sandbox::kStackPointer;
  testcases[0].registers.gprs[x86::rdi] = 1;
  const ExecutionProfile profile = profile_execution(program, testcases);
  EXPECT_THAT(profile.visits, testing::ElementsAre(1, 5, 5, 1, 1, 0.25, 1));
  EXPECT_EQ(profile.mispredictions, 0.25);
}

}  // namespace
}  // namespace supo::search
