// Copies, broadcasts, insertions, extractions and changes of lane size.
#include "semantics/vector/families.hpp"

namespace supo::semantics {
namespace {

bool is_memory(const Lifter& x, unsigned operand) { return x.form().specs[operand].is_memory(); }

void copy_vector(Lifter& x, unsigned bits) {
  Operands v(x, bits);
  v.set(v.last());
}

void copy_scalar(Lifter& x, unsigned bits) {
  Operands v(x, scalar(bits));
  v.set(v.last());
}

/// Between registers `movss` replaces one lane, but from memory it clears the others.
void merge_scalar(Lifter& x, unsigned bits) {
  if (is_memory(x, 1)) return copy_scalar(x, bits);
  Operands v(x, scalar(bits));
  v.set_low(v.last());
}

void move_low_half(Lifter& x, unsigned /*bits*/) {
  Operands v(x, scalar(64));
  v.set_low(v.last());
}

void move_high_half(Lifter& x, unsigned /*bits*/) {
  Operands v(x, 64);
  if (is_memory(x, 0)) return v.set(slice(v.last(), 1, 1));
  const Value into = v.first();
  v.set(insert(into, v.get(v.last_operand(), scalar(64)), 1));
}

void move_high_to_low(Lifter& x, unsigned /*bits*/) {
  Operands v(x, scalar(64));
  v.set_low(slice(v.last(64), 1, 1));
}

/// `count` is how many lanes a register gives.
SizedFamily broadcast(unsigned count) {
  return [=](Lifter& x, unsigned bits) {
    Operands v(x, bits);
    const Value part = is_memory(x, 1) ? v.load_repeated(lanes_of(bits, x.bits(1) / bits))
                                       : v.get(1, lanes_of(bits, count));
    const unsigned size = part.lanes();
    v.set(size == 1 ? splat(part, v.lanes())
                    : shuffle(part, {}, v.lanes(), [=](unsigned i) { return i % size; }));
  };
}

SizedFamily duplicate(unsigned bits, unsigned odd) {
  return [=](Lifter& x, unsigned /*bits*/) {
    Operands v(x, bits);
    v.set(shuffle(v.last(bits), {}, v.lanes(), [=](unsigned i) { return (i & ~1U) + odd; }));
  };
}

void insert_lane(Lifter& x, unsigned bits) {
  Operands v(x, bits);
  const Value into = v.first();
  v.set(insert(into, v.get(v.last_operand(), scalar(bits)), v.immediate() % v.lanes()));
}

void insert_part(Lifter& x, unsigned bits) {
  Operands v(x, bits);
  const Value part = v.last(bits);
  v.set(insert(v.first(), part, v.immediate() * part.lanes() % v.lanes()));
}

void insert_and_clear(Lifter& x, unsigned bits) {
  Operands v(x, bits);
  const unsigned control = v.immediate();
  const Value source = v.last(bits);
  const Value result =
      insert(v.first(), slice(source, (control >> 6) % source.lanes(), 1), control >> 4 & 3);
  v.set(shuffle(result, v.number(0), 4, [=](unsigned i) { return i + 4 * (control >> i & 1); }));
}

void extract(Lifter& x, Type part) {
  Operands v(x, part);
  const Value source = v.last(part.bits);
  v.set(slice(source, v.immediate() * part.lanes % source.lanes(), part.lanes));
}

void extract_lane(Lifter& x, unsigned bits) { extract(x, scalar(bits)); }
void extract_part(Lifter& x, unsigned bits) { extract(x, lanes_of(bits, x.bits() / bits)); }

SizedFamily widen(unsigned from, Op extension) {
  return [=](Lifter& x, unsigned bits) {
    Operands v(x, bits);
    v.set(apply(extension, bits, {v.get(1, lanes_of(from, v.lanes()))}));
  };
}

SizedFamily narrow(unsigned from, Narrowing narrowing) {
  return [=](Lifter& x, unsigned bits) {
    Operands v(x, lanes_of(bits, x.bits(1) / from));
    v.set(narrowing(v.last(from), bits));
  };
}

void collect_signs(Lifter& x, unsigned bits) {
  x.set(0, resize(to_mask(is_negative(Operands(x, bits).last())), x.bits()));
}

void clear_upper(Lifter& x, unsigned /*bits*/) {
  for (unsigned i = 0; i < 16; ++i) {
    const x86::Register xmm = x86::vector(i, 128);
    const Value low = append(x.block(), Op::read, lanes_of(64, 2), {}, 0, xmm);
    append(x.block(), Op::write_and_clear, {}, {low}, 0, xmm);
  }
}

void clear_all(Lifter& x, unsigned /*bits*/) {
  const Value zero = constant(x.block(), lanes_of(64, 2), 0);
  for (unsigned i = 0; i < 16; ++i) {
    append(x.block(), Op::write_and_clear, {}, {zero}, 0, x86::vector(i, 128));
  }
}

}  // namespace

Rows vector_move_rows() {
  return for_each_suffix({
      {"mova", "ps pd", copy_vector},
      {"movu", "ps pd", copy_vector},
      {"movdqa", "", copy_vector},
      {"movdqu", "", copy_vector},
      {"lddqu", "", copy_vector},
      {"vmovdqa", "32 64", copy_vector},
      {"vmovdqu", "8 16 32 64", copy_vector},
      {"mov", "d q", copy_scalar},
      {"mov", "ss sd", merge_scalar, has_vectors},
      {"movl", "ps pd", move_low_half},
      {"movh", "ps pd", move_high_half},
      {"movlhps", "", move_high_half},
      {"movhlps", "", move_high_to_low},
      {"movddup", "", duplicate(64, 0)},
      {"movsldup", "", duplicate(32, 0)},
      {"movshdup", "", duplicate(32, 1)},
      {"vpbroadcast", "b w d q", broadcast(1)},
      {"vbroadcast", "ss sd", broadcast(1)},
      {"vbroadcasti", "128 32x2 32x4 32x8 64x2 64x4", broadcast(2)},
      {"vbroadcastf", "128 32x2 32x4 32x8 64x2 64x4", broadcast(2)},
      {"pinsr", "b w d q", insert_lane},
      {"insert", "ps", insert_and_clear},
      {"vinserti", "128 32x4 32x8 64x2 64x4", insert_part},
      {"vinsertf", "128 32x4 32x8 64x2 64x4", insert_part},
      {"pextr", "b w d q", extract_lane},
      {"extract", "ps", extract_lane},
      {"vextracti", "128 32x4 32x8 64x2 64x4", extract_part},
      {"vextractf", "128 32x4 32x8 64x2 64x4", extract_part},
      {"pmovzxb", "w d q", widen(8, Op::zero_extend)},
      {"pmovzxw", "d q", widen(16, Op::zero_extend)},
      {"pmovzxd", "q", widen(32, Op::zero_extend)},
      {"pmovsxb", "w d q", widen(8, Op::sign_extend)},
      {"pmovsxw", "d q", widen(16, Op::sign_extend)},
      {"pmovsxd", "q", widen(32, Op::sign_extend)},
      {"vpmovw", "b", narrow(16, resize)},
      {"vpmovd", "b w", narrow(32, resize)},
      {"vpmovq", "b w d", narrow(64, resize)},
      {"vpmovsw", "b", narrow(16, saturate_signed)},
      {"vpmovsd", "b w", narrow(32, saturate_signed)},
      {"vpmovsq", "b w d", narrow(64, saturate_signed)},
      {"vpmovusw", "b", narrow(16, saturate_unsigned)},
      {"vpmovusd", "b w", narrow(32, saturate_unsigned)},
      {"vpmovusq", "b w d", narrow(64, saturate_unsigned)},
      {"pmovmsk", "b", collect_signs},
      {"movmsk", "ps pd", collect_signs},
      {"vpmov", "b2m w2m d2m q2m", collect_signs},
      {"vzeroupper", "", clear_upper},
      {"vzeroall", "", clear_all},
  });
}

}  // namespace supo::semantics
