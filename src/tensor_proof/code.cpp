#include "tensor_proof/code.hpp"

#include <algorithm>

#include "semantics/lift.hpp"
#include "support/error.hpp"
#include "x86/calls.hpp"
#include "x86/print.hpp"
#include "x86/zydis.hpp"

namespace supo::tensor_proof {
namespace {

x86::Program decode_with_fills(x86::MachineCode code, std::map<size_t, unsigned>& fills) {
  const std::array<std::pair<Bytes, Bytes>, 2> kStandIns{
      {{{0xf3, 0xab}, {0x89, 0xff}}, {{0xf3, 0x48, 0xab}, {0x48, 0x89, 0xff}}}};
  std::map<uint32_t, unsigned> by_offset;
  for (uint32_t offset = 0; offset < code.bytes.size();) {
    const std::span<uint8_t> rest = std::span(code.bytes).subspan(offset);
    const std::optional<x86::RawInstruction> raw = x86::decode_raw(rest);
    if (!raw) break;
    for (const auto& [fill, move] : kStandIns) {
      if (!std::ranges::equal(rest.first(raw->info.length), fill)) continue;
      std::ranges::copy(move, rest.begin());
      by_offset[offset] = raw->info.operand_width / 8U;
    }
    offset += raw->info.length;
  }
  x86::Program program = x86::decode_with_calls(code);
  for (const auto& [offset, size] : by_offset) {
    const auto found = std::ranges::find(program.offsets, offset);
    if (found == program.offsets.end()) fail<Unsupported>("it has data among its instructions");
    fills[static_cast<size_t>(found - program.offsets.begin())] = size;
  }
  return program;
}

/// Here a call returns.
cfg::Graph graph_with_calls(std::vector<x86::Instruction> code) {
  const auto plain =
      std::ranges::find(code, x86::Flow::next, [](const auto& it) { return it.form().flow; });
  for (x86::Instruction& instruction : code) {
    if (instruction.form().flow == x86::Flow::call && plain != code.end()) instruction = *plain;
  }
  return cfg::graph_of(code);
}

}  // namespace

Code::Code(const x86::MachineCode& machine_code, Role given)
    : role(given),
      program(decode_with_fills(machine_code, fills)),
      graph(graph_with_calls(program.code)) {
  for (size_t i = 0; i < program.code.size(); ++i) {
    if (!semantics::is_modelled(program.code[i].form()))
      fail<Unsupported>("{} is not modelled", x86::describe_instruction(program, i));
    blocks.push_back(semantics::lift(program.code[i]));
  }
}

}  // namespace supo::tensor_proof
