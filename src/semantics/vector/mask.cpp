// The instructions of the mask registers.
#include "semantics/vector/families.hpp"

namespace supo::semantics {
namespace {

Value low(Lifter& x, unsigned operand, unsigned bits) {
  return Operands(x, scalar(bits)).get(operand);
}
void set(Lifter& x, Value value) { x.set(0, resize(value, x.bits())); }

SizedFamily combine(Binary operation) {
  return [=](Lifter& x, unsigned bits) {
    const Value a = low(x, 1, bits);
    set(x, operation(a, low(x, 2, bits)));
  };
}

/// For an operation whose result is a constant when both sources are one register.
SizedFamily combine_cancelling(Binary operation) {
  return [operation, otherwise = combine(operation)](Lifter& x, unsigned bits) {
    if (!x.are_same(1, 2)) return otherwise(x, bits);
    const Value zero = x.number(bits, 0);
    set(x, operation(zero, zero));
  };
}

SizedFamily shift_mask(Op op) {
  return [=](Lifter& x, unsigned bits) {
    set(x, apply(op, low(x, 1, bits), x.instruction().immediate & 0xff));
  };
}

void concatenate(Lifter& x, unsigned bits) {
  const Value high = resize(low(x, 1, bits), 64) << bits;
  set(x, high | resize(low(x, 2, bits), 64));
}

void test_or(Lifter& x, unsigned bits) {
  const Value a = low(x, 0, bits);
  const Value either = a | low(x, 1, bits);
  const Value zero = equal(either, 0);
  set_test_flags(x, zero, equal(either, -1));
}

void test_and(Lifter& x, unsigned bits) {
  const Value a = low(x, 0, bits);
  const Value b = low(x, 1, bits);
  const Value zero = equal(a & b, 0);
  set_test_flags(x, zero, equal(~a & b, 0));
}

void spread_to_lanes(Lifter& x, unsigned bits) {
  Operands v(x, bits);
  v.set(from_mask(x.get(1), v.lanes()));
}

SizedFamily broadcast_mask(unsigned mask_bits) {
  return [=](Lifter& x, unsigned bits) {
    Operands v(x, bits);
    v.set(splat(resize(low(x, 1, mask_bits), bits), v.lanes()));
  };
}

}  // namespace

Rows mask_rows() {
  return for_each_suffix({
      {"kmov", "b w d q", [](Lifter& x, unsigned bits) { set(x, low(x, 1, bits)); }},
      {"knot", "b w d q", [](Lifter& x, unsigned bits) { set(x, ~low(x, 1, bits)); }},
      {"kadd", "b w d q", combine(primitive<Op::add>)},
      {"kand", "b w d q", combine(primitive<Op::bit_and>)},
      {"kor", "b w d q", combine(primitive<Op::bit_or>)},
      {"kandn", "b w d q", combine_cancelling(and_not)},
      {"kxor", "b w d q", combine_cancelling(primitive<Op::bit_xor>)},
      {"kxnor", "b w d q", combine_cancelling([](Value a, Value b) { return ~(a ^ b); })},
      {"kshiftl", "b w d q", shift_mask(Op::shift_left)},
      {"kshiftr", "b w d q", shift_mask(Op::shift_right)},
      {"kunpck", "bw wd dq", concatenate},
      {"kortest", "b w d q", test_or},
      {"ktest", "b w d q", test_and},
      {"vpmovm2", "b w d q", spread_to_lanes},
      {"vpbroadcastmb2", "q", broadcast_mask(8)},
      {"vpbroadcastmw2", "d", broadcast_mask(16)},
  });
}

}  // namespace supo::semantics
