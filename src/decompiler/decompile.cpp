// Lifts machine code to C, one basic block at a time. A block is run on expressions, so flags and
// scratch registers vanish, and then what is live after it is assigned:
//
//   1: movzx edx, byte ptr [rdi+rcx]      L2:;
//      add eax, edx                         uint8_t t1 = MEM8(rdi + rcx);
//      inc rcx                              rax = (uint32_t)rax + (uint32_t)t1;
//      cmp rcx, rsi                         rcx = rcx + 1ul;
//      jb 1b                                if (rcx < rsi) goto L2;
//
// A vector register is a variable for each lane, and a function's frame is an array.
#include "decompiler/decompile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "binary/frame.hpp"
#include "dag/execute.hpp"
#include "dag/liveness.hpp"
#include "decompiler/expressions.hpp"
#include "decompiler/interface.hpp"
#include "support/error.hpp"

namespace supo::decompiler {
namespace {

using dag::Op;
using dag::Value;
using x86::Flow;
using x86::RegisterSet;

constexpr size_t kMostInstructions = 2000;
constexpr size_t kLongestExpression = 70;

struct Access {
  Value address = nullptr;
  Value value = nullptr;
  bool is_store = false;
};

class AccessList final : public dag::Memory {
 public:
  explicit AccessList(dag::Graph& graph) : graph_(graph) {}

  Value load(Value address, unsigned bits) override {
    return all.emplace_back(address, graph_.fresh(bits)).value;
  }
  void store(Value address, Value value) override { all.push_back({address, value, true}); }

  std::vector<Access> all;

 private:
  dag::Graph& graph_;
};

class Decompiler {
 public:
  explicit Decompiler(const region::Region& region)
      : program_(region.body.program),
        contract_(region.contract),
        interface_(region),
        liveness_(program_, contract_, interface_.results()),
        frames_(contract_.owns_frame ? binary::trace_frames(program_)
                                     : decltype(frames_)(program_.code.size())),
        labels_(x86::jump_targets(program_.code)) {}

  std::string run() && {
    if (program_.code.size() > kMostInstructions) fail<Unsupported>("it is too long");
    for (size_t first = 0, end = 0; first < program_.code.size(); first = end) {
      end = first + 1;
      while (end < program_.code.size() && !labels_.contains(end) &&
             program_.code[end - 1].form().flow == Flow::next) {
        ++end;
      }
      write_block(first, end);
    }
    const RegisterSet inputs = liveness_.before[0] - frame_pointers(0) - saved_registers(0);
    std::string text = data_ + interface_.opening(variables_, inputs);
    if (frame_bytes_ > 0) {
      text += fmt::format("  _Alignas(16) char stack[{0}], *const frame = stack + {0};\n",
                          frame_bytes_);
    }
    return text + body_ + "}\n";
  }

 private:
  [[nodiscard]] std::optional<int64_t> frame_offset(size_t instruction, unsigned gpr) const {
    const std::optional<binary::Frame>& frame = frames_[instruction];
    const auto value = frame ? frame->registers.at(gpr) : std::nullopt;
    if (frame && gpr == x86::rsp && (!value || value->origin != x86::rsp))
      fail<Unsupported>("it aligns its stack");
    return value && value->origin == x86::rsp ? std::optional(value->offset) : std::nullopt;
  }

  [[nodiscard]] RegisterSet frame_pointers(size_t instruction) const {
    RegisterSet pointers;
    for (unsigned gpr = 0; gpr < 16; ++gpr) {
      if (frame_offset(instruction, gpr)) pointers |= x86::gpr(gpr);
    }
    return pointers;
  }

  /// Those that still hold the caller's values, which the code only saves and restores.
  [[nodiscard]] RegisterSet saved_registers(size_t instruction) const {
    RegisterSet saved;
    for (unsigned gpr = 0; frames_[instruction] && gpr < 16; ++gpr) {
      if (frames_[instruction]->registers.at(gpr) == binary::FrameValue{gpr})
        saved |= x86::gpr(gpr);
    }
    return saved & (x86::abi::kCalleeSaved - contract_.inputs);
  }

  void write_block(size_t first, size_t end) {
    const dag::Registers entry(graph_, interface_.granule());
    dag::Registers registers = entry;
    for (unsigned gpr = 0; gpr < 16; ++gpr) {
      if (const auto offset = frame_offset(first, gpr))
        registers.write(x86::gpr(gpr), 0,
                        graph_.apply(Op::add, frame_, static_cast<uint64_t>(*offset)));
    }
    AccessList accesses(graph_);
    Value condition = nullptr;
    for (size_t i = first; i < end; ++i)
      condition = execute(program_.code[i], liveness_.after[i], registers, accesses);
    std::erase_if(accesses.all, [&](const Access& access) {
      const std::optional<dag::Input> input = dag::Input::of(access.value);
      return input && input->kind == dag::Input::Kind::reg &&
             input->file == x86::RegisterFile::gpr &&
             saved_registers(first).overlaps(x86::gpr(input->index));
    });

    std::vector<std::pair<Value, Value>> assignments;
    for (const auto& [variable, value] :
         interface_.values_in(live_after(end - 1), entry, registers)) {
      if (value != variable) assignments.emplace_back(variable, value);
    }
    if (labels_.contains(first)) body_ += fmt::format("L{}:;\n", first);
    writer_ = {};
    pending_.clear();
    for (const auto& [variable, value] : assignments) pending_.push_back(value);
    if (condition != nullptr) pending_.push_back(condition);
    write_accesses(accesses.all);
    for (const auto& [variable, value] : assignments) assign(variable, value);
    write_control(end - 1, condition);
  }

  [[nodiscard]] RegisterSet live_after(size_t last) const {
    const x86::Instruction& instruction = program_.code[last];
    const Flow flow = instruction.form().flow;
    RegisterSet live = dag::is_exit(instruction) ? interface_.passed(instruction) : RegisterSet();
    const auto add = [&](size_t next) { live |= liveness_.before[next] - frame_pointers(next); };
    if (flow == Flow::next || flow == Flow::branch) add(last + 1);
    if (instruction.jumps_within()) add(static_cast<size_t>(instruction.immediate));
    return live;
  }

  void write_accesses(std::vector<Access>& accesses) {
    std::vector<Value> roots = pending_;
    uses_.clear();
    for (size_t i = accesses.size(); i-- > 0;) {
      const Access& access = accesses[i];
      while (!roots.empty()) count_use(roots);
      if (!access.is_store && !uses_.contains(access.value)) {
        accesses.erase(accesses.begin() + static_cast<ptrdiff_t>(i));
        continue;
      }
      roots = {access.address};
      if (access.is_store) roots.push_back(access.value);
    }
    while (!roots.empty()) count_use(roots);
    for (const auto& [address, value, is_store] : accesses) {
      const std::string place = fmt::format("MEM{}({})", value->bits, address_text(address));
      if (is_store) {
        const std::string stored = text_of(value);
        body_ += fmt::format("  {} = {};\n", place, stored);
      } else {
        declare(value, place);
      }
    }
  }

  void count_use(std::vector<Value>& roots) {
    const Value value = roots.back();
    roots.pop_back();
    if (++uses_[value] == 1) roots.insert(roots.end(), value->args.begin(), value->args.end());
  }

  std::string address_text(Value address) {
    const bool has_offset = address->is(Op::add) && address->args[1]->is_constant();
    if ((has_offset ? address->args[0] : address) != frame_) return text_of(address);
    const int64_t offset = has_offset ? static_cast<int64_t>(address->args[1]->immediate) : 0;
    if (offset >= 0) fail<Unsupported>("it has arguments on the stack");
    frame_bytes_ = std::max(frame_bytes_, align_up(-offset, 16) + 8);
    return fmt::format("frame - {}", -offset);
  }

  void declare(Value value, const std::string& text) {
    const std::string name = fmt::format("t{}", ++temporaries_);
    body_ += fmt::format("  {} {} = {};\n", type_name(value->bits), name, text);
    writer_.name(value, name);
  }

  /// First gives a name to each part that is shared or long.
  std::string text_of(Value root) {
    if (writer_.is_named(root)) return writer_(root);
    if (root->is_variable()) writer_.name(root, name_of(root));
    if (root->is(Op::add) && root->args[0] == frame_) address_text(root);
    for (const Value arg : root->args) {
      const std::string text = text_of(arg);
      const bool is_trivial = arg->args.empty() || (arg->is_resize() && text.size() < 20);
      if (!writer_.is_named(arg) && !is_trivial &&
          (uses_[arg] > 1 || text.size() > kLongestExpression))
        declare(arg, text);
    }
    return writer_(root);
  }

  std::string name_of(Value variable) {
    const std::optional<dag::Input> input = dag::Input::of(variable);
    if (!input) return "(uint64_t)frame";
    if (input->kind == dag::Input::Kind::symbol) return "(uint64_t)" + declare_symbol(input->index);
    variables_.insert(variable);
    return Interface::name_of(variable);
  }

  std::string declare_symbol(x86::SymbolId id) {
    const x86::Symbol& symbol = program_.symbols[id];
    if (symbol.kind == x86::Symbol::Kind::thread_base)
      fail<Unsupported>("it uses thread-local data");
    const std::string name = fmt::format("{}{}", kSymbolPrefix, id);
    if (symbols_.insert(id).second) {
      data_ += fmt::format("extern {}char {}[];\n",
                           symbol.kind == x86::Symbol::Kind::global ? "" : "const ", name);
    }
    return name;
  }

  /// The assignments of a block happen at once, so one that is read later is copied first.
  void assign(Value variable, Value value) {
    const std::string text = text_of(value);
    const std::string name = name_of(variable);
    pending_.erase(pending_.begin());
    const bool is_widened = value->is(Op::zero_extend) && !writer_.is_named(value->args[0]) &&
                            !value->args[0]->is_constant();
    const Value narrow = is_widened ? value->args[0] : nullptr;
    const auto reads_old = [&](const auto& self, Value part) -> bool {
      if (part == variable) return true;
      if (part == value || part == narrow || (writer_.is_named(part) && !part->is_variable()))
        return false;
      return std::ranges::any_of(part->args, [&](Value arg) { return self(self, arg); });
    };
    if (std::ranges::any_of(pending_, [&](Value later) { return reads_old(reads_old, later); }))
      declare(variable, name);
    body_ += fmt::format("  {} = {};\n", name, text);
    if (value->args.empty()) return;
    writer_.name(value, name);
    if (is_widened) writer_.name(narrow, fmt::format("({}){}", type_name(narrow->bits), name));
  }

  void write_control(size_t last, Value condition) {
    const x86::Instruction& instruction = program_.code[last];
    if (instruction.form().flow == Flow::next) return;
    const std::string action = instruction.jumps_within()
                                   ? fmt::format("goto L{};", instruction.immediate)
                                   : interface_.leave(instruction, graph_, variables_);
    if (condition == nullptr) {
      body_ += fmt::format("  {}\n", action);
    } else {
      const std::string test = text_of(condition);
      body_ += fmt::format("  if ({}) {}\n", test, action);
    }
  }

  const x86::Program& program_;
  const contract::Contract& contract_;
  const Interface interface_;
  const dag::Liveness liveness_;
  const std::vector<std::optional<binary::Frame>> frames_;
  const std::set<size_t> labels_;
  dag::Graph graph_;
  const Value frame_ = graph_.fresh(64);  ///< The entry rsp.

  std::string data_;
  std::string body_;
  Interface::Variables variables_;
  std::set<x86::SymbolId> symbols_;
  uint64_t frame_bytes_ = 0;
  unsigned temporaries_ = 0;

  // Of the current block.
  ExpressionWriter writer_;
  std::map<Value, unsigned> uses_;
  std::vector<Value> pending_;  ///< What is yet to be assigned, and the condition.
};

}  // namespace

std::string decompile(const region::Region& region) { return Decompiler(region).run(); }

}  // namespace supo::decompiler
