// Bitwise logic, tests, shifts and counts of bits.
#include <algorithm>

#include "semantics/vector/families.hpp"

namespace supo::semantics {
namespace {

/// How to compute a truth table from simpler ones.
struct Formula {
  Op op = Op::read;
  uint8_t left = 0;
  uint8_t right = 0;
  unsigned cost = 1000;
};

/// The truth tables of the three operands of vpternlog.
constexpr std::array<uint8_t, 3> kOperandTables{0xf0, 0xcc, 0xaa};

/// The cheapest formula for each table. XOR costs least, as the prover does best with it.
std::array<Formula, 256> find_formulas() {
  std::array<Formula, 256> best;
  for (const uint8_t table : kOperandTables) best[table].cost = 0;
  best[0] = best[0xff] = {.op = Op::constant, .cost = 0};
  for (bool improved = true; improved;) {
    improved = false;
    const auto offer = [&](unsigned table, Op op, unsigned left, unsigned right, unsigned cost) {
      if (cost >= best[table].cost) return;
      best[table] = {op, static_cast<uint8_t>(left), static_cast<uint8_t>(right), cost};
      improved = true;
    };
    for (unsigned a = 0; a < 256; ++a) {
      offer(a ^ 0xff, Op::bit_not, a, 0, best[a].cost + 2);
      for (unsigned b = 0; b < a; ++b) {
        const unsigned both = best[a].cost + best[b].cost;
        offer(a ^ b, Op::bit_xor, a, b, both + 4);
        offer(a & b, Op::bit_and, a, b, both + 5);
        offer(a | b, Op::bit_or, a, b, both + 5);
      }
    }
  }
  return best;
}

/// Reads into `operands` those that the table depends on.
Value compute(uint8_t table, Operands& v, std::array<Value, 3>& operands) {
  static const std::array<Formula, 256> formulas = find_formulas();
  const Formula& formula = formulas[table];
  if (formula.op == Op::constant) return v.number(table == 0 ? 0 : ~uint64_t{0});
  if (formula.op == Op::read) {
    const auto i =
        static_cast<unsigned>(std::ranges::find(kOperandTables, table) - kOperandTables.begin());
    if (!operands[i]) operands[i] = v.get(i);
    return operands[i];
  }
  const Value left = compute(formula.left, v, operands);
  return formula.op == Op::bit_not ? ~left
                                   : apply(formula.op, left, compute(formula.right, v, operands));
}

void ternary_logic(Lifter& x, unsigned bits) {
  Operands v(x, bits);
  std::array<Value, 3> operands;
  if (x.form().accesses_memory_operand()) operands[2] = v.last();
  v.set(compute(static_cast<uint8_t>(v.immediate()), v, operands));
}

Value is_nonzero(Value a) { return differ(a, 0); }

SizedFamily test(Unary counts) {
  return [=](Lifter& x, unsigned bits) {
    Operands v(x, bits);
    const Value a = v.first();
    const Value b = v.last();
    const auto none = [&](Value lanes) { return equal(to_mask(counts(lanes)), 0); };
    const Value zero = none(a & b);
    set_test_flags(x, zero, none(~a & b));
  };
}

/// Every lane by one count: an immediate, or the low 64 bits of an operand.
SizedFamily shift_lanes(Op op) {
  return [=](Lifter& x, unsigned bits) {
    Operands v(x, bits);
    if (has_immediate(x)) return v.set(apply(op, v.last(), v.immediate()));
    const Value count = v.get(v.last_operand(), scalar(64));
    const Value limited = resize(select(below(count, bits), count, bits), bits);
    v.set(apply(op, v.first(), splat(limited, v.lanes())));
  };
}

/// The count is the immediate or the last operand, modulo the size of a lane.
Value reduced_count(Lifter& x, Operands& v) {
  const unsigned greatest = v.type().bits - 1U;
  return has_immediate(x) ? v.number(v.immediate() & greatest) : v.last() & greatest;
}

SizedFamily rotate(Binary rotation) {
  return [=](Lifter& x, unsigned bits) {
    Operands v(x, bits);
    const Value value = v.get(1);
    v.set(rotation(value, reduced_count(x, v)));
  };
}

/// Shifts one operand, and fills it from the next.
SizedFamily funnel(Op forwards, Op backwards) {
  return [=](Lifter& x, unsigned bits) {
    Operands v(x, bits);
    const unsigned shifted = has_immediate(x) ? 1 : 0;
    const Value count = reduced_count(x, v);
    const Value kept = apply(forwards, v.get(shifted), count);
    v.set(kept | apply(backwards, v.get(shifted + 1), bits - count));
  };
}

/// In each byte, the byte of the same quadword of `data` that holds bit `positions`.
Value byte_holding(Value data, Value positions) { return permute_groups(data, positions >> 3, 8); }

Value select_bytes(Value positions, Value data) {
  const Value offsets = positions & 7;
  const Value low = byte_holding(data, positions) >> offsets;
  return low | byte_holding(data, positions + 8) << (8 - offsets);
}

Value select_bits(Value data, Value positions) {
  return bit(byte_holding(data, positions), positions & 7);
}

/// Bit j of lane i says that the earlier lane j is equal to it.
Value conflicts(Value a) {
  const Value zero = a.like(0);
  Value result = zero;
  for (unsigned j = 0; j + 1 < a.lanes(); ++j) {
    const Value marks =
        literal(a.block(), a.type(), [=](unsigned i) { return i > j ? 1U << j : 0; });
    result = result | select(equal(a, splat(slice(a, j, 1), a.lanes())), marks, zero);
  }
  return result;
}

}  // namespace

Rows vector_logic_rows() {
  using enum Op;
  return for_each_suffix({
      {"pand", "", binary(primitive<bit_and>)},
      {"vpand", "d q", binary(primitive<bit_and>)},
      {"and", "ps pd", binary(primitive<bit_and>)},
      {"por", "", binary(primitive<bit_or>)},
      {"vpor", "d q", binary(primitive<bit_or>)},
      {"or", "ps pd", binary(primitive<bit_or>)},
      {"pxor", "", cancelling(primitive<bit_xor>)},
      {"vpxor", "d q", cancelling(primitive<bit_xor>)},
      {"xor", "ps pd", cancelling(primitive<bit_xor>)},
      {"pandn", "", cancelling(and_not)},
      {"vpandn", "d q", cancelling(and_not)},
      {"andn", "ps pd", cancelling(and_not)},
      {"vpternlog", "d q", ternary_logic},
      {"ptest", "", test(is_nonzero)},
      {"vtest", "ps pd", test(is_negative)},
      {"vptestm", "b w d q", binary([](Value a, Value b) { return is_nonzero(a & b); })},
      {"vptestnm", "b w d q", binary([](Value a, Value b) { return semantics::equal(a & b, 0); })},
      {"psll", "w d q", shift_lanes(shift_left)},
      {"psrl", "w d q", shift_lanes(shift_right)},
      {"psra", "w d q", shift_lanes(shift_right_signed)},
      {"vpsllv", "w d q", binary(primitive<shift_left>)},
      {"vpsrlv", "w d q", binary(primitive<shift_right>)},
      {"vpsrav", "w d q", binary(primitive<shift_right_signed>)},
      {"vprol", "d q", rotate(rotate_left)},
      {"vprolv", "d q", rotate(rotate_left)},
      {"vpror", "d q", rotate(rotate_right)},
      {"vprorv", "d q", rotate(rotate_right)},
      {"vpshld", "w d q", funnel(shift_left, shift_right)},
      {"vpshldv", "w d q", funnel(shift_left, shift_right)},
      {"vpshrd", "w d q", funnel(shift_right, shift_left)},
      {"vpshrdv", "w d q", funnel(shift_right, shift_left)},
      {"vpmultishiftq", "b", binary(select_bytes)},
      {"vpshufbitqm", "b", binary(select_bits)},
      {"vpopcnt", "b w d q", unary([](Value a) { return apply(count_ones, a); })},
      {"vplzcnt", "d q", unary([](Value a) { return apply(leading_zeros, a); })},
      {"vpconflict", "d q", unary(conflicts)},
  });
}

}  // namespace supo::semantics
