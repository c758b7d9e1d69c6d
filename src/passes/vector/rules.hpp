// The Packer's rules. Each gives a plan for the goal, or null.
#pragma once

#include "passes/vector/packer.hpp"

namespace supo::passes {

/// Which arguments an operation may have.
enum class Reach : uint8_t {
  any,
  whole,  ///< Only what the lane's bits or terms come from.
  wider,  ///< Only the lane itself, at a greater width.
};
/// One instruction of the library.
const Step* by_operation(Packer& packer, const Pack& goal, Reach reach);
/// Applies a lanewise operation to vectors of that size.
const Step* apply(Packer& packer, const Operation& operation, unsigned bits, const Step* a,
                  const Step* b);

/// Whole bytes of memory or of other values, shuffled. It applies only if some have to move.
const Step* by_bytes(Packer& packer, const Pack& goal);
/// Lanes of each shape on their own, merged.
const Step* by_shapes(Packer& packer, const Pack& goal);
/// Each lane in a general register.
const Step* by_scalars(Packer& packer, const Pack& goal);
/// The same values in lanes twice as wide, with their low halves shuffled together.
const Step* by_truncation(Packer& packer, const Pack& goal);
/// A byte is a Bit that starts one, or a constant byte with no source, or nothing for any byte.
const Step* gather(Packer& packer, const std::vector<std::optional<dag::Bit>>& bytes);

/// Runs of bits, moved by shifts.
const Step* by_fields(Packer& packer, const Pack& goal);
/// One function of a small number, looked up by a permute.
const Step* by_table(Packer& packer, const Pack& goal);
/// A choice, or a condition as a number.
const Step* by_select(Packer& packer, const Pack& goal);
/// A linear map of other values, factored into multiply-adds and butterflies.
const Step* by_factoring(Packer& packer, const Pack& goal);
/// The same, as a sum of multiples.
const Step* by_terms(Packer& packer, const Pack& goal);
/// The high bits of a sum, as the sum of its terms' high bits.
const Step* by_high_halves(Packer& packer, const Pack& goal);

/// Multiplies each lane by its factor.
const Step* scale(Packer& packer, const Step* step, unsigned bits, unsigned width,
                  const std::vector<int64_t>& factors);
/// The terms of a sum, by their shape and then by their place in memory.
void sort_terms(dag::Analysis& analysis, std::vector<Value>& terms);

/// Conditions, in a mask register or as lanes of all ones.
struct LaneMask {
  const Step* step = nullptr;
  bool is_negated = false;
};
/// Each lane of `conditions` has one bit, and its width is that of the lanes that they govern.
LaneMask build_mask(Packer& packer, const Pack& conditions, bool in_mask_register);
/// The same, but never negated.
const Step* build_plain_mask(Packer& packer, const Pack& conditions, bool in_mask_register);
/// The mask as a number, with at least one bit for each condition.
const Step* mask_bits(Packer& packer, const Pack& conditions);

}  // namespace supo::passes
