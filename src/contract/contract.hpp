#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "contract/formula.hpp"
#include "contract/numerics.hpp"
#include "contract/options.hpp"
#include "x86/registers.hpp"

namespace supo::contract {

/// What a value, or each element of a vector or of an array behind a pointer, stands for.
struct Element {
  enum class Kind : uint8_t { unknown, boolean, unsigned_integer, signed_integer, floating };

  Kind kind = Kind::unknown;
  uint8_t bytes = 0;  ///< 0 if unknown.

  bool operator==(const Element&) const = default;
};

/// One argument, or one register's share of an argument that takes two.
struct Parameter {
  std::string name;
  std::optional<x86::Register> reg;  ///< The bits above it are arbitrary.
  uint32_t stack_offset = 0;         ///< From the entry rsp, if it is in no register.
  uint32_t bytes = 0;
  /// Guides testcases. Proofs rely on one thing alone: a boolean that is no pointer is 0 or 1.
  Element element;
  bool is_pointer = false;
  bool is_restrict = false;
  bool points_to_const = false;
  uint64_t declared_bytes = 0;  ///< The array of `[static N]`, which is free to use.
  Formula declared_size;        ///< In bytes, instead, if N depends on other arguments.
  /// What is accessed through it may have been reached through another pointer in the source, so
  /// `restrict` does not set the two apart.
  bool may_alias_restrict = false;

  bool operator==(const Parameter&) const = default;
};

/// A way out of a window: a jump to the global symbol of this name.
struct Exit {
  std::string symbol;     ///< "exit0" is the window's own end, which takes no jump to reach.
  x86::RegisterSet live;  ///< Every register part and flag that must agree there.
  bool repeats = false;   ///< It leads back to the window's start.

  bool operator==(const Exit&) const = default;
};
inline constexpr std::string_view kWindowEnd = "exit0";

/// Which accesses to memory must keep their order, count and width, since another thread or a
/// device may see them. Those to the frame and to constants never need to.
enum class Accesses : uint8_t {
  free,
  /// Arrays are exempt: memory behind `restrict` or `[static N]`, memory that a loop strides
  /// through, and four or more equal neighbours.
  kept_but_arrays,
  kept_but_strided,  ///< Only memory that a loop strides through is exempt.
  kept,
};

/// What a rewrite may rely on and must preserve. docs/trust.md gives the rules.
struct Contract {
  enum class Source : uint8_t { signature, live_out, dwarf, safe_default, liveness };

  Source source = Source::safe_default;
  std::string signature;              ///< As it is shown; empty if the prototype is unknown.
  std::vector<Parameter> parameters;  ///< Empty if the prototype is unknown.
  /// Where the search looks for values. A proof takes every register and flag as arbitrary, but for
  /// DF, which is clear.
  x86::RegisterSet inputs;
  std::vector<x86::Register> outputs;  ///< Exactly these bits must agree.
  /// Whole registers, and flags, that the rewrite may leave with any value, outputs aside. All the
  /// others must end as they do in the target.
  x86::RegisterSet clobbers;
  Accesses accesses = Accesses::free;
  /// Not empty just for a window, which has no `ret`, no parameters and no outputs; its clobbers
  /// are the whole registers and flags that are live at no exit. It has no free stack: what it
  /// reaches through rsp is ordinary memory, though exempt from `accesses`, and rsp never
  /// changes.
  std::vector<Exit> exits;
  /// The stack below the entry rsp is the code's own, and the System V rules hold at its entry, as
  /// for a function. Otherwise the stack is ordinary memory, and rsp never changes.
  bool owns_frame = true;
  uint32_t window_bytes = 0;  ///< The room that a rewrite has in place.
  /// How far above rsp and the frame pointer a window's stack slots are private. Beyond that lies
  /// an object whose address the function takes, and may have given to another thread.
  std::array<int32_t, 2> private_stack_ends{INT32_MAX, INT32_MAX};
  /// The window's function takes no address on the stack, so only rsp leads to its slots.
  bool has_unaliased_slots = false;
  /// What must not be written, even for a moment: the unwind rules rely on it, or it is reserved.
  x86::RegisterSet pinned;

  std::vector<Formula> preconditions;  ///< Only inputs that satisfy them all count.
  Numerics numerics;
  Timing timing = Timing::variable;
  bool has_red_zone = true;  ///< The rewrite may use the 128 bytes below rsp.
  bool has_default_mxcsr = true;
  /// The target's wipes, stack probes, canary and guards against speculation must stay.
  bool keeps_hardening = false;
  bool wipes_registers = false;  ///< The target does, so the rewrite may leave nothing behind.
  /// What the user said. With the file, it is all that is needed to make this contract again.
  Options options;

  [[nodiscard]] bool is_window() const { return !exits.empty(); }

  /// Whether they are kept for want of evidence, and not because anything shows them to be shared.
  [[nodiscard]] bool keeps_accesses_by_default() const {
    return accesses == Accesses::kept_but_arrays || accesses == Accesses::kept_but_strided;
  }
  /// Null if there is none.
  [[nodiscard]] const Exit* exit_to(std::string_view symbol) const {
    for (const Exit& exit : exits) {
      if (exit.symbol == symbol) return &exit;
    }
    return nullptr;
  }

  /// Every register part and flag that must agree at a return.
  [[nodiscard]] x86::RegisterSet live_out() const {
    x86::RegisterSet live = x86::RegisterSet::everything() - clobbers;
    for (const x86::Register output : outputs) live |= output;
    return live;
  }

  bool operator==(const Contract&) const = default;
};

}  // namespace supo::contract
