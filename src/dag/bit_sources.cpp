#include "dag/bit_sources.hpp"

#include <algorithm>
#include <utility>

namespace supo::dag {
namespace {

/// Adds `from`, moved up by `shift`. False if two bits meet.
bool place_bits(std::vector<Bit>& to, const std::vector<Bit>& from, int shift, unsigned bits) {
  for (int i = std::max(shift, 0); i < std::min(static_cast<int>(bits), 64 + shift); ++i) {
    const Bit bit = from[i - shift];
    if (bit != Bit() && std::exchange(to[i], bit) != Bit()) return false;
  }
  return true;
}

}  // namespace

const std::vector<Bit>& BitSources::of(Value value) {
  if (const auto known = bits_.find(value); known != bits_.end()) return known->second;
  if (auto moved = of_operation(value)) return bits_[value] = std::move(*moved);
  std::vector<Bit> bits(64);
  const Place* const place = loads_.place_of(value);
  for_each_bit(ranges_.of(value).ones, [&](unsigned i) {
    bits[i] = value->is_constant() ? Bit{nullptr, 1}
              : place != nullptr   ? Bit{loads_.at(*place + i / 8, 8), i % 8}
                                   : Bit{value, i};
  });
  return bits_[value] = std::move(bits);
}

std::optional<std::vector<Bit>> BitSources::of_operation(Value value) {
  std::vector<Bit> bits(64);
  bool fits = true;
  const auto add = [&](Value part, int shift) {
    fits &= place_bits(bits, of(part), shift, value->bits);
  };
  if (value->kind == Node::Kind::concat) {
    unsigned low = 0;
    for (const Value piece : value->args)
      add(piece, static_cast<int>(std::exchange(low, low + piece->bits)));
    return bits;
  }
  if (value->kind != Node::Kind::operation) return std::nullopt;
  const Value a = value->args[0];
  const Value b = value->args.back();
  if (value->is_resize()) {
    add(a, 0);
    for (unsigned i = a->bits; value->is(Op::sign_extend) && i < value->bits; ++i)
      bits[i] = bits[i - 1];
    return bits;
  }
  if (value->is(Op::add) || value->is(Op::bit_or) || value->is(Op::bit_xor)) {
    add(a, 0);
    add(b, 0);
    return fits ? std::optional(bits) : std::nullopt;
  }
  if (!b->is_constant()) return std::nullopt;
  const auto count = static_cast<int>(std::min<uint64_t>(b->immediate, value->bits));
  switch (value->op) {
    case Op::bit_and: for_each_bit(b->immediate, [&](unsigned i) { bits[i] = of(a)[i]; }); break;
    case Op::mul:
      for_each_bit(b->immediate, [&](unsigned i) { add(a, static_cast<int>(i)); });
      break;
    case Op::shift_left: add(a, count); break;
    case Op::shift_right: add(a, -count); break;
    case Op::shift_right_signed:
      add(a, -count);
      std::fill_n(bits.begin() + value->bits - count, count, of(a)[value->bits - 1]);
      break;
    default: return std::nullopt;
  }
  return fits ? std::optional(bits) : std::nullopt;
}

}  // namespace supo::dag
