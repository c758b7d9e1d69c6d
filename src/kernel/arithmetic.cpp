#include "kernel/arithmetic.hpp"

#include <bit>
#include <cfloat>
#include <cmath>
#include <numbers>

#include "support/error.hpp"

namespace supo::kernel {
namespace {

using mir::Mem;
using mir::Reg;

// The predicates of vcmpps.
constexpr int64_t kIsEqual = 0;
constexpr int64_t kIsLess = 1;
constexpr int64_t kIsAtMost = 2;
constexpr int64_t kFractionBits = 23;

}  // namespace

std::string Arithmetic::packed(std::string_view stem) const {
  return fmt::format("v{}p{}", stem, lane_bits_ == 64 ? 'd' : 's');
}

std::string Arithmetic::binary(tensor::Op op, tensor::Type type) const {
  const auto index = static_cast<size_t>(op) - static_cast<size_t>(tensor::Op::add);
  if (!is_float(type)) return std::array{"vpaddd", "vpsubd", "vpmulld"}.at(index);
  return packed(std::array{"add", "sub", "mul", "div", "max", "min"}.at(index));
}

Mem Arithmetic::bits_in_each_lane(uint64_t bits) {
  Bytes bytes(bits_ / 8);
  for (size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<uint8_t>(bits >> (8 * i % lane_bits_));
  return b_.constant(bytes);
}

Mem Arithmetic::all(double value) {
  return bits_in_each_lane(lane_bits_ == 64 ? std::bit_cast<uint64_t>(value)
                                            : std::bit_cast<uint32_t>(static_cast<float>(value)));
}

Reg Arithmetic::fetch(const Mem& vector) {
  return b_.emit(packed("movu"), b_.vector(bits_), vector);
}

Reg Arithmetic::constant(tensor::Type type, double value) {
  if (value == 0) return b_.zero(b_.vector(bits_));
  return fetch(is_float(type)
                   ? all(value)
                   : bits_in_each_lane(static_cast<uint64_t>(static_cast<int64_t>(value))));
}

Reg Arithmetic::load_integers(const Mem& from, tensor::Type type, bool repeats) {
  if (lane_bits_ == 64) fail<Unsupported>("integers beside f64 are not supported");
  const bool is_signed = type != tensor::Type::u8;
  if (!repeats) {
    return b_.emit(
        fmt::format("vpmov{}x{}d", is_signed ? 's' : 'z', size_of(type) == 1 ? 'b' : 'w'),
        b_.vector(bits_), from);
  }
  const Reg word =
      b_.emit(is_signed ? "movsx" : "movzx", b_.gpr(32), from.sized(8 * size_of(type)));
  return b_.emit("vpbroadcastd", b_.vector(bits_), b_.emit("vmovd", b_.vector(128), word));
}

Reg Arithmetic::load(const Mem& from, tensor::Type type, bool repeats) {
  repeats |= lanes_ == 1;
  if (size_of(type) < 4 || (type == tensor::Type::i32 && lane_bits_ == 64))
    return load_integers(from, type, repeats);
  if (8 * size_of(type) < lane_bits_) {
    if (!repeats) return b_.emit("vcvtps2pd", b_.vector(bits_), from.sized(bits_ / 2));
    return b_.emit("vcvtps2pd", b_.vector(bits_),
                   b_.emit("vbroadcastss", b_.vector(std::max(128U, bits_ / 2)), from));
  }
  if (!repeats) return fetch(from);
  return b_.emit(lane_bits_ == 32 ? "vbroadcastss"
                 : bits_ == 128   ? "vmovddup"
                                  : "vbroadcastsd",
                 b_.vector(bits_), from);
}

void Arithmetic::store(const Mem& to, tensor::Type type, Reg value) {
  const unsigned bits = 8 * size_of(type) * lanes_;
  if (8 * size_of(type) < lane_bits_)
    value = b_.emit("vcvtpd2ps", b_.vector(std::max(128U, bits)), value.as(bits_));
  b_.emit(bits == 32   ? "vmovss"
          : bits == 64 ? "vmovsd"
                       : "vmovups",
          to, value.as(std::max(128U, bits)));
}

Reg Arithmetic::multiply_add(Reg a, Reg b, Reg c) { return b_.op(packed("fmadd231"), c, a, b); }

void Arithmetic::accumulate(tensor::Op op, tensor::Type type, Reg total,
                            const std::vector<Reg>& values) {
  if (values.size() == 2) {
    b_.emit(packed("fmadd231"), total, total, values[0], values[1]);
  } else {
    b_.emit(binary(op, type), total, total, values[0]);
  }
}

// Each step halves the lanes that belong to one vector, and puts two vectors in one.
Reg Arithmetic::reduce_each(tensor::Op op, tensor::Type type, std::vector<Reg> vectors) {
  for (unsigned done = lane_bits_; done < bits_; done *= 2) {
    const auto shuffle = [&](Reg a, Reg b, bool is_odd) {
      if (done == 64 && lane_bits_ == 64) return b_.op(is_odd ? "vunpckhpd" : "vunpcklpd", a, b);
      if (done >= 128 && bits_ == 256)
        return b_.op("vperm2f128", a, b, int64_t{is_odd ? 0x31 : 0x20});
      return b_.op(done < 128 ? "vshufps" : "vshuff32x4", a, b, int64_t{is_odd ? 0xdd : 0x88});
    };
    std::vector<Reg> halved;
    for (size_t i = 0; i < vectors.size(); i += 2) {
      const Reg other = vectors[std::min(i + 1, vectors.size() - 1)];
      const Reg even = shuffle(vectors[i], other, false);
      halved.push_back(b_.op(binary(op, type), even, shuffle(vectors[i], other, true)));
    }
    vectors = std::move(halved);
  }
  return vectors[0];
}

Reg Arithmetic::select(Reg a, const mir::Argument& b, int64_t predicate, Reg then, Reg otherwise) {
  const Reg mask =
      b_.append(packed("cmp"), {bits_ == 512 ? b_.mask() : b_.vector(bits_), a, b, predicate});
  if (bits_ == 512) return b_.op(packed("blendm"), otherwise, then, mir::Mask{mask});
  return b_.op(packed("blendv"), otherwise, then, mask);
}

Reg Arithmetic::choose(const std::vector<Reg>& args) {
  const auto [a, b, less, same, greater] = std::tie(args[0], args[1], args[2], args[3], args[4]);
  if (same == greater) return select(a, b, kIsLess, less, greater);
  return same == less ? select(b, a, kIsLess, greater, less) : select(a, b, kIsEqual, same, less);
}

Reg Arithmetic::apply(tensor::Op op, tensor::Type from, const std::vector<Reg>& args,
                      int64_t immediate) {
  using tensor::Op;
  const Reg a = args[0];
  const uint64_t sign = uint64_t{1} << (lane_bits_ - 1);
  if (op >= Op::exp && op <= Op::tanh && lane_bits_ == 64)
    fail<Unsupported>(
        "exp, log and tanh cannot be checked on every f64, so they need a kernel in f32");
  switch (op) {
    case Op::cast: return is_float(from) ? a : b_.op("vcvtdq2ps", a);
    case Op::negate:
      return is_float(from) ? b_.op(packed("xor"), a, bits_in_each_lane(sign))
                            : b_.op("vpsubd", constant(from, 0), a);
    case Op::absolute: return b_.op(packed("and"), a, bits_in_each_lane(sign - 1));
    case Op::sqrt: return b_.op(packed("sqrt"), a);
    case Op::exp: return exp(a);
    case Op::log: return log(a);
    case Op::tanh: return tanh(a);
    case Op::shift_right: return b_.op("vpsrad", a, immediate);
    case Op::low_bits: return b_.op("vandps", a, bits_in_each_lane((uint64_t{1} << immediate) - 1));
    case Op::choose: return choose(args);
    default: return b_.op(binary(op, from), a, args[1]);
  }
}

// A NaN passes through, as the second operand.
Reg Arithmetic::clamp(Reg x, double least, double greatest) {
  return b_.op("vminps", fetch(all(greatest)), b_.op("vmaxps", fetch(all(least)), x));
}

Reg Arithmetic::polynomial(Reg x, const std::vector<double>& coefficients) {
  Reg sum = fetch(all(coefficients[0]));
  for (size_t i = 1; i < coefficients.size(); ++i)
    sum = b_.op("vfmadd213ps", sum, x, all(coefficients[i]));
  return sum;
}

// Adding 1.5 * 2^23 rounds to a whole number, and leaves that in the low bits.
std::pair<Reg, Reg> Arithmetic::split_exponent(Reg x, int offset) {
  const double rounder = 0x1.8p23 + 127 + offset;
  const double high = static_cast<float>(std::numbers::ln2);
  const Reg shifted = b_.op("vfmadd231ps", fetch(all(rounder)), x, all(std::numbers::log2e));
  const Reg whole = b_.op("vsubps", shifted, all(rounder));
  const Reg rough = b_.op("vfmadd231ps", x, whole, all(-high));
  return {b_.op("vfmadd231ps", rough, whole, all(high - std::numbers::ln2)),
          b_.op("vpslld", shifted, kFractionBits)};
}

// 2^(n - 1) * 2 e^r overflows where e^x does, although 2^n would sooner. At the lower clamp it is
// 0.
Reg Arithmetic::exp(Reg x) {
  const auto [r, half_scale] = split_exponent(clamp(x, -87.3, 89), -1);
  return b_.op("vmulps", polynomial(r, {2. / 720, 2. / 120, 2. / 24, 2. / 6, 1, 2, 2}), half_scale);
}

// t / (t + 2), for t = e^2x - 1 = 2^n (e^r - 1) + (2^n - 1).
Reg Arithmetic::tanh(Reg x) {
  const Reg bounded = clamp(x, -9.1, 9.1);
  const auto [r, scale] = split_exponent(b_.op("vaddps", bounded, bounded), 0);
  const Reg small =
      b_.op("vmulps", r, polynomial(r, {1. / 5040, 1. / 720, 1. / 120, 1. / 24, 1. / 6, 0.5, 1}));
  const Reg t = multiply_add(scale, small, b_.op("vsubps", scale, all(1)));
  return b_.op("vdivps", t, b_.op("vaddps", t, all(2)));
}

// For x = 2^n m with m near 1, n ln 2 + 2 atanh((m - 1) / (m + 1)).
Reg Arithmetic::log(Reg x) {
  constexpr double kDenormalShift = 24;
  const Reg normal =
      select(x, all(FLT_MIN), kIsLess, b_.op("vmulps", x, all(std::exp2(kDenormalShift))), x);
  const Reg n =
      b_.op("vpsrad", b_.op("vpsubd", normal, all(std::numbers::sqrt2 / 2)), kFractionBits);
  const Reg m = b_.op("vpsubd", normal, b_.op("vpslld", n, kFractionBits));
  const Reg s = b_.op("vdivps", b_.op("vsubps", m, all(1)), b_.op("vaddps", m, all(1)));
  const Reg series =
      b_.op("vmulps", s, polynomial(b_.op("vmulps", s, s), {2. / 9, 2. / 7, 2. / 5, 2. / 3, 2}));
  const Reg whole = b_.op("vcvtdq2ps", n);
  const Reg power =
      select(x, all(FLT_MIN), kIsLess, b_.op("vsubps", whole, all(kDenormalShift)), whole);
  const Reg sum = b_.op("vfmadd231ps", series, power, all(std::numbers::ln2));
  // Outside the reals: -infinity at 0, a NaN below it, and x itself above all floats.
  const Reg at_most_zero = select(x, all(0), kIsEqual, fetch(all(-HUGE_VAL)), fetch(all(NAN)));
  return select(x, all(0), kIsAtMost, at_most_zero, select(x, all(FLT_MAX), kIsAtMost, sum, x));
}

}  // namespace supo::kernel
