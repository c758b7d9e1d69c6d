#include "tensor_proof/machine.hpp"

#include <algorithm>
#include <cstring>

namespace supo::tensor_proof {
namespace {

using semantics::Block;
using semantics::kNoValue;
using semantics::Node;
using semantics::Op;
using x86::RegisterFile;

constexpr int64_t kFirstMask = 128;
constexpr int64_t kFirstVector = 192;
constexpr int64_t kRegisterBytes = kFirstVector + int64_t{32} * 64;

/// But for rsp.
bool is_callee_saved(unsigned gpr) {
  return gpr < x86::register_count(RegisterFile::gpr) && gpr != x86::rsp &&
         x86::abi::kCalleeSaved.contains(x86::gpr(gpr));
}

[[noreturn]] void fail_to_decide(const Value& condition) {
  if (condition.kind == Value::Kind::data) fail<Unsupported>("it depends on the data");
  fail<Undecided>("its condition could not be followed");
}

Value at_entry(unsigned gpr) { return {Value::Kind::entry, 64, gpr}; }

}  // namespace

int64_t Machine::offset_of(x86::Register reg) {
  if (reg.file == RegisterFile::vector) return kFirstVector + int64_t{64} * reg.index;
  return (reg.file == RegisterFile::mask ? kFirstMask : 0) + int64_t{8} * reg.index +
         (reg.high_byte ? 1 : 0);
}

Machine::Machine(const tensor::Spec& spec, const Code& code, Values& values, Inputs& inputs,
                 Memory& memory)
    : spec_(spec), code_(code), values_(values), memory_(memory) {
  using tensor::Parameter;
  State& state = memory.state;
  state[kRegisters] = Storage(kRegisterBytes);
  forget_flags();
  for (unsigned gpr = 0; gpr <= x86::r15; ++gpr) {
    if (is_callee_saved(gpr)) write(gpr, at_entry(gpr));
  }
  const Value stack = memory.entry_stack_pointer();
  write(x86::rsp, stack);
  for (const auto& [kind, index, place, number] : parameters_of(spec)) {
    const Value value = kind == Parameter::Kind::result   ? memory.address_of_result(index)
                        : kind == Parameter::Kind::array  ? memory.address_of_input(index)
                        : kind == Parameter::Kind::scalar ? inputs.element(index, 0)
                                                          : inputs.length();
    if (place == Parameter::Place::stack) {
      state[kStack].store(static_cast<int64_t>(stack.number) + 8 * (int64_t{number} + 1), value,
                          values);
    } else {
      const x86::Register reg =
          place == Parameter::Place::general ? x86::gpr(number) : x86::vector(number);
      state[kRegisters].store(offset_of(reg), value, values);
    }
  }
}

Value Machine::read(x86::Register reg) {
  return memory_.state[kRegisters].load(offset_of(reg), reg.bits, values_);
}

void Machine::reload_stack_pointer() {
  memory_.set_stack_pointer(read(x86::gpr(x86::rsp)), x86::abi::kRedZone);
}

void Machine::write(x86::Register reg, const Lanes& lanes, bool clears) {
  Storage& registers = memory_.state[kRegisters];
  const int64_t offset = offset_of(reg);
  store_lanes(registers, offset, lanes, values_);
  const unsigned end = clears ? x86::register_bits(reg.file) : 0;
  for (unsigned low = reg.bits; low < end;) {
    const unsigned bits = std::min(low, 64U);
    registers.store(offset + low / 8, number(bits, 0), values_);
    low += bits;
  }
  if (reg.file == RegisterFile::gpr && reg.index == x86::rsp) reload_stack_pointer();
}

bool Machine::decide(const Value& condition) {
  if (condition.kind != Value::Kind::number) fail_to_decide(condition);
  return condition.is(1);
}

Value Machine::offset_by(const Value& address, uint64_t bytes) {
  return values_.apply(Op::add, 64, 0, std::array{address, number(64, bytes)});
}

void Machine::recut(Lanes& lanes, unsigned bits) {
  const unsigned width = lanes[0].bits;
  if (width == bits) return;
  Lanes cut;
  for (size_t i = 0; width < bits && i < lanes.size(); i += bits / width)
    cut.push_back(values_.join({&lanes[i], bits / width}, bits));
  for (size_t i = 0; width > bits && i < lanes.size(); ++i) {
    for (unsigned low = 0; low < width; low += bits)
      cut.push_back(values_.extract(lanes[i], low, bits));
  }
  lanes = cut;
}

const Lanes& Machine::lanes_of(const Block& block, semantics::ValueId id) {
  recut(results_[id], block.type_of(id).bits);
  return results_[id];
}

void Machine::compute_lanewise(const Block& block, const Node& node, Lanes& out) {
  std::array<const Lanes*, 3> operands{};
  size_t count = 0;
  for (; count < operands.size() && node.args.at(count) != kNoValue; ++count)
    operands.at(count) = &lanes_of(block, node.args.at(count));
  std::array<Value, 3> args;
  for (unsigned lane = 0; lane < node.type.lanes; ++lane) {
    // The lanes of a broadcast stay one value.
    bool is_repeat = lane > 0;
    for (size_t i = 0; i < count; ++i) {
      is_repeat = is_repeat && args[i] == (*operands[i])[lane];
      args[i] = (*operands[i])[lane];
    }
    out.push_back(
        is_repeat ? out.back()
                  : values_.apply(node.op, node.type.bits, node.immediate, {args.data(), count}));
  }
  if (node.op == Op::bit_and && !out[0].is_known() && node.type == semantics::Type{64} &&
      args[0].kind == Value::Kind::linear && args[1].kind == Value::Kind::number)
    out[0] = memory_.align_stack(args[0], args[1].number);
}

void Machine::rearrange(const Block& block, const Node& node, Lanes& out) {
  const Lanes& first = lanes_of(block, node.args[0]);
  const Lanes& second = node.args[1] == kNoValue ? first : lanes_of(block, node.args[1]);
  const size_t count = first.size() + (node.args[1] == kNoValue ? 0 : second.size());
  const auto source = [&](size_t i) {
    return i < first.size() ? first[i] : second[i - first.size()];
  };
  for (unsigned i = 0; i < node.type.lanes; ++i) {
    if (node.op == Op::permute) {
      const Value index = lanes_of(block, node.args[2])[i];
      out.push_back(index.kind == Value::Kind::number ? source(index.number % count)
                                                      : unknown(node.type.bits));
    } else if (node.op == Op::from_mask) {
      out.push_back(values_.extract(first[0], i, 1));
    } else {
      out.push_back(source(node.op == Op::shuffle ? block.data_of(node)[i]
                           : node.op == Op::slice ? node.immediate + i
                                                  : 0));
    }
  }
}

/// A masked load or store, a gather or a scatter.
void Machine::access_lanes(const Block& block, const Node& node, Lanes& out) {
  const bool stores = node.op == Op::store || node.op == Op::scatter;
  const bool is_indexed = node.op == Op::gather || node.op == Op::scatter;
  const semantics::ValueId stored = node.args[is_indexed ? 3 : 2];
  const semantics::Type type = stores ? block.type_of(stored) : node.type;
  const Value address = lanes_of(block, node.args[0])[0];
  const Lanes& mask = lanes_of(block, node.args[is_indexed ? 2 : 1]);
  for (unsigned i = 0; i < type.lanes; ++i) {
    Lanes lane{number(type.bits, 0)};
    if (decide(mask[i])) {
      const Value index = is_indexed ? lanes_of(block, node.args[1])[i] : number(64, i);
      const Value scale = number(64, is_indexed ? uint64_t{1} << node.immediate : type.bits / 8U);
      const Value wide =
          index.bits == 64 ? index : values_.apply(Op::sign_extend, 64, 0, {&index, 1});
      const Value offset = values_.apply(Op::mul, 64, 0, std::array{wide, scale});
      const Value place = values_.apply(Op::add, 64, 0, std::array{address, offset});
      if (stores) memory_.store(place, {lanes_of(block, stored)[i]});
      if (!stores) memory_.load(place, type.bits / 8U, lane);
      recut(lane, type.bits);
    }
    out.push_back(lane[0]);
  }
}

void Machine::compute(const Block& block, const Node& node, Lanes& out) {
  const auto [bits, count] = node.type;
  out.clear();
  switch (node.op) {
    case Op::constant: return out.assign(count, number(bits, node.immediate));
    case Op::literal:
      for (unsigned i = 0; i < count; ++i) {
        uint64_t word = 0;
        std::memcpy(&word, block.data_of(node) + size_t{i} * bits / 8, bits / 8U);
        out.push_back(number(bits, word));
      }
      return;
    case Op::symbol: return out.push_back(memory_.address_of_symbol(node.immediate));
    case Op::read:
      if (node.reg.file != RegisterFile::vector) return out.push_back(read(node.reg));
      return load_lanes(memory_.state[kRegisters], offset_of(node.reg), node.reg.bits / 8U, values_,
                        out);
    case Op::read_flag: return out.push_back(flags_.at(node.immediate));
    case Op::load:
      if (node.args[1] != kNoValue) return access_lanes(block, node, out);
      return memory_.load(lanes_of(block, node.args[0])[0], node.type.total_bits() / 8, out);
    case Op::gather: return access_lanes(block, node, out);
    case Op::bitcast: out = results_[node.args[0]]; return;
    case Op::to_mask: {
      const Lanes& conditions = lanes_of(block, node.args[0]);
      return out.push_back(values_.join({conditions.data(), conditions.size()}, 64));
    }
    case Op::slice:
    case Op::splat:
    case Op::shuffle:
    case Op::permute:
    case Op::from_mask: return rearrange(block, node, out);
    default:
      if (semantics::is_lanewise(node.op)) return compute_lanewise(block, node, out);
      return out.assign(count, unknown(bits));
  }
}

void Machine::perform(const Block& block, const Node& node) {
  const auto condition = [&](size_t arg) {
    return node.args.at(arg) == kNoValue ? number(1, 1) : results_[node.args.at(arg)][0];
  };
  switch (node.op) {
    case Op::write:
    case Op::write_and_clear:
      return write(node.reg, results_[node.args[0]], node.op == Op::write_and_clear);
    case Op::write_flag:
    case Op::undefine_flag: {
      if (node.immediate == static_cast<uint64_t>(x86::Flag::df))
        fail<Unsupported>("it is not followed");
      const bool defines = node.op == Op::write_flag;
      const Value when = condition(defines ? 1 : 0);
      if (!when.is(0))
        flags_.at(node.immediate) = defines && when.is(1) ? condition(0) : unknown(1);
      return;
    }
    case Op::store:
    case Op::scatter: {
      if (node.args[1] == kNoValue)
        return memory_.store(lanes_of(block, node.args[0])[0], results_[node.args[2]]);
      Lanes unused;
      return access_lanes(block, node, unused);
    }
    case Op::fault_if:
      if (decide(condition(0))) fail<Unsupported>("it faults");
      return;
    default: fail<Unsupported>("it is not followed");
  }
}

Value Machine::interpret(const Block& block) {
  if (results_.size() < block.nodes.size()) results_.resize(block.nodes.size());
  for (size_t i = 0; i < block.nodes.size(); ++i) {
    const Node& node = block.nodes[i];
    if (node.op == Op::branch_if) return results_[node.args[0]][0];
    node.type.bits == 0 ? perform(block, node) : compute(block, node, results_[i]);
  }
  return number(1, 0);
}

std::vector<size_t> Machine::straight_path(size_t from) const {
  const std::vector<x86::Instruction>& code = code_.program.code;
  std::vector path{from};
  while (path.back() + 1 < code.size() || code[path.back()].jumps_within()) {
    const x86::Instruction& last = code[path.back()];
    const x86::Flow flow = last.form().flow;
    const bool jumps = flow == x86::Flow::jump && last.jumps_within();
    const cfg::Loop* const loop = code_.graph.loop_of(static_cast<cfg::Node>(path.back()));
    if ((!jumps && flow != x86::Flow::next && flow != x86::Flow::call) ||
        (loop != nullptr && loop->head == path.back()) || path.size() > code.size())
      break;
    path.push_back(jumps ? static_cast<size_t>(last.immediate) : path.back() + 1);
  }
  return path;
}

size_t Machine::run_both_sides(size_t branch, const Value& is_taken) {
  const x86::Instruction& instruction = code_.program.code[branch];
  if (!instruction.jumps_within()) fail_to_decide(is_taken);
  const std::array paths{straight_path(static_cast<size_t>(instruction.immediate)),
                         straight_path(branch + 1)};
  const auto join = std::ranges::find_first_of(paths[0], paths[1]);
  if (join == paths[0].end()) fail_to_decide(is_taken);
  const State before = memory_.state;
  const auto flags = flags_;
  const auto run = [&](const std::vector<size_t>& path) {
    std::tie(memory_.state, flags_) = std::tie(before, flags);
    reload_stack_pointer();
    for (auto index = path.begin(); *index != *join; ++index) step(*index);
    return memory_.state;
  };
  const bool noted_uses = std::exchange(memory_.notes_uses, false);
  State taken = run(paths[0]);
  run(paths[1]);
  memory_.notes_uses = noted_uses;
  for (size_t storage = 0; storage < taken.size(); ++storage) {
    Storage& merged = memory_.state[storage];
    merged.reach(taken[storage].begin());
    taken[storage].reach(merged.begin());
    for (int64_t offset = merged.begin(); offset < merged.end();
         offset += merged.at(offset).bits / 8) {
      const Value other = merged.at(offset);
      const Value then = taken[storage].load(offset, other.bits, values_);
      if (then != other)
        merged.store(offset,
                     values_.apply(Op::select, other.bits, 0, std::array{is_taken, then, other}),
                     values_);
    }
  }
  forget_flags();
  reload_stack_pointer();
  return *join;
}

void Machine::fill(const Value& address, const Value& element, const Value& count) {
  if (count.kind != Value::Kind::number) fail<Undecided>("its count could not be followed");
  for (uint64_t i = 0; i < count.number; ++i)
    memory_.store(offset_by(address, i * element.bits / 8), {element});
}

void Machine::repeat_store(unsigned bytes) {
  const Value address = read(x86::gpr(x86::rdi));
  const Value count = read(x86::gpr(x86::rcx));
  fill(address, read(x86::gpr(x86::rax, 8 * bytes)), count);
  write(x86::rdi, offset_by(address, count.number * bytes));
  write(x86::rcx, number(64, 0));
}

std::optional<Value> Machine::library_result(std::string_view name) {
  constexpr std::array<std::string_view, 3> kFunctions{"expf", "logf", "tanhf"};
  const auto argument = [&](unsigned index) {
    return memory_.state[kRegisters].load(offset_of(x86::vector(index)), 32, values_);
  };
  const Value x = argument(0);
  if (const auto* const found = std::ranges::find(kFunctions, name); found != kFunctions.end()) {
    if (x.kind != Value::Kind::data && x.kind != Value::Kind::number) return unknown(32);
    return values_.data(values_.expressions.function(
        static_cast<Function>(found - kFunctions.begin()), values_.expression_of(x)));
  }
  if (name != "fmaxf" && name != "fminf") return std::nullopt;
  const Value y = argument(1);
  const Value is_less = values_.apply(Op::float_less, 1, 0, std::array{x, y});
  return values_.apply(Op::select, 32, 0,
                       name == "fmaxf" ? std::array{is_less, y, x} : std::array{is_less, x, y});
}

void Machine::call(const x86::Instruction& instruction) {
  const x86::Symbol& callee = code_.program.symbols.at(instruction.address.symbol);
  const Value stack = read(x86::gpr(x86::rsp));
  const bool is_target = code_.role == Role::target;
  const std::optional<Value> result = is_target ? library_result(callee.name) : std::nullopt;
  if ((callee.name != "memset" && !result) || callee.kind != x86::Symbol::Kind::global ||
      callee.is_local || stack.number % 16 != 0) {
    fail<Unsupported>("it calls '{}', {}", callee.name,
                      is_target ? "which is none of expf, logf, tanhf, sqrtf, fmaxf and fminf"
                                : "and a kernel calls nothing");
  }
  const Value address = read(x86::gpr(x86::rdi));
  memory_.set_stack_pointer(stack, 0);
  if (!result) fill(address, read(x86::gpr(x86::rsi, 8)), read(x86::gpr(x86::rdx)));
  Storage& registers = memory_.state[kRegisters];
  for (unsigned word = 0; word < kRegisterBytes / 8; ++word) {
    if (!is_callee_saved(word)) registers.store(int64_t{8} * word, unknown(64), values_);
  }
  forget_flags();
  write(x86::rsp, stack);
  registers.store(offset_of(result ? x86::vector(0) : x86::gpr(x86::rax)), result.value_or(address),
                  values_);
}

void Machine::check_return() {
  bool is_restored = read(x86::gpr(x86::rsp)) == memory_.entry_stack_pointer();
  for (unsigned gpr = 0; gpr <= x86::r15; ++gpr)
    is_restored &= !is_callee_saved(gpr) || read(x86::gpr(gpr)) == at_entry(gpr);
  if (!is_restored) fail<Unsupported>("it does not restore its caller's registers");
  if (const tensor::Result& last = spec_.results.back(); spec_.c && !last.overwrites) {
    memory_.store(memory_.address_of_result(spec_.results.size() - 1),
                  {memory_.state[kRegisters].load(offset_of(x86::vector(0)),
                                                  8 * size_of(last.array.type), values_)});
  }
}

std::optional<size_t> Machine::step(size_t index) {
  const x86::Instruction& instruction = code_.program.code[index];
  const x86::Flow flow = instruction.form().flow;
  if (const auto repeated = code_.fills.find(index); repeated != code_.fills.end()) {
    repeat_store(repeated->second);
  } else if (flow == x86::Flow::call) {
    call(instruction);
  } else if (flow == x86::Flow::ret) {
    if (instruction.form().operand_count != 0) fail<Unsupported>("it pops its arguments");
    check_return();
    return std::nullopt;
  } else if (const Value is_taken = interpret(code_.blocks[index]);
             is_taken.kind == Value::Kind::data || (!is_taken.is_known() && !memory_.has_data())) {
    return run_both_sides(index, is_taken);
  } else if (decide(is_taken) || flow == x86::Flow::jump || flow == x86::Flow::trap) {
    if (!instruction.jumps_within()) fail<Unsupported>("it does not return");
    return static_cast<size_t>(instruction.immediate);
  }
  return index + 1;
}

}  // namespace supo::tensor_proof
