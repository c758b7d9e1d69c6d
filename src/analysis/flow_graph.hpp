#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "binary/file.hpp"
#include "binary/object.hpp"
#include "x86/usage.hpp"

namespace supo::analysis {

using NodeId = uint32_t;
using RoutineId = uint32_t;
inline constexpr NodeId kNoNode = ~NodeId{0};

using TableId = uint32_t;
inline constexpr TableId kNoTable = ~TableId{0};
using binary::Place;

/// A function in another file. One that is known follows the System V convention.
enum class Import : uint8_t { unknown, of_glibc, of_integers, of_floats };

/// One instruction. With nothing set, control ends there, as at a trap.
struct Node {
  Place place;
  const x86::Usage* usage = nullptr;  ///< One of the graph's `usages`.
  RoutineId routine = 0;
  NodeId next = kNoNode;         ///< Where it falls through to, or where a call returns to.
  NodeId target = kNoNode;       ///< Where it jumps or calls to, in this file.
  NodeId landing_pad = kNoNode;  ///< Where it goes if it throws.
  TableId table = kNoTable;      ///< For the jump of a switch, the nodes that it may go to.
  uint8_t size = 1;
  bool is_padding = false;  ///< A nop or an int3. Edges go past it, and it has none of its own.
  bool is_call = false;
  bool is_return = false;
  bool is_indirect = false;         ///< It goes to an address in a register or in memory.
  bool leaves_file = false;         ///< It may go to a function elsewhere, which follows the ABI.
  Import import = Import::unknown;  ///< What is known of that one.
  bool is_unknown = false;          ///< It may go anywhere.
};

/// A function with its cold parts, or a stretch of code that has no name.
struct Routine {
  NodeId entry = kNoNode;
  std::vector<RoutineId> addresses_taken;  ///< The routines that its indirect calls may name.
  x86::RegisterSet spilled;                ///< The whole registers that it stores on the stack.
  x86::RegisterSet reloaded;               ///< And those that it loads from there.
  x86::RegisterSet frame_pointers;  ///< rbp if it copies rsp there, as an unwinder may read it.
  bool is_function = false;         ///< It is known to be entered as one.
  /// It is not, but begins without a frame, so it returns to the caller of whatever jumps to it.
  bool is_frameless_fragment = false;
  /// It has an indirect jump that is no tail call and whose table was not found, or handlers that
  /// cannot be read. Control may then come to any of its instructions.
  bool has_unknown_targets = false;
};

/// A place that control can reach other than from the instruction before it.
struct EntryPoint {
  enum class Kind : uint8_t {
    jump,
    call,
    return_address,
    table_entry,
    landing_pad,
    address_taken,
    accessed,   ///< An instruction reads or writes the bytes there.
    described,  ///< A distance in data leads there, or a number in a section that is not known.
    symbol,     ///< Also the start of unwind data, and where the loader enters.
  };

  Place place;
  Kind kind = Kind::jump;
  Place from;  ///< The instruction or the data that leads there; section 0 if there is none.

  auto operator<=>(const EntryPoint&) const = default;
};

/// All the code of a file.
struct FlowGraph {
  std::vector<Node> nodes;  ///< By place. Two overlap where a jump lands inside an instruction.
  std::vector<std::vector<NodeId>> tables;  ///< Each may hold more than its switch can reach.
  std::vector<EntryPoint> entry_points;     ///< Sorted.
  std::vector<Routine> routines;
  std::map<Place, RoutineId> starts;  ///< Of every routine and cold part.
  std::unique_ptr<std::set<x86::Usage>> usages = std::make_unique<std::set<x86::Usage>>();
  bool loads_mxcsr = false;
  bool has_foreign_runtime = false;  ///< Such as Go's.

  /// The place must be in a section of code.
  [[nodiscard]] RoutineId routine_at(Place place) const {
    return std::prev(starts.upper_bound(place))->second;
  }
  /// kNoNode if no instruction starts there.
  [[nodiscard]] NodeId node_at(Place place) const;
  /// Those that are known. See also Routine::has_unknown_targets.
  [[nodiscard]] std::span<const EntryPoint> entry_points_in(const binary::Extent& extent) const;
};

/// If the file is large and has a focus, a routine far from that is one node, like an import.
FlowGraph build_flow_graph(const binary::File& file);

}  // namespace supo::analysis
