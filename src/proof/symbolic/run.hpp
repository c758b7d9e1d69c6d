#pragma once

#include <functional>
#include <map>
#include <set>
#include <variant>
#include <vector>

#include "proof/symbolic/path_condition.hpp"
#include "proof/symbolic/sharing.hpp"
#include "proof/symbolic/stack.hpp"
#include "semantics/ending.hpp"
#include "support/error.hpp"

namespace supo::proof {

/// A deliberate ending.
struct Exit {
  x86::Flow flow = x86::Flow::ret;  ///< ret, trap, call or jump; the last also for a branch.
  uint32_t instruction = 0;
  State state;
};

/// Something that happens at an instruction, on the inputs for which `guard` holds.
template <typename What>
struct Event {
  Term guard;
  uint32_t instruction = 0;
  What what;
};

/// Byte i of the kept read at a position is cell `position * kMaxAccessBytes + i`.
inline constexpr uint64_t kMaxAccessBytes = 64;

struct KeptAccess {
  Term position;  ///< How many came before it.
  Term address;
  uint64_t size = 0;
  bool is_write = false;
};

/// An access that is neither to the frame nor to a constant.
struct SharedAccess {
  Extent extent;
  bool stores_constant = false;
  size_t step = 0;  ///< The same for all the accesses that one run of an instruction makes.
};

/// Values on which the time that an instruction takes may depend.
struct Leak {
  enum class Channel : uint8_t {
    branch,   ///< The condition.
    address,  ///< Without its constant part.
    access,   ///< The address, indices and mask of a masked access, a gather or a scatter.
    operands,
  };

  Channel channel = Channel::branch;
  x86::Mnemonic mnemonic = ZYDIS_MNEMONIC_INVALID;  ///< For the last two channels.
  Lanes values;

  bool operator==(const Leak&) const = default;
};
using Leaks = std::vector<Event<Leak>>;

/// The state in which a run comes to a cut point, before the instruction there.
struct Arrival {
  uint32_t instruction = 0;
  State state;
  size_t step = 0;  ///< As in SharedAccess.
};

/// All that one program does on all inputs, up to a bound on its loops. Of the events in a list,
/// those that happen on any one input are in their order. After a fault, the run goes on with
/// values that mean nothing.
struct Run {
  /// One that has not begun.
  Run(const x86::Program& code, Inputs& inputs, int64_t red_zone)
      : program(&code), symbols(inputs.link(code)), stack(inputs.rsp(), red_zone) {}

  const x86::Program* program;
  std::vector<const Root*> symbols;  ///< By SymbolId.

  std::vector<Exit> exits;  ///< An input that neither faults nor outruns takes exactly one.
  Term faults;              ///< Whether there is any fault.
  Term outruns;  ///< Whether the run stops at the bound or at a cut point, without a fault.
  std::vector<Arrival> arrivals;  ///< In their order. With cut points, the first is the start.

  Stack stack;
  Memory memory;  ///< At the exits.
  Footprint footprint;

  std::vector<Event<semantics::Ending>> fault_events;
  std::vector<Event<Term>> undefined_values;
  std::vector<Event<Term>> loaded_values;
  std::vector<Event<SharedAccess>> shared_accesses;
  std::vector<Event<KeptAccess>> kept_accesses;
  Leaks leaks;
  TermSet canaries;       ///< The values read as the stack protector's canary.
  TermSet canary_copies;  ///< What the stack holds where one was stored, after any overflow.
  std::vector<Event<Term>> masks;  ///< The outcomes of each instruction of find_masks().
  std::vector<Event<std::monostate>> beyond_red_zone;
  std::map<uint32_t, std::vector<Term>> visits;  ///< The guards under which an instruction runs.
};

struct RunOptions {
  /// How often a loop may jump back, each time that it is entered. Rounds that no input can leave
  /// do not count, within reason.
  unsigned bound = 0;
  /// The cut points, and how often the run goes on from an arrival at each. No bound applies to the
  /// innermost loop around one.
  std::map<uint32_t, unsigned> passes;
  size_t max_terms = 2'000'000;
  int64_t red_zone = x86::abi::kRedZone;
  bool notes_leaks = false;
  /// A branch whose condition is a constant goes both ways, so that the run gets to all the code.
  bool doubts_constants = false;
  MemoryOptions memory;
  const Sharing* sharing = nullptr;  ///< The target's. Without it, no access is kept.
  /// When a rewrite is run, the run of its target.
  const Run* target = nullptr;
  /// If set, the rewrite adopts the target's terms for kept addresses, and where any load may alias
  /// them for stored values, that this shows equal to its own. What is loaded later then has the
  /// same terms too.
  std::function<bool(Term, Term)> are_equal;
};

/// Executes a program on unknown inputs, from its entry. Throws Unsupported.
Run explore(const x86::Program& program, Inputs& inputs, const RunOptions& options);
/// The same from any instruction and state. `run` has the stack and the footprint so far.
Run explore(Run run, Arrival start, Inputs& inputs, const RunOptions& options);

}  // namespace supo::proof
