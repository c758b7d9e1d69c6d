#pragma once

#include <variant>

#include "mir/function.hpp"

namespace supo::mir {

/// A memory operand.
struct Mem {
  Reg base;
  Reg index;             ///< A vector register for a gather or scatter.
  x86::Address address;  ///< The symbol, the shift and the displacement.
  std::optional<SlotId> slot;
  uint16_t bits = 0;       ///< Needed only where the other operands do not settle it.
  uint32_t alignment = 1;  ///< What the address, less the displacement, is a multiple of.
  bool is_broadcast = false;

  /// Throws Unsupported if the displacement would not fit.
  [[nodiscard]] Mem operator+(int64_t bytes) const;
  [[nodiscard]] Mem indexed(Reg by, unsigned scale = 1) const;
  [[nodiscard]] Mem sized(unsigned access_bits) const;
  /// One element, repeated in every lane.
  [[nodiscard]] Mem broadcast() const;
};

inline Mem ptr(Reg base, int64_t displacement = 0) { return Mem{.base = base} + displacement; }

/// A write mask, which goes last among the arguments.
struct Mask {
  Reg reg;
  bool zeroing = false;
};

using Argument = std::variant<Reg, Mem, int64_t, Mask>;

/// A physical register, and its value at an exit.
using Output = std::pair<x86::Register, Reg>;

/// Appends instructions to a function's blocks, in the forms that its processor has.
class Builder {
 public:
  explicit Builder(Function& function, BlockId block = 0) : function_(function), block_(block) {}

  Reg gpr(unsigned bits = 64) { return function_.add_register(x86::RegisterFile::gpr, bits); }
  Reg vector(unsigned bits) { return function_.add_register(x86::RegisterFile::vector, bits); }
  Reg mask() { return function_.add_register(x86::RegisterFile::mask, 64); }
  Reg input(x86::Register physical) { return function_.input(physical); }

  /// Read-only bytes, shared with any equal constant.
  Mem constant(const Bytes& bytes);
  Mem stack(uint32_t bytes, uint32_t alignment);
  Mem symbol(const x86::Symbol& symbol) {
    return {.address = {.symbol = function_.add_symbol(symbol)}};
  }

  /// The arguments are in Intel order, with the results and the sources apart: ("add", c, a, b).
  /// If the first source is left out, it is the result: ("add", c, b). Implicit results go first
  /// and implicit sources last: ("mul", low, high, b, a). "addps" and "vaddps" mean the same.
  /// Gives the first argument if that is a register. Throws Unsupported if no form fits.
  template <typename... Arguments>
  Reg emit(std::string_view name, const Arguments&... arguments) {
    return append(name, {arguments...});
  }
  /// The same, into a new register like the first source: c = op("add", a, b).
  template <typename... Arguments>
  Reg op(std::string_view name, Reg first, const Arguments&... rest) {
    return emit(name, function_.add_register(first.file, first.bits), first, rest...);
  }
  /// Whether emit() would find a form.
  template <typename... Arguments>
  [[nodiscard]] bool has(std::string_view name, const Arguments&... arguments) const {
    return form_for(name, {arguments...}) != nullptr;
  }
  // Those two, for a list of arguments. The form is null if there is none.
  Reg append(std::string_view name, std::vector<Argument> arguments);
  [[nodiscard]] const x86::Form* form_for(std::string_view name,
                                          const std::vector<Argument>& arguments) const {
    const std::optional<Instruction> instruction = select(name, arguments);
    return instruction ? &instruction->machine.form() : nullptr;
  }
  Reg copy(Reg to, Reg from);
  /// For a general register, this changes the flags.
  Reg zero(Reg reg);

  BlockId label() { return function_.add_block(); }
  void bind(BlockId label);
  void jump(BlockId label);
  /// `condition` is such as "ne".
  void branch(std::string_view condition, BlockId label);
  /// Runs `body` once, and again while the condition that it returns holds.
  template <typename Body>
  void do_while(Body body) {
    const BlockId head = label();
    bind(head);
    branch(body(), head);
  }
  void ret(const std::vector<Output>& outputs = {});
  /// A jump to a global symbol: a window's exit, or a tail call.
  void exit(const std::string& symbol, const std::vector<Output>& outputs = {});

 private:
  [[nodiscard]] std::optional<Instruction> select(std::string_view name,
                                                  const std::vector<Argument>& arguments) const;
  void leave(x86::Instruction machine, const std::vector<Output>& outputs);
  void start_block(BlockId label);

  Function& function_;
  BlockId block_;
};

}  // namespace supo::mir
