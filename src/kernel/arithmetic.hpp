// The operations of a specification, on vectors of one width.
#pragma once

#include "mir/builder.hpp"
#include "tensor/spec.hpp"

namespace supo::kernel {

class Arithmetic {
 public:
  /// One lane is kept in every lane of the narrowest vector.
  Arithmetic(mir::Builder& builder, unsigned lane_bits, unsigned lanes)
      : b_(builder),
        lane_bits_(lane_bits),
        lanes_(lanes),
        bits_(std::max(128U, lane_bits * lanes)) {}

  mir::Reg constant(tensor::Type type, double value);
  /// With `repeats`, one element fills all the lanes.
  mir::Reg load(const mir::Mem& from, tensor::Type type, bool repeats);
  void store(const mir::Mem& to, tensor::Type type, mir::Reg value);

  /// `from` is the type of the arguments, and `immediate` the value of a constant last one.
  mir::Reg apply(tensor::Op op, tensor::Type from, const std::vector<mir::Reg>& args,
                 int64_t immediate = 0);
  /// total = total op value, or with two values total + their product.
  void accumulate(tensor::Op op, tensor::Type type, mir::Reg total,
                  const std::vector<mir::Reg>& values);
  mir::Reg multiply_add(mir::Reg a, mir::Reg b, mir::Reg c);
  /// A vector whose lanes are the reductions of each of these, of which there are at most as many.
  mir::Reg reduce_each(tensor::Op op, tensor::Type type, std::vector<mir::Reg> vectors);

 private:
  [[nodiscard]] std::string packed(std::string_view stem) const;
  [[nodiscard]] std::string binary(tensor::Op op, tensor::Type type) const;
  mir::Mem bits_in_each_lane(uint64_t bits);
  mir::Mem all(double value);
  mir::Reg fetch(const mir::Mem& vector);
  mir::Reg load_integers(const mir::Mem& from, tensor::Type type, bool repeats);
  mir::Reg select(mir::Reg a, const mir::Argument& b, int64_t predicate, mir::Reg then,
                  mir::Reg otherwise);
  mir::Reg choose(const std::vector<mir::Reg>& args);

  /// x = n * ln 2 + r: r, and the float 2^(n + offset).
  std::pair<mir::Reg, mir::Reg> split_exponent(mir::Reg x, int offset);
  /// From the highest coefficient down.
  mir::Reg polynomial(mir::Reg x, const std::vector<double>& coefficients);
  mir::Reg clamp(mir::Reg x, double least, double greatest);
  mir::Reg exp(mir::Reg x);
  mir::Reg tanh(mir::Reg x);
  mir::Reg log(mir::Reg x);

  mir::Builder& b_;
  unsigned lane_bits_;
  unsigned lanes_;
  unsigned bits_;
};

}  // namespace supo::kernel
