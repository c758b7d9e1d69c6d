#include "proof/symbolic/state.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace supo::proof {
namespace {

/// Gives `stack` an unknown byte for each that only `other` has. They are cut from unknowns as wide
/// as the values in `other`, and no bit is used twice.
void fill_gaps(std::map<Slot, Slice>& stack, const std::map<Slot, Slice>& other) {
  Slice unknown;
  for (const auto& [slot, byte] : other) {
    if (stack.contains(slot)) continue;
    if (!unknown.whole || unknown.whole->bits != byte.whole->bits || byte.low <= unknown.low) {
      unknown.whole = byte.whole->owner->variable(byte.whole->bits);
    }
    unknown.low = byte.low;
    stack.emplace(slot, unknown);
  }
}

}  // namespace

Lanes recut(std::span<const Term> lanes, unsigned bits) {
  if (lanes.empty()) return {};
  const unsigned old_bits = lanes[0]->bits;
  Lanes result;
  if (bits > old_bits) {
    const size_t count = bits / old_bits;
    for (size_t i = 0; i < lanes.size(); i += count) {
      result.push_back(concat(lanes.subspan(i, count)));
    }
    return result;
  }
  for (const Term lane : lanes) {
    for (unsigned low = 0; low < old_bits; low += bits) result.push_back(extract(lane, low, bits));
  }
  return result;
}

Term join_bytes(std::span<const Slice> bytes) {
  std::vector<Term> pieces;
  for (size_t next = 0; next < bytes.size();) {
    const auto [whole, low] = bytes[next];
    unsigned bits = 0;
    for (; next < bytes.size() && bytes[next].whole == whole && bytes[next].low == low + bits;
         ++next) {
      bits += 8;
    }
    pieces.push_back(extract(whole, low, bits));
  }
  return concat(pieces);
}

Slice select_byte(Term condition, Slice then, Slice otherwise) {
  if (condition->is_constant()) return condition->is(1) ? then : otherwise;
  if (then.low == otherwise.low && then.whole->bits == otherwise.whole->bits) {
    return {select(condition, then.whole, otherwise.whole), then.low};
  }
  // The widest words that have the byte at the same place, so that elements stay in one piece.
  const unsigned bits =
      1U << std::countr_zero((then.low - otherwise.low) | then.whole->bits | otherwise.whole->bits);
  const auto word = [&](Slice byte) { return extract(byte.whole, byte.low / bits * bits, bits); };
  return {select(condition, word(then), word(otherwise)), then.low % bits};
}

std::vector<x86::Register> whole_registers(x86::RegisterSet set) {
  std::vector<x86::Register> registers;
  for (const x86::RegisterFile file : x86::kRegisterFiles) {
    for_each_bit(set.indices(file),
                 [&](unsigned index) { registers.push_back(x86::whole_register(file, index)); });
  }
  return registers;
}

Lanes State::read(x86::Register reg) const {
  const auto held = std::span(words).subspan(first_word(reg), (reg.bits + 63U) / 64);
  if (reg.bits < 64) return {extract(held[0], reg.high_byte ? 8 : 0, reg.bits)};
  return {held.begin(), held.end()};
}

void State::write(x86::Register reg, std::span<const Term> lanes) {
  Term& word = words[first_word(reg)];
  if (reg.bits >= 64) {
    std::ranges::copy(recut(lanes, 64), &word);
    return;
  }
  const Term low = reg.high_byte ? concat(extract(word, 0, 8), concat(lanes)) : concat(lanes);
  word = concat(low, extract(word, low->bits, 64 - low->bits));
}

void State::clear(x86::Register reg) {
  std::fill_n(&words[first_word(reg)], x86::register_bits(reg.file) / 64, like(rsp(), 0));
}

void State::merge(const State& other) {
  if (return_addresses != other.return_addresses) {
    fail<Unsupported>("joins paths whose return addresses lie in different places");
  }
  const Term both = either(guard, other.guard);
  const Term is_this = given(guard, both);
  const auto choose = [&](Term mine, Term theirs) { return select(is_this, mine, theirs); };
  guard = both;
  std::ranges::transform(words, other.words, words.begin(), choose);
  std::ranges::transform(flags, other.flags, flags.begin(), choose);
  std::ranges::transform(is_undefined, other.is_undefined, is_undefined.begin(), choose);
  memory.merge(other.memory);
  kept_accesses = choose(kept_accesses, other.kept_accesses);

  touched_depth = std::min(touched_depth, other.touched_depth);
  for (auto& [slot, residue] : residues) residue.may_be_old |= !other.residues.contains(slot);
  for (const auto& [slot, theirs] : other.residues) {
    Residue& mine = residues[slot];
    mine.may_be_old |= theirs.may_be_old;
    mine.may_be_data |= theirs.may_be_data;
    mine.covers_data |= theirs.covers_data;
    mine.constant_stores.insert(theirs.constant_stores.begin(), theirs.constant_stores.end());
  }
  std::map<Slot, Slice> other_stack = other.stack;
  fill_gaps(stack, other_stack);
  fill_gaps(other_stack, stack);
  for (auto& [slot, byte] : stack) byte = select_byte(is_this, byte, other_stack.at(slot));
}

}  // namespace supo::proof
