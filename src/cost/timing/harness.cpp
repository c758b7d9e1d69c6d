// A microbenchmark loop with the program inlined, so that no call hides a cycle and the stack is
// the program's alone. The marked lines are only in the latency loop: r14 is always zero, but the
// processor does not know that until the last result is ready. For `int f(int)`:
//
//   again: mov rdi, [r15]         the next record
//          lea rdi, [rdi+r14]     *
//          ...                    the program, with a jump to `done` for each exit
//   done:  mov r14d, eax          *
//          and r14d, [zeros]      *
//          add r15, 8
//          cmp r15, [end]
//          jne again
#include "cost/timing/harness.hpp"

#include <algorithm>

#include "semantics/effects.hpp"
#include "x86/asmjit.hpp"
#include "x86/encode.hpp"

namespace supo::cost::timing {
namespace {

namespace jit = asmjit::x86;
namespace Inst = jit::Inst;
using x86::RegisterFile;
using x86::RegisterSet;

/// The harness's variables, at kScratchAddress. Each has a cache line.
enum Variable : uint8_t { zeros, saved_rsp, saved_cursor, last_record, idle_patch };

constexpr uint64_t address_of(Variable variable) { return kScratchAddress + kLineBytes * variable; }
jit::Mem variable(Variable which) { return jit::ptr_abs(address_of(which)); }

/// Every exit becomes a jump to the program's end.
x86::Program inlined(x86::Program program) {
  const x86::OperandSpec label{x86::OperandKind::label};
  const x86::FormId jump = x86::find_form(ZYDIS_MNEMONIC_JMP, x86::Encoding::legacy, {{label}})->id;
  std::vector<x86::Instruction>& code = program.code;
  const auto leaves = [&](const x86::Instruction& instruction) {
    const x86::Flow flow = instruction.form().flow;
    if (flow != x86::Flow::jump && flow != x86::Flow::branch) return flow == x86::Flow::ret;
    return !instruction.jumps_within() &&
           !program.symbols[instruction.address.symbol].never_returns;
  };
  // The last exit falls through, unless a branch would then go to the same place either way.
  if (leaves(code.back()) && (code.size() == 1 || !leaves(code.end()[-2]))) code.pop_back();
  for (x86::Instruction& instruction : code) {
    if (!leaves(instruction)) continue;
    const bool is_branch = instruction.form().flow == x86::Flow::branch;
    instruction = {.immediate = std::ssize(code),
                   .form_id = is_branch ? instruction.form_id : jump};
  }
  program.has_endbr = false;
  return program;
}

unsigned vector_bits_of(std::span<const x86::Instruction> code, unsigned bits = 128) {
  for (const x86::Instruction& each : code) bits = std::max(bits, each.form().vector_bits());
  return bits;
}

/// Whether it is short, and does the same again at any address.
bool is_worth_copying(const x86::Program& program) {
  constexpr size_t kMostInstructions = 8;
  const std::vector<x86::Instruction> code = inlined(program).code;
  return code.size() <= kMostInstructions && std::ranges::all_of(code, [](const auto& it) {
           return it.form().flow == x86::Flow::next && it.address.symbol == x86::kNoSymbol &&
                  !semantics::effects(it).stores;
         });
}

}  // namespace

Harness::Harness(std::span<const x86::Program> programs, const contract::Contract& contract,
                 size_t patches)
    : patches_(patches) {
  if (std::ranges::all_of(programs, is_worth_copying)) copies_ = 16;
  RegisterSet live;
  for (const x86::Register output : contract.outputs) live |= output;
  for (const contract::Exit& exit : contract.exits) live |= exit.live;
  RegisterSet reads;
  unsigned vector_bits = 128;
  for (const x86::Program& program : programs) {
    vector_bits = vector_bits_of(program.code, vector_bits);
    RegisterSet written;
    for (const x86::Instruction& instruction : inlined(program).code) {
      const semantics::Effects effects = semantics::effects(instruction);
      reads |= effects.reads - written;
      if (copies_ > 1) written |= effects.writes;
      if (&program != programs.data()) continue;
      outputs_ |= effects.writes & (live - x86::gpr(x86::rsp));
      stores_ |= effects.stores;
    }
  }
  reads &= contract.inputs | x86::gpr(x86::rsp);
  reads_flags_ = reads.overlaps(RegisterSet::status_flags());
  for (const RegisterFile file : {RegisterFile::vector, RegisterFile::mask, RegisterFile::gpr}) {
    for_each_bit(reads.indices(file), [&](unsigned index) {
      inputs_.push_back(file == RegisterFile::vector ? x86::vector(index, vector_bits)
                                                     : x86::whole_register(file, index));
    });
  }
  const sandbox::Testcase any;
  record_bytes_ = record({&any}).size();
}

/// The registers, the flags as `lahf; seto al` leaves them, the result's address, and the patches.
Bytes Harness::record(const Input& input) const {
  const sandbox::Registers& registers = input.testcase->registers;
  Bytes record;
  const auto append = [&](const auto& bytes) { std::ranges::copy(bytes, back_inserter(record)); };
  const auto append_word = [&](uint64_t word) { append(sandbox::bytes_of_word(word)); };
  for (const x86::Register reg : inputs_) append(registers.bytes(reg));
  const auto& [cf, pf, af, zf, sf, of, df, unused] = registers.flags;
  append_word(of | cf << 8 | pf << 10 | af << 12 | zf << 14 | sf << 15);
  append_word(input.result_address);
  for (size_t i = 0; i < patches_; ++i) {
    const bool is_idle = i >= input.patches.size();
    const CacheLine patch = is_idle ? CacheLine{address_of(idle_patch)} : input.patches[i];
    append_word(patch.address);
    append(patch.bytes);
  }
  record.resize(align_up(record.size(), inputs_.empty() ? 8 : inputs_[0].bits / 8));
  return record;
}

class Harness::Writer {
 public:
  Writer(const Harness& harness, Mode mode, const x86::Program& program)
      : harness_(harness),
        is_chained_(mode == Mode::latency),
        copies_(harness.copies(mode)),
        vector_bits_(vector_bits_of(program.code)) {
    for (const x86::Register input : harness.inputs_) takes_ |= input;
    RegisterSet used = takes_ | harness.outputs_;
    for (const x86::Instruction& instruction : program.code)
      used |= semantics::effects(instruction).writes;
    std::vector gprs{x86::r15, x86::r14, x86::r13, x86::r12, x86::rbp, x86::rbx, x86::r11,
                     x86::r10, x86::r9,  x86::r8,  x86::rcx, x86::rdx, x86::rsi, x86::rdi};
    std::ranges::stable_partition(gprs, [&](auto i) { return !used.overlaps(x86::gpr(i)); });
    cursor_ = jit::gpq(gprs[0]);
    zero_ = jit::gpq(gprs[1]);
    spills_cursor_ = used.overlaps(x86::gpr(gprs[0]));
    vector_zero_ = std::min(std::countr_one(used.indices(RegisterFile::vector)), 15);
    for (const x86::Register input : harness.inputs_) {
      inputs_.emplace_back(input, jit::ptr(cursor_, offset_));
      offset_ += input.bits / 8;
    }
  }

  /// Returns the size of what comes before `body`.
  size_t write(std::span<const uint8_t> body) {
    constexpr std::array kSaved{jit::rbx, jit::rbp, jit::r12, jit::r13, jit::r14, jit::r15};
    for (const jit::Gp& reg : kSaved) a_.push(reg);
    a_.mov(variable(saved_rsp), jit::rsp);
    a_.mov(variable(last_record), jit::rsi);
    a_.mov(cursor_, jit::rdi);
    a_.xor_(zero_.r32(), zero_.r32());
    vector_operation(Inst::kIdPxor, Inst::kIdVpxord, vector_zero_, jit::xmm(vector_zero_));
    const asmjit::Label again = a_.newLabel();
    a_.bind(again);
    write_patches();
    load_inputs();
    const size_t head = a_.offset();
    a_.embed(body.data(), body.size());
    for (unsigned copy = 1; copy < copies_; ++copy) {
      if (spills_cursor_) a_.mov(cursor_, variable(saved_cursor));
      load_inputs();
      a_.embed(body.data(), body.size());
    }
    if (is_chained_) wait_for_results();
    if (spills_cursor_) a_.mov(cursor_, variable(saved_cursor));
    a_.add(cursor_, harness_.record_bytes_);
    a_.cmp(cursor_, variable(last_record));
    a_.jne(again);
    if (has_avx_) a_.vzeroupper();
    a_.mov(jit::rsp, variable(saved_rsp));
    for (size_t i = kSaved.size(); i-- > 0;) a_.pop(kSaved[i]);
    a_.ret();
    return head;
  }

  [[nodiscard]] std::span<const uint8_t> bytes() const { return assembly_.bytes(); }

 private:
  /// Takes the EVEX mnemonic, and uses the oldest encoding that fits.
  void vector_operation(uint32_t sse, uint32_t evex, unsigned to, const asmjit::Operand& from,
                        unsigned bits = 128) {
    const jit::Reg reg = x86::to_asmjit(x86::vector(to, bits));
    const bool needs_evex = bits == 512 || to >= 16 || (from.isReg() && from.id() >= 16);
    const uint32_t vex = sse == Inst::kIdPor    ? Inst::kIdVpor
                         : sse == Inst::kIdPand ? Inst::kIdVpand
                                                : Inst::kIdVpxor;
    has_avx_ ? a_.emit(needs_evex ? evex : vex, reg, reg, from) : a_.emit(sse, reg, from);
  }

  /// The stores are as wide as the program's loads, so that they can be forwarded.
  void write_patches() {
    const jit::Reg copy = x86::to_asmjit(x86::vector(vector_zero_ == 0 ? 1 : 0, vector_bits_));
    for (size_t patch = 0; patch < harness_.patches_; ++patch) {
      const auto start = static_cast<int32_t>(offset_ + 16 + patch * sizeof(CacheLine));
      a_.mov(jit::rax, jit::ptr(cursor_, start));
      for (int32_t i = 0; i < int32_t{kLineBytes}; i += static_cast<int32_t>(copy.size())) {
        a_.emit(move_, copy, jit::ptr(cursor_, start + 8 + i));
        a_.emit(move_, jit::ptr(jit::rax, i), copy);
      }
    }
  }

  void load_inputs() {
    if (spills_cursor_) a_.mov(variable(saved_cursor), cursor_);
    if (harness_.reads_flags_) {
      a_.mov(jit::eax, jit::ptr(cursor_, offset_));
      a_.add(jit::al, 0x7f);
      a_.sahf();
    }
    // If the harness's own registers are inputs, they come last, and do not wait for the results.
    const auto rank = [&](x86::Register reg) {
      if (reg.file == RegisterFile::vector) return reg.index == vector_zero_ ? 1 : 0;
      return reg == x86::gpr(cursor_.id()) ? 2 : reg == x86::gpr(zero_.id()) ? 1 : 0;
    };
    std::ranges::stable_sort(inputs_, {}, [&](const auto& input) { return rank(input.first); });
    for (auto [input, from] : inputs_) {
      const bool waits = is_chained_ && rank(input) == 0;
      if (input.file == RegisterFile::gpr) {
        a_.mov(jit::gpq(input.index), from);
        if (waits) a_.lea(jit::gpq(input.index), jit::ptr(jit::gpq(input.index), zero_));
      } else if (input.file == RegisterFile::mask) {
        a_.kmovq(jit::k(input.index), from);
      } else {
        a_.emit(move_, x86::to_asmjit(x86::vector(input.index, vector_bits_)), from);
        const jit::Reg zero = x86::to_asmjit(x86::vector(vector_zero_, vector_bits_));
        if (waits) vector_operation(Inst::kIdPor, Inst::kIdVpord, input.index, zero, vector_bits_);
      }
    }
  }

  /// Combines registers in a balanced tree, so that none waits much longer than another.
  template <typename Combine>
  static unsigned fold(uint32_t indices, Combine combine) {
    std::vector<unsigned> queue;
    for_each_bit(indices, [&](unsigned index) { queue.push_back(index); });
    for (size_t i = 0; i + 1 < queue.size(); i += 2) {
      combine(queue[i], queue[i + 1]);
      queue.push_back(unsigned{queue[i]});
    }
    return queue.back();
  }

  /// Makes both zeros depend on every output.
  void wait_for_results() {
    const uint32_t gprs = harness_.outputs_.indices(RegisterFile::gpr);
    const uint32_t vectors = harness_.outputs_.indices(RegisterFile::vector);
    const bool gives_flags = harness_.outputs_.flags() != 0;
    const uint32_t movd = has_avx_ ? Inst::kIdVmovd : Inst::kIdMovd;
    if (gives_flags) a_.cmovbe(gprs == 0 ? zero_ : jit::gpq(std::countr_zero(gprs)), jit::rsp);
    if (gprs != 0) {
      const unsigned all = fold(gprs, [&](auto a, auto b) { a_.or_(jit::gpq(a), jit::gpq(b)); });
      a_.mov(zero_.r32(), jit::gpd(all));
    }
    if (harness_.stores_) {
      if (spills_cursor_) a_.mov(cursor_, variable(saved_cursor));
      a_.mov(jit::rax, jit::ptr(cursor_, offset_ + 8));
      a_.or_(zero_.r8(), jit::ptr(jit::rax));
    }
    if (vectors != 0) {
      const unsigned all = fold(vectors, [&](unsigned a, unsigned b) {
        vector_operation(Inst::kIdPor, Inst::kIdVpord, a, jit::xmm(b));
      });
      a_.emit(move_, jit::xmm(vector_zero_), jit::xmm(all));
      vector_operation(Inst::kIdPand, Inst::kIdVpandd, vector_zero_, variable(zeros));
    }
    if (vectors != 0 && takes_.indices(RegisterFile::gpr) != 0) {
      a_.emit(movd, jit::eax, jit::xmm(vector_zero_));
      a_.or_(zero_.r32(), jit::eax);
    }
    a_.and_(zero_.r32(), variable(zeros));
    if (vectors == 0 && takes_.indices(RegisterFile::vector) != 0) {
      a_.emit(movd, jit::xmm(vector_zero_), zero_.r32());
    }
  }

  const Harness& harness_;
  x86::Assembly assembly_;
  jit::Assembler& a_ = assembly_.assembler;
  bool is_chained_;
  unsigned copies_;
  unsigned vector_bits_;
  bool has_avx_ = x86::host_cpu().features.contains({x86::Feature::avx});
  uint32_t move_ = has_avx_ ? Inst::kIdVmovups : Inst::kIdMovups;
  jit::Gp cursor_;
  jit::Gp zero_;
  unsigned vector_zero_ = 0;
  bool spills_cursor_ = false;  ///< The program leaves no register free.
  std::vector<std::pair<x86::Register, jit::Mem>> inputs_;
  RegisterSet takes_;
  int32_t offset_ = 0;  ///< In a record, of what follows the registers.
};

Harness::Loop* Harness::place(const x86::Program& program,
                              std::span<const uint64_t> symbol_addresses, Mode mode,
                              uint64_t offset, uint64_t& free_pages) const {
  const uint64_t body = free_pages + kPageBytes / 2 + offset;
  Writer writer(*this, mode, program);
  const uint64_t entry = body - writer.write(x86::encode(inlined(program), body, symbol_addresses));
  BenchmarkMemory::place_code(entry, writer.bytes());
  free_pages = align_up(entry + writer.bytes().size(), kPageBytes) + kPageBytes;
  return at<Loop>(entry);
}

}  // namespace supo::cost::timing
