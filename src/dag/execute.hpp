// Runs an instruction's semantics on expressions, one lane at a time.
#pragma once

#include <map>
#include <optional>

#include "dag/graph.hpp"
#include "x86/program.hpp"

namespace supo::dag {

/// What a variable of the entry state stands for.
struct Input {
  enum class Kind : uint8_t { reg, flag, symbol };

  Kind kind = Kind::reg;
  x86::RegisterFile file = x86::RegisterFile::gpr;
  uint16_t index = 0;  ///< Of the register, or the Flag, or the SymbolId.
  uint16_t low = 0;    ///< The first bit, in a vector register.

  /// Nothing for a fresh variable, or any other node.
  static std::optional<Input> of(Value value);
  [[nodiscard]] uint64_t key() const;
};

/// The registers and flags. Those that have not been written hold their variables.
class Registers {
 public:
  /// A vector register has a variable for each `granule` bits.
  Registers(Graph& graph, unsigned granule) : graph_(&graph), granule_(granule) {}

  [[nodiscard]] Graph& graph() const { return *graph_; }
  /// `bits` bits, from bit `low` of `reg` up.
  [[nodiscard]] Value read(x86::Register reg, unsigned low, unsigned bits) const;
  [[nodiscard]] Value read(x86::Register reg) const { return read(reg, 0, reg.bits); }
  /// Of the value that the register's lowest byte was written with.
  [[nodiscard]] unsigned natural_width(x86::Register reg) const {
    return std::min<unsigned>(byte({reg.file, reg.index}, 0).whole->bits, reg.bits);
  }
  void write(x86::Register reg, unsigned low, Value value);
  [[nodiscard]] Value flag(x86::Flag flag) const;
  void set_flag(x86::Flag flag, Value value) { flags_[static_cast<size_t>(flag)] = value; }

  /// Takes the `live` values of `other` where `condition` holds.
  void merge(Value condition, const Registers& other, x86::RegisterSet live);

 private:
  using Key = std::pair<x86::RegisterFile, uint8_t>;

  [[nodiscard]] Slice byte(Key reg, unsigned position) const;

  Graph* graph_;
  unsigned granule_;
  std::map<Key, std::vector<Slice>> bytes_;
  std::array<Value, x86::kFlagCount> flags_{};
};

class Memory {
 public:
  virtual ~Memory() = default;

  virtual Value load(Value address, unsigned bits) = 0;
  virtual void store(Value address, Value value) = 0;
};

/// Leaves out the flags that are not in `live_after`, and ignores faults. Gives the condition of a
/// branch, and otherwise null. Throws Unsupported where data chooses the lanes.
Value execute(const x86::Instruction& instruction, x86::RegisterSet live_after,
              Registers& registers, Memory& memory);

}  // namespace supo::dag
