#include "kernel/reference.hpp"

#include <cmath>

#include "tensor/evaluate.hpp"

namespace supo::kernel {
namespace {

struct NumericDomain {
  using Value = double;
  using Op = tensor::Op;

  [[nodiscard]] double load(unsigned input, int64_t element) const {
    return inputs[input][element];
  }
  static bool repeats(int64_t /*position*/) { return false; }
  static double over_blocks(Op /*op*/, double value) { return value; }

  [[nodiscard]] double apply(const tensor::Node& node, Op op, std::span<const double> args) const {
    if (node.type == tensor::Type::i32 && op != Op::constant)
      return static_cast<int32_t>(
          on_integers(op, static_cast<int64_t>(args[0]), static_cast<int64_t>(args.back())));
    const double value = op == Op::constant ? node.value
                         : op == Op::length ? length
                                            : on_reals(op, args);
    return is_exact || node.type != tensor::Type::f32 ? value : static_cast<float>(value);
  }

  static int64_t on_integers(Op op, int64_t a, int64_t b) {
    switch (op) {
      case Op::negate: return -a;
      case Op::add: return a + b;
      case Op::subtract: return a - b;
      case Op::multiply: return a * b;
      case Op::shift_right: return a >> b;
      default: return a & ((int64_t{1} << b) - 1);
    }
  }

  static double on_reals(Op op, std::span<const double> args) {
    const double a = args[0];
    const double b = args.back();
    switch (op) {
      case Op::negate: return -a;
      case Op::absolute: return std::abs(a);
      case Op::sqrt: return std::sqrt(a);
      case Op::exp: return std::exp(a);
      case Op::log: return std::log(a);
      case Op::tanh: return std::tanh(a);
      case Op::add: return a + b;
      case Op::subtract: return a - b;
      case Op::multiply: return a * b;
      case Op::divide: return a / b;
      case Op::maximum: return a > b || std::isnan(a) ? a : b;
      case Op::minimum: return a < b || std::isnan(a) ? a : b;
      case Op::choose:
        return std::isunordered(a, args[1]) ? NAN : args[a < args[1] ? 2 : a == args[1] ? 3 : 4];
      default: return a;
    }
  }

  const Numbers& inputs;
  double length;
  bool is_exact;
};

}  // namespace

Numbers evaluate(const tensor::Spec& spec, const Numbers& inputs, int64_t length, bool is_exact) {
  NumericDomain domain{inputs, static_cast<double>(length), is_exact};
  tensor::Evaluator evaluator(spec, domain, length);
  Numbers results;
  for (const tensor::Result& result : spec.results)
    results.push_back(evaluator.elements_of(result));
  return results;
}

}  // namespace supo::kernel
