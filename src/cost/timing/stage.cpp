#include "cost/timing/stage.hpp"

#include <algorithm>
#include <utility>

#include "semantics/effects.hpp"
#include "support/error.hpp"

namespace supo::cost::timing {
namespace {

using sandbox::kStackPointer;
using Kind = x86::Symbol::Kind;

constexpr size_t kMaxCalls = 64;
constexpr uint64_t kFrameBytes = 0x1'0000;
constexpr uint64_t kArgumentBytes = 0x800;
/// Where a `ret` stands in for every function that a program jumps to.
constexpr uint64_t kReturnStub = 0x0200'0000;

bool is_on_stack(uint64_t address) {
  return address - (kStackPointer - kFrameBytes) < kFrameBytes + kArgumentBytes;
}

bool is_tail_call(const x86::Program& program, const x86::Instruction& instruction) {
  const x86::Flow flow = instruction.form().flow;
  return (flow == x86::Flow::jump || flow == x86::Flow::branch) && !instruction.jumps_within() &&
         !program.symbols[instruction.address.symbol].never_returns;
}

bool returns(const x86::Program& program, const sandbox::Execution& execution) {
  return execution.ending == sandbox::Ending::returned ||
         (execution.ending == sandbox::Ending::left &&
          is_tail_call(program, program.code[execution.last_instruction]));
}

std::set<uint64_t> overwritten_inputs(const x86::Program& program, const sandbox::Execution& run) {
  constexpr size_t kMostBlocks = 16;
  const auto is_branch = [](const auto& each) { return each.form().flow == x86::Flow::branch; };
  if (std::ranges::none_of(program.code, is_branch)) return {};
  std::set<uint64_t> read;
  std::set<uint64_t> blocks;
  for (const sandbox::Access& access : run.accesses) {
    if (is_on_stack(access.address)) continue;
    for (uint64_t at = access.address; at < access.address + access.bytes.size(); ++at) {
      if (!access.is_write) read.insert(at);
      if (access.is_write && read.contains(at) && blocks.size() < kMostBlocks)
        blocks.insert(at - at % Stage::kBlockBytes);
    }
  }
  return blocks;
}

}  // namespace

Stage::Stage(Pages& pages, std::span<const x86::Program> programs,
             std::span<const sandbox::Testcase> testcases)
    : pages_(pages), symbols_(programs[0].symbols) {
  pages_.place(kStackPointer - kFrameBytes, Bytes(kFrameBytes + 2 * kArgumentBytes));
  pages_.place_code(kReturnStub, Bytes{0xc3});
  for (const x86::Program& program : programs) symbol_addresses_.push_back(place_symbols(program));
  for (const sandbox::Testcase& testcase : testcases) {
    if (calls_.size() < kMaxCalls) add_call(programs, testcase);
  }
  if (calls_.empty()) fail("no testcase can be run");
}

uint64_t Stage::address_of(const x86::Symbol& symbol) {
  const auto id = std::ranges::find(symbols_, symbol) - symbols_.begin();
  if (id == std::ssize(symbols_)) symbols_.push_back(symbol);
  return sandbox::usual_symbol_address(static_cast<x86::SymbolId>(id));
}

std::vector<uint64_t> Stage::place_symbols(const x86::Program& program) {
  std::vector<uint64_t> addresses;
  for (const x86::Symbol& symbol : program.symbols) {
    addresses.push_back(address_of(symbol));
    if (symbol.kind == Kind::constant) pages_.place(addresses.back(), symbol.bytes);
  }
  for (const x86::Instruction& instruction : program.code) {
    const x86::SymbolId symbol = instruction.address.symbol;
    if (symbol == x86::kNoSymbol) continue;
    if (is_tail_call(program, instruction)) addresses[symbol] = kReturnStub;
    if (program.symbols[symbol].kind == Kind::thread_base &&
        semantics::effects(instruction).stores) {
      fail("it would write the timer's own thread-local data");
    }
  }
  return addresses;
}

void Stage::add_call(std::span<const x86::Program> programs, const sandbox::Testcase& testcase) {
  if (testcase.registers.gprs[x86::rsp] != kStackPointer) return;
  std::vector<sandbox::Execution> executions;
  for (size_t i = 0; i < programs.size(); ++i) {
    const sandbox::Execution& execution = executions.emplace_back(
        sandbox::execute(programs[i], testcase, {.symbol_addresses = symbol_addresses_[i]}));
    if (!returns(programs[i], execution)) {
      if (i == 0) return;
      fail("a rewrite does not return");
    }
    for (const sandbox::Access& access : execution.accesses) {
      if (!pages_.claim(access.address, access.bytes.size())) return;
    }
  }
  Call& call = calls_.emplace_back(Call{&testcase});
  call.spoilt = overwritten_inputs(programs[0], executions[0]);
  spoilt_blocks_ = std::max(spoilt_blocks_, static_cast<unsigned>(call.spoilt.size()));
  std::for_each(executions.rbegin(), executions.rend(),
                [&](const sandbox::Execution& execution) { lay_out(execution, call); });
}

/// Goes backwards, so that each byte ends as it was before its first access.
void Stage::lay_out(const sandbox::Execution& execution, Call& call) {
  bool is_last_store = true;
  for (size_t i = execution.accesses.size(); i-- > 0;) {
    const sandbox::Access& access = execution.accesses[i];
    const uint64_t end = access.address + access.bytes.size();
    if (is_on_stack(access.address)) {
      if (end <= kStackPointer + 8) continue;
      stack_words_ = std::max(stack_words_, static_cast<unsigned>(end - kStackPointer - 1) / 8);
    } else if (!access.is_write) {
      Pages::write(access.address, access.bytes);
    } else {
      if (std::exchange(is_last_store, false)) call.result_address = access.address;
      for (uint64_t address = access.address; address < end; ++address) {
        *at<uint8_t>(address) = originals_[address] = call.testcase->byte_at(address);
      }
    }
  }
}

void Stage::reset() const {
  for (const auto& [address, byte] : originals_) *at<uint8_t>(address) = byte;
}

}  // namespace supo::cost::timing
