// A function's instructions, with what decides where windows may begin and end.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/file_analysis.hpp"
#include "binary/sweep.hpp"

namespace supo::contract {

/// Why an instruction is in no window.
enum class Obstacle : uint8_t {
  none,
  call,
  way_out,
  frame,
  marker,
  not_modelled,
  linker_sequence,
  overlap,
  unreachable,
  unknown_targets,
  hardening,
  referenced,
};

/// Such as "a call".
std::string_view describe(Obstacle obstacle);

struct Step {
  binary::Extent code;
  Obstacle obstacle = Obstacle::none;
  bool is_padding = false;
  bool falls_through = true;
  /// It can only be a window's first: the unwind rules change here, or control may come here other
  /// than by a direct jump of the function.
  bool must_lead = false;
  uint64_t first_source = ~uint64_t{0};  ///< The lowest address of a forward jump to it.
  uint64_t last_source_end = 0;          ///< Where the last backward jump to it ends.
  std::optional<uint64_t> destination;   ///< Of a direct jump or branch.
  binary::PlacedInstruction::Field distance;
  x86::RegisterSet pinned;
  x86::RegisterSet reads;
  x86::RegisterSet writes;
  bool accesses_memory = false;
  unsigned loop_depth = 0;

  /// Whether a window that begins at an earlier address can go on to hold it. Only a loop, which
  /// ends at `loop_end`, can hold a backward jump's destination.
  [[nodiscard]] bool continues(uint64_t start, uint64_t loop_end = 0) const {
    return obstacle == Obstacle::none && !must_lead && first_source >= start &&
           last_source_end <= loop_end;
  }
};

/// Consecutive steps.
using Stretch = std::span<const Step>;

struct Outline {
  std::shared_ptr<const analysis::FileAnalysis> analysis;
  analysis::RoutineId routine = 0;
  std::vector<Step> steps;  ///< In order, without the function's cold parts.
  unsigned loops = 0;
  x86::RegisterSet written;  ///< By the steps themselves.
};

Outline outline_of(const binary::File& file, const binary::Function& function);

/// Leaves out padding.
unsigned count_instructions(Stretch stretch);

/// Those from the one that begins at `begin` to the one that ends at `end`. Empty if there are
/// none.
Stretch stretch_between(Stretch steps, uint64_t begin, uint64_t end);

/// The bounds of cut_windows().
std::vector<Stretch> cut(const Outline& outline, unsigned most_instructions);

/// The bounds of cut_loops().
std::vector<Stretch> loops_in(const Outline& outline);

/// From the first instruction of its preheader that gives the loop a constant, if one does.
Stretch with_constants(const Outline& outline, Stretch loop);

}  // namespace supo::contract
