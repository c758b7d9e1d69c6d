#include "mir/reorder.hpp"

#include <gtest/gtest.h>

#include "contract/build.hpp"
#include "helpers/assemble.hpp"
#include "mir/lift.hpp"
#include "mir/lower.hpp"
#include "prover/prove.hpp"
#include "semantics/lift.hpp"
#include "support/text.hpp"
#include "x86/print.hpp"

namespace supo::mir {
namespace {

TEST(Reorder, KeepsCarriesAndMemoryInOrder) {
  const binary::File file = test::assemble_function(
      "mov rax, [rsi]; mov rcx, [rsi+8]; add rax, [rsi+16]; mov r8, [rsi+32]; adc rcx, [rsi+24]; "
      "mov [rdi], rax; setc dl; xor r8, [rsi+40]; mov r9, [rsi]; shl r9, 3; mov [rdi+8], rcx; "
      "cmp r8, r9; lea r10, [r8+r9]; cmovb r8, r9; mov [rdi+16], dl; lea rax, [r8+r10]; ret");
  const binary::Function& source = file.find("f");
  const x86::Program target = semantics::decode_modelled(file.code(source));
  const contract::Contract contract = contract::build(
      file, source, {.signature = "long f(long* out, const long* in)", .keep_accesses = false});
  Function function = lift(target, contract, {});
  Random random(1);
  std::set<std::vector<std::string>> orders;
  for (int round = 0; round < 30; ++round) {
    for (int move = 0; move < 5; ++move)
      move_instruction(function.blocks[function.layout[1]], random, false);
    const x86::Program rewrite = lower(function, contract);
    orders.insert(x86::listing(rewrite));
    ASSERT_EQ(name(proof::prove(target, rewrite, contract, {}).verdict), "proved")
        << join(x86::listing(rewrite), "\n");
  }
  EXPECT_GT(orders.size(), 15);
}

}  // namespace
}  // namespace supo::mir
