#include <gmock/gmock.h>

#include "searching.hpp"
#include "x86/print.hpp"

namespace supo::search {
namespace {

using x86::RegisterSet;

const RegisterSet kKept = x86::abi::kCalleeSaved;

Result search_window(std::string_view body, std::vector<contract::Exit> exits,
                     uint64_t iterations) {
  const x86::MachineCode code = test::assemble(body);
  contract::Contract contract{.source = contract::Contract::Source::liveness,
                              .inputs = RegisterSet::all(x86::RegisterFile::gpr),
                              .clobbers = RegisterSet::everything(),
                              .accesses = contract::Accesses::kept,
                              .exits = std::move(exits),
                              .owns_frame = false,
                              .window_bytes = static_cast<uint32_t>(code.bytes.size())};
  for (const contract::Exit& exit : contract.exits) contract.clobbers -= exit.live.widened();
  test::Settings options = test::repeatable(iterations);
  options.objective = cost::Objective::speed;
  const region::Region part{.place = region::Place{0, contract.window_bytes},
                            .body = {code, semantics::decode_modelled(code)},
                            .contract = contract,
                            .placement = {.room = contract.window_bytes, .is_inline = true}};
  return search(part, options);
}

TEST(Window, ALoopBodyTakesAShortcutAmongItsOtherWork) {
  const Result result = search_window(
      "mov ecx, [rdi]; mov edx, ecx; shr edx, 1; and edx, 0x55555555; sub ecx, edx; add rdi, 4; "
      "mov edx, ecx; shr ecx, 2; and edx, 0x33333333; and ecx, 0x33333333; add ecx, edx; "
      "mov edx, ecx; shr edx, 4; add ecx, edx; and ecx, 0x0f0f0f0f; imul ecx, ecx, 0x01010101; "
      "shr ecx, 24; add rax, rcx; cmp rdi, rsi; jne exit1; jmp exit0",
      {{"exit0", kKept | x86::gpr(x86::rax)},
       {"exit1", kKept | RegisterSet::of({x86::rax, x86::rdi, x86::rsi}), true}},
      1'500'000);
  ASSERT_FALSE(result.finalists.empty());
  EXPECT_LT(result.finalists.front().cost.cycles.throughput,
            0.8 * result.target.cost.cycles.throughput);
  const std::vector<std::string> listing = x86::listing(result.finalists.front().program);
  EXPECT_THAT(listing, testing::Contains(testing::EndsWith("exit1")));
  EXPECT_EQ(listing.back(), "jmp exit0");
}

TEST(Window, MayHoldALoopWhoseRoundsCount) {
  const Result result = search_window(
      "mov ecx, 4; 1: bswap eax; bswap eax; add eax, edi; dec ecx; jne 1b; test eax, eax; js "
      "exit1; jmp exit0",
      {{"exit0", kKept | x86::gpr(x86::rax, 32)}, {"exit1", kKept}}, 900'000);
  EXPECT_GE(result.target.cost.cycles.latency, 4 * 3);
  ASSERT_FALSE(result.finalists.empty());
  EXPECT_LT(result.finalists.front().cost.cycles.latency, result.target.cost.cycles.latency / 2);
}

TEST(Window, MayNeedAnAlignedStack) {
  EXPECT_GT(
      search_window("vmovdqa ymm0, [rsp+32]; vmovdqa [rsp], ymm0; jmp exit0", {{"exit0", kKept}}, 1)
          .statistics.testcases,
      0);
}

TEST(Window, KeepsWhatIsLiveAtAnyExit) {
  const char* body =
      "imul ecx, edi, 77; imul edx, ecx, 91; test esi, esi; js exit1; mov eax, edi; jmp exit0";
  const auto multiplies = [&](RegisterSet live) {
    const Result result = search_window(
        body, {{"exit0", kKept | x86::gpr(x86::rax)}, {"exit1", kKept | live}}, 100'000);
    const Candidate& best = result.finalists.empty() ? result.target : result.finalists.front();
    return std::ranges::count(best.program.code, ZYDIS_MNEMONIC_IMUL, &x86::Instruction::mnemonic);
  };
  EXPECT_EQ(multiplies({}), 0);
  EXPECT_GE(multiplies(x86::gpr(x86::rdx, 32)), 1);
}

}  // namespace
}  // namespace supo::search
