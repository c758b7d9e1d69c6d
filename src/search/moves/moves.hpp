// The random moves. Each gives false if it does not apply to the rewrite as it stands.
#pragma once

#include <optional>

#include "search/proposer.hpp"

namespace supo::search::moves {

// stoke.cpp
bool change_opcode(Turn& turn);
bool change_operand(Turn& turn);
bool swap_lines(Turn& turn);
bool change_instruction(Turn& turn);

// values.cpp
bool rename_value(Turn& turn);
bool bypass_line(Turn& turn);
bool promote_slot(Turn& turn);

// slices.cpp
bool feed_line(Turn& turn);
bool fuse_lines(Turn& turn);
bool replace_slice(Turn& turn);
bool take_shortcut(Turn& turn);
/// Puts before `position` one instruction that computes `reg`. With `is_fresh`, `reg` holds nothing
/// yet, and a copy comes first if the instruction reads it.
bool define(Turn& turn, size_t position, x86::Register reg, const Site& site, bool is_fresh);

// vectors.cpp
bool change_mask(Turn& turn);
bool change_broadcast(Turn& turn);
bool change_width(Turn& turn);
bool change_lanes(Turn& turn);

// constants.cpp
bool solve_number(Turn& turn);
bool fold_constant(Turn& turn);

// refit.cpp
bool refit_constants(Turn& turn);

/// The position of a random instruction that is no jump.
inline std::optional<size_t> pick_plain(Turn& turn) {
  if (turn.draft.size() == 0) return std::nullopt;
  const size_t position = turn.random.below(turn.draft.size());
  return turn.draft[position].is_plain() ? std::optional(position) : std::nullopt;
}

inline Line random_line(Turn& turn, const Site& site) {
  return turn.tailor.make(turn.tailor.draw(turn.catalogue.all(), site), site);
}

/// The register that a line's first operand names and writes, if it does.
inline std::optional<x86::Register> result_of(const Line& line) {
  const bool has_result = line.is_plain() && line.form().specs[0].is_register() &&
                          (Catalogue::roles(line.instruction.form_id).writes & 1) != 0;
  return has_result ? std::optional(line.instruction.reg(0)) : std::nullopt;
}

}  // namespace supo::search::moves
