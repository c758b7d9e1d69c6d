// Runs a kernel on symbols, one instruction at a time. It has one path: where data chooses
// between two straight ones that meet again, both are run, and their states are merged.
#pragma once

#include "tensor_proof/code.hpp"
#include "tensor_proof/memory.hpp"

namespace supo::tensor_proof {

class Machine {
 public:
  /// It starts at the entry, with the specification's arguments.
  Machine(const tensor::Spec& spec, const Code& code, Values& values, Inputs& inputs,
          Memory& memory);

  /// Runs one instruction, and gives the next, or nothing once it has returned as the ABI requires.
  std::optional<size_t> step(size_t index);
  void forget_flags() { flags_.fill(unknown(1)); }
  /// For when the state has been replaced.
  void reload_stack_pointer();

 private:
  static int64_t offset_of(x86::Register reg);
  Value read(x86::Register reg);
  void write(x86::Register reg, const Lanes& lanes, bool clears);
  void write(unsigned gpr, const Value& value) { write(x86::gpr(gpr), {value}, false); }

  /// Whether a branch is taken.
  Value interpret(const semantics::Block& block);
  /// The instructions from here up to the next branch or return.
  [[nodiscard]] std::vector<size_t> straight_path(size_t from) const;
  /// Gives the instruction at which the two sides meet.
  size_t run_both_sides(size_t branch, const Value& is_taken);
  const Lanes& lanes_of(const semantics::Block& block, semantics::ValueId id);
  void recut(Lanes& lanes, unsigned bits);
  void compute(const semantics::Block& block, const semantics::Node& node, Lanes& out);
  void compute_lanewise(const semantics::Block& block, const semantics::Node& node, Lanes& out);
  void rearrange(const semantics::Block& block, const semantics::Node& node, Lanes& out);
  void access_lanes(const semantics::Block& block, const semantics::Node& node, Lanes& out);
  void perform(const semantics::Block& block, const semantics::Node& node);
  static bool decide(const Value& condition);
  Value offset_by(const Value& address, uint64_t bytes);

  void fill(const Value& address, const Value& element, const Value& count);
  void repeat_store(unsigned bytes);
  std::optional<Value> library_result(std::string_view name);
  void call(const x86::Instruction& instruction);
  void check_return();

  const tensor::Spec& spec_;
  const Code& code_;
  Values& values_;
  Memory& memory_;
  std::array<Value, x86::kFlagCount> flags_;
  std::vector<Lanes> results_;  ///< By node. Each is cut as it came, until its lanes are needed.
};

}  // namespace supo::tensor_proof
