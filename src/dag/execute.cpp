#include "dag/execute.hpp"

#include <algorithm>

#include "semantics/lift.hpp"
#include "support/error.hpp"

namespace supo::dag {
namespace {

using semantics::kNoValue;
using x86::RegisterFile;
using Lanes = std::vector<Value>;

class LaneInterpreter {
 public:
  LaneInterpreter(const x86::Instruction& instruction, Registers& registers, Memory& memory)
      : block_(semantics::lift(instruction)),
        graph_(registers.graph()),
        registers_(registers),
        memory_(memory),
        values_(block_.nodes.size()) {}

  Value run(x86::RegisterSet live_after) && {
    std::vector<bool> is_needed(block_.nodes.size());
    for (size_t i = block_.nodes.size(); i-- > 0;) {
      const semantics::Node& node = block_.nodes[i];
      const bool sets_flag = node.op == Op::write_flag || node.op == Op::undefine_flag;
      if (node.type.bits == 0 && node.op != Op::fault_if)
        is_needed[i] = !sets_flag || live_after.overlaps(static_cast<x86::Flag>(node.immediate));
      for (const semantics::ValueId arg : node.args) {
        if (is_needed[i] && arg != kNoValue) is_needed[arg] = true;
      }
    }
    for (size_t i = 0; i < block_.nodes.size(); ++i) {
      const semantics::Node& node = block_.nodes[i];
      if (!is_needed[i]) continue;
      if (node.op == Op::branch_if) return values_[node.args[0]][0];
      if (node.type.bits == 0) perform(node);
      for (unsigned lane = 0; node.type.bits != 0 && lane < node.type.lanes; ++lane)
        values_[i].push_back(compute(node, lane));
    }
    return nullptr;
  }

 private:
  [[nodiscard]] const Lanes& arg(const semantics::Node& node, size_t position) const {
    return values_[node.args.at(position)];
  }

  static uint64_t known(Value value) {
    if (!value->is_constant()) fail<Unsupported>("data chooses the lanes of a vector");
    return value->immediate;
  }

  [[nodiscard]] bool is_accessed(const semantics::Node& access, unsigned lane) const {
    return access.args[1] == kNoValue || known(arg(access, 1)[lane]) != 0;
  }

  /// Of the first argument, followed by the second.
  [[nodiscard]] Value either(const semantics::Node& node, uint64_t index) const {
    const Lanes& first = arg(node, 0);
    index %= first.size() + (node.args[1] == kNoValue ? 0 : arg(node, 1).size());
    return index < first.size() ? first[index] : arg(node, 1)[index - first.size()];
  }

  /// Data may choose among constants.
  Value permuted(const semantics::Node& node, Value index) {
    if (index->is_constant()) return either(node, index->immediate);
    const size_t count = arg(node, 0).size() * (node.args[1] == kNoValue ? 1 : 2);
    Bytes table;
    for (size_t i = 0; i < count; ++i) {
      for (unsigned low = 0; low < node.type.bits; low += 8)
        table.push_back(static_cast<uint8_t>(known(either(node, i)) >> low));
    }
    const Value element = graph_.resize(graph_.apply(Op::bit_and, index, count - 1), 64);
    return graph_.lookup(table, graph_.apply(Op::mul, element, node.type.bits / 8U),
                         node.type.bits);
  }

  Value compute(const semantics::Node& node, unsigned lane) {
    const unsigned bits = node.type.bits;
    switch (node.op) {
      case Op::constant: return graph_.constant(bits, node.immediate);
      case Op::literal: {
        uint64_t number = 0;
        std::copy_n(block_.data_of(node) + lane * std::max(bits / 8, 1U), std::max(bits / 8, 1U),
                    reinterpret_cast<uint8_t*>(&number));
        return graph_.constant(bits, number);
      }
      case Op::undefined: return graph_.constant(bits, 0);
      case Op::symbol:
        return graph_.variable(
            64, Input{Input::Kind::symbol, {}, static_cast<uint16_t>(node.immediate)}.key());
      case Op::read: return registers_.read(node.reg, lane * bits, bits);
      case Op::read_flag: return registers_.flag(static_cast<x86::Flag>(node.immediate));
      case Op::load:
        if (!is_accessed(node, lane)) return graph_.constant(bits, 0);
        return memory_.load(graph_.apply(Op::add, arg(node, 0)[0], lane * bits / 8), bits);
      case Op::bitcast: return recut(arg(node, 0), lane * bits, bits);
      case Op::slice: return arg(node, 0)[node.immediate + lane];
      case Op::splat: return arg(node, 0)[0];
      case Op::shuffle: return either(node, block_.data_of(node)[lane]);
      case Op::permute: return permuted(node, arg(node, 2)[lane]);
      case Op::to_mask: return graph_.resize(graph_.concat(arg(node, 0)), 64);
      case Op::from_mask: return graph_.extract(arg(node, 0)[0], lane, 1);
      default: break;
    }
    if (!semantics::is_lanewise(node.op) || node.op == Op::unspecified)
      fail<Unsupported>("it has an instruction whose lanes cannot be followed");
    Lanes args;
    for (size_t i = 0; i < node.args.size() && node.args[i] != kNoValue; ++i)
      args.push_back(arg(node, i)[lane]);
    return graph_.apply(node.op, bits, std::move(args), node.immediate);
  }

  Value recut(const Lanes& lanes, unsigned low, unsigned bits) {
    const unsigned width = lanes[0]->bits;
    if (bits <= width) return graph_.extract(lanes[low / width], low % width, bits);
    return graph_.concat(std::span(lanes).subspan(low / width, bits / width));
  }

  void perform(const semantics::Node& node) {
    const auto flag = static_cast<x86::Flag>(node.immediate);
    switch (node.op) {
      case Op::write_flag: {
        const Value value = arg(node, 0)[0];
        return registers_.set_flag(
            flag, node.args[1] == kNoValue
                      ? value
                      : graph_.select(arg(node, 1)[0], value, registers_.flag(flag)));
      }
      case Op::undefine_flag: return;
      case Op::store:
        for (unsigned lane = 0; lane < arg(node, 2).size(); ++lane) {
          const Value value = arg(node, 2)[lane];
          if (is_accessed(node, lane))
            memory_.store(graph_.apply(Op::add, arg(node, 0)[0], lane * value->bits / 8), value);
        }
        return;
      case Op::write:
      case Op::write_and_clear: return write(node);
      default: fail<Unsupported>("it scatters");
    }
  }

  void write(const semantics::Node& node) {
    unsigned low = 0;
    for (const Value lane : arg(node, 0)) {
      registers_.write(node.reg, low, lane);
      low += lane->bits;
    }
    while (node.op == Op::write_and_clear && low < x86::register_bits(node.reg.file)) {
      const unsigned bits = 64 - low % 64;
      registers_.write(node.reg, low, graph_.constant(bits, 0));
      low += bits;
    }
  }

  const semantics::Block block_;
  Graph& graph_;
  Registers& registers_;
  Memory& memory_;
  std::vector<Lanes> values_;
};

}  // namespace

uint64_t Input::key() const {
  return static_cast<uint64_t>(kind) << 28 | static_cast<uint64_t>(file) << 26 |
         uint64_t{low} << 16 | index;
}

std::optional<Input> Input::of(Value value) {
  const uint64_t key = value->immediate;
  if (!value->is_variable() || key >= Graph::kFirstFreshKey) return std::nullopt;
  return Input{static_cast<Kind>(key >> 28), static_cast<RegisterFile>(key >> 26 & 3),
               static_cast<uint16_t>(key), static_cast<uint16_t>(key >> 16 & 0x3ff)};
}

Slice Registers::byte(Key reg, unsigned position) const {
  if (const auto written = bytes_.find(reg); written != bytes_.end()) {
    if (written->second[position].whole != nullptr) return written->second[position];
  }
  const unsigned bits = reg.first == RegisterFile::vector ? granule_ : 64;
  const unsigned low = 8 * position % bits;
  const Input input{Input::Kind::reg, reg.first, reg.second,
                    static_cast<uint16_t>(8 * position - low)};
  return {graph_->variable(bits, input.key()), low};
}

Value Registers::read(x86::Register reg, unsigned low, unsigned bits) const {
  std::array<Slice, 8> slices;
  for (unsigned i = 0; i < bits / 8; ++i)
    slices.at(i) = byte({reg.file, reg.index}, low / 8 + i + (reg.high_byte ? 1 : 0));
  return graph_->join(std::span(slices).first(bits / 8));
}

void Registers::write(x86::Register reg, unsigned low, Value value) {
  std::vector<Slice>& slices = bytes_[{reg.file, reg.index}];
  slices.resize(x86::register_bits(reg.file) / 8);
  for (unsigned i = 0; i < value->bits / 8; ++i)
    slices[low / 8 + i + (reg.high_byte ? 1 : 0)] = {value, 8 * i};
}

Value Registers::flag(x86::Flag flag) const {
  const Value value = flags_[static_cast<size_t>(flag)];
  if (value != nullptr) return value;
  if (flag == x86::Flag::df) return graph_->constant(1, 0);
  return graph_->variable(1, Input{Input::Kind::flag, {}, static_cast<uint16_t>(flag)}.key());
}

void Registers::merge(Value condition, const Registers& other, x86::RegisterSet live) {
  for (const RegisterFile file : x86::kRegisterFiles) {
    for_each_bit(live.indices(file), [&](uint8_t index) {
      const Key key{file, index};
      if (!bytes_.contains(key) && !other.bytes_.contains(key)) return;
      const x86::Register reg = x86::whole_register(file, index);
      // A choice is as wide as the values that the code has put there.
      for (unsigned low = 0, bits = 0; low < reg.bits; low += bits) {
        bits = std::max(byte(key, low / 8).whole->bits, other.byte(key, low / 8).whole->bits);
        bits = std::min(bits, 64 - low % 64);
        write(reg, low,
              graph_->select(condition, other.read(reg, low, bits), read(reg, low, bits)));
      }
    });
  }
  for_each_bit(live.flags(), [&](unsigned index) {
    const auto each = static_cast<x86::Flag>(index);
    set_flag(each, graph_->select(condition, other.flag(each), flag(each)));
  });
}

Value execute(const x86::Instruction& instruction, x86::RegisterSet live_after,
              Registers& registers, Memory& memory) {
  return LaneInterpreter(instruction, registers, memory).run(live_after);
}

}  // namespace supo::dag
