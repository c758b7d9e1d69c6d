// The loop for `uint32_t f(uint32_t)`. The marked lines are only in the latency loop: r13 is always
// zero, but the processor cannot know that until the last call's result is there.
//
//   again: mov r14d, [r15]        the next record
//          mov rdi, [r14]
//          add rdi, r13           *
//          call f
//          and r13d, eax          *
//          add r15, 4
//          cmp r15, [rsp+end]
//          jne again
#include "cost/timing/harness.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "semantics/effects.hpp"
#include "support/error.hpp"
#include "x86/asmjit.hpp"

namespace supo::cost::timing {
namespace {

namespace jit = asmjit::x86;
namespace Inst = jit::Inst;
using x86::RegisterFile;
using x86::RegisterSet;

constexpr std::array kCalleeSaved{x86::r15, x86::r14, x86::r13, x86::r12, x86::rbp, x86::rbx};

/// What a call restores if it spoils fewer blocks than another: stack that nothing uses.
constexpr uint64_t kIdleBlock = (sandbox::kStackPointer - 0xf000) & ~(Stage::kBlockBytes - 1);

struct Usage {
  RegisterSet reads;
  RegisterSet writes;
  unsigned vector_bits = 128;
};

Usage usage_of(std::span<const x86::Program> programs) {
  Usage usage;
  for (const x86::Program& program : programs) {
    for (const x86::Instruction& instruction : program.code) {
      const semantics::Effects effects = semantics::effects(instruction);
      usage.reads |= effects.reads;
      usage.writes |= effects.writes;
      usage.vector_bits = std::max(usage.vector_bits, instruction.form().vector_bits());
    }
  }
  return usage;
}

std::vector<x86::Register> inputs_of(const Usage& usage, RegisterSet allowed) {
  const RegisterSet used = (usage.reads & allowed) - x86::gpr(x86::rsp);
  std::vector<x86::Register> inputs;
  for (const RegisterFile file : x86::kRegisterFiles) {
    for_each_bit(used.indices(file), [&](unsigned index) {
      x86::Register reg = x86::whole_register(file, index);
      if (file == RegisterFile::vector) {
        reg = x86::vector(index, used.contains(reg) ? usage.vector_bits : 128);
      }
      inputs.push_back(reg);
    });
  }
  std::ranges::stable_sort(inputs, std::greater{}, &x86::Register::bits);
  return inputs;
}

bool has_file(std::span<const x86::Register> registers, RegisterFile file) {
  return std::ranges::count(registers, file, &x86::Register::file) != 0;
}

}  // namespace

Harness::Harness(std::span<const x86::Program> programs, const contract::Contract& contract,
                 const Stage& stage)
    : stack_words_(stage.stack_words()),
      spoilt_blocks_(stage.spoilt_blocks()),
      stores_results_(stage.stores_results()) {
  const Usage usage = usage_of(programs);
  inputs_ = inputs_of(usage, contract.inputs);
  const RegisterSet written = usage_of(programs.first(1)).writes;
  RegisterSet busy;
  for (const x86::Register input : inputs_) busy |= input;
  for (const x86::Register output : contract.outputs) {
    if (written.overlaps(output)) outputs_.push_back(output);
    busy |= output;
  }

  std::vector<x86::Gpr> free;
  for (const x86::Gpr index : kCalleeSaved) {
    if (!(busy | (contract.clobbers & usage.writes)).overlaps(x86::gpr(index)))
      free.push_back(index);
  }
  // One that a program saves and restores would make each call wait for the one before.
  std::ranges::stable_sort(free, {},
                           [&](x86::Gpr i) { return usage.writes.overlaps(x86::gpr(i)); });
  spare_vector_ = static_cast<uint8_t>(std::countr_one(busy.indices(RegisterFile::vector)));
  if (free.size() < kept_.size() || spare_vector_ >= 16) fail("no register is left for the timer");
  std::copy_n(free.begin(), kept_.size(), kept_.begin());
}

Bytes Harness::record(const Stage::Call& call) const {
  const sandbox::Testcase& testcase = *call.testcase;
  Bytes record;
  for (const x86::Register input : inputs_) {
    std::ranges::copy(testcase.registers.bytes(input), std::back_inserter(record));
  }
  for (unsigned i = 0; i < 8 * stack_words_; ++i) {
    record.push_back(testcase.byte_at(sandbox::kStackPointer + 8 + i));
  }
  const auto append = [&](uint64_t word) {
    record.resize(record.size() + 8);
    store_unaligned(&record[record.size() - 8], word);
  };
  append(call.result_address);
  std::vector<uint64_t> blocks(call.spoilt.begin(), call.spoilt.end());
  blocks.resize(spoilt_blocks_, kIdleBlock);
  for (const uint64_t block : blocks) {
    append(block);
    std::copy_n(at<uint8_t>(block), Stage::kBlockBytes, std::back_inserter(record));
  }
  return record;
}

class Harness::Writer {
 public:
  Writer(const Harness& harness, Mode mode, uint64_t origin)
      : harness_(harness), assembly_(origin), is_chained_(mode == Mode::latency) {}

  Bytes write(uint64_t callee) {
    enter();
    const asmjit::Label again = a_.newLabel();
    a_.align(asmjit::AlignMode::kCode, 64);
    a_.bind(again);
    a_.mov(record_.r32(), jit::dword_ptr(cursor_));
    const int32_t result_offset = pass_arguments();
    a_.call(callee);
    if (is_chained_) wait_for_results(result_offset);
    restore_inputs(result_offset + 8);
    a_.add(cursor_, 4);
    a_.cmp(cursor_, own_word(0));
    a_.jne(again);
    leave();
    return {assembly_.bytes().begin(), assembly_.bytes().end()};
  }

 private:
  /// Above the arguments on the stack.
  [[nodiscard]] jit::Mem own_word(unsigned index) const {
    return jit::qword_ptr(jit::rsp, static_cast<int32_t>(8 * (harness_.stack_words_ + index)));
  }

  void enter() {
    for (const x86::Gpr index : kCalleeSaved) a_.push(jit::gpq(index));
    a_.mov(jit::rax, jit::rsp);
    a_.mov(jit::rsp, sandbox::kStackPointer + 8);
    a_.mov(own_word(0), jit::rsi);
    a_.mov(own_word(1), jit::rax);
    a_.mov(cursor_, jit::rdi);
    a_.xor_(zero_.r32(), zero_.r32());
    if (has_avx_) a_.vzeroupper();
    vector_operation(Inst::kIdPxor, Inst::kIdVpxor, vector_zero_, vector_zero_);
  }

  void leave() {
    if (has_avx_) a_.vzeroupper();
    a_.mov(jit::rsp, own_word(1));
    for (size_t i = kCalleeSaved.size(); i-- > 0;) a_.pop(jit::gpq(kCalleeSaved[i]));
    a_.ret();
  }

  void vector_operation(uint32_t sse, uint32_t avx, const jit::Reg& to, const jit::Reg& from) {
    has_avx_ ? a_.emit(avx, to, to, from) : a_.emit(sse, to, from);
  }

  /// Gives the offset in the record of what follows the arguments.
  int32_t pass_arguments() {
    int32_t offset = 0;
    for (const x86::Register input : harness_.inputs_) offset += input.bits / 8;
    for (unsigned i = 0; i < harness_.stack_words_; ++i, offset += 8) {
      load(x86::gpr(x86::rax), offset);
      a_.mov(jit::qword_ptr(jit::rsp, static_cast<int32_t>(8 * i)), jit::rax);
    }
    int32_t next = 0;
    for (const x86::Register input : harness_.inputs_) {
      load(input, std::exchange(next, next + input.bits / 8));
    }
    return offset;
  }

  void load(x86::Register input, int32_t offset) {
    const jit::Reg reg = x86::to_asmjit(input);
    const jit::Mem from = jit::ptr(record_, offset);
    if (input.file == RegisterFile::gpr) {
      a_.emit(Inst::kIdMov, reg, from);
      if (is_chained_) a_.emit(Inst::kIdAdd, reg, zero_);
    } else if (input.file == RegisterFile::vector) {
      a_.emit(has_avx_ ? Inst::kIdVmovups : Inst::kIdMovups, reg, from);
      if (!is_chained_) return;
      const bool needs_evex = input.bits == 512 || input.index >= 16;
      vector_operation(Inst::kIdPor, needs_evex ? Inst::kIdVpord : Inst::kIdVpor, reg,
                       x86::to_asmjit(x86::vector(harness_.spare_vector_, input.bits)));
    } else {
      a_.emit(Inst::kIdKmovq, reg, from);
    }
  }

  void restore_inputs(int32_t offset) {
    if (harness_.spoilt_blocks_ > 0) a_.mov(record_.r32(), jit::dword_ptr(cursor_));
    const jit::Xmm block = jit::xmm(harness_.spare_vector_ == 0 ? 1 : 0);
    const uint32_t move = has_avx_ ? Inst::kIdVmovups : Inst::kIdMovups;
    for (unsigned i = 0; i < harness_.spoilt_blocks_; ++i, offset += 8 + Stage::kBlockBytes) {
      a_.mov(jit::rax, jit::qword_ptr(record_, offset));
      a_.emit(move, block, jit::ptr(record_, offset + 8));
      a_.emit(move, jit::ptr(jit::rax), block);
    }
  }

  /// Makes both zeros depend on every output.
  void wait_for_results(int32_t result_offset) {
    const bool gives_vector = has_file(harness_.outputs_, RegisterFile::vector);
    const bool gives_scalar = has_file(harness_.outputs_, RegisterFile::gpr);
    const bool takes_vector = has_file(harness_.inputs_, RegisterFile::vector);
    const uint32_t movd = has_avx_ ? Inst::kIdVmovd : Inst::kIdMovd;
    if (harness_.stores_results_) {
      a_.mov(record_, jit::qword_ptr(record_, result_offset));
      a_.and_(zero_.r8(), jit::byte_ptr(record_));
    }
    for (const x86::Register output : harness_.outputs_) {
      if (output.file == RegisterFile::gpr) a_.and_(zero_.r32(), jit::gpd(output.index));
    }
    if (takes_vector && (gives_scalar || harness_.stores_results_)) {
      a_.emit(movd, vector_zero_, zero_.r32());
    } else if (takes_vector || gives_vector) {
      vector_operation(Inst::kIdPxor, Inst::kIdVpxor, vector_zero_, vector_zero_);
    }
    for (const x86::Register output : harness_.outputs_) {
      if (output.file != RegisterFile::vector || output.index >= 16) continue;
      vector_operation(Inst::kIdPand, Inst::kIdVpand, vector_zero_, jit::xmm(output.index));
    }
    if (gives_vector &&
        (has_file(harness_.inputs_, RegisterFile::gpr) || harness_.stack_words_ > 0)) {
      a_.emit(movd, record_.r32(), vector_zero_);
      a_.and_(zero_.r32(), record_.r32());
    }
  }

  const Harness& harness_;
  x86::Assembly assembly_;
  jit::Assembler& a_ = assembly_.assembler;
  bool is_chained_;
  bool has_avx_ = x86::host_cpu().features.contains({x86::Feature::avx});
  jit::Gp cursor_ = jit::gpq(harness_.kept_[0]);
  jit::Gp record_ = jit::gpq(harness_.kept_[1]);
  jit::Gp zero_ = jit::gpq(harness_.kept_[2]);
  jit::Xmm vector_zero_ = jit::xmm(harness_.spare_vector_);
};

Bytes Harness::loop(Mode mode, uint64_t origin, uint64_t callee) const {
  return Writer(*this, mode, origin).write(callee);
}

}  // namespace supo::cost::timing
