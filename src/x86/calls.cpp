#include "x86/calls.hpp"

#include "x86/decode.hpp"

namespace supo::x86 {
namespace {

Instruction marked_move_of_rsp(int8_t distance) {
  const Bytes lea_and_ret{0x48, 0x8d, 0x64, 0x24, static_cast<uint8_t>(distance), 0xc3};
  Instruction lea = decode({.bytes = lea_and_ret}).code.front();
  lea.immediate = 1;
  return lea;
}

}  // namespace

bool transfers_to_symbol(const Instruction& instruction) {
  return instruction.form().specs[0].kind == OperandKind::label &&
         instruction.address.symbol != kNoSymbol;
}

const Instruction& call_stand_in() {
  static const Instruction instruction = marked_move_of_rsp(-8);
  return instruction;
}

const Instruction& return_stand_in() {
  static const Instruction instruction = marked_move_of_rsp(8);
  return instruction;
}

}  // namespace supo::x86
