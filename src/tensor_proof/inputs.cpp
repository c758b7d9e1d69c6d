#include "tensor_proof/inputs.hpp"

#include <bit>
#include <cmath>

#include "support/error.hpp"
#include "tensor/evaluate.hpp"
#include "tensor_proof/folds.hpp"

namespace supo::tensor_proof {
namespace {

using semantics::Op;
using tensor::Type;
using SpecOp = tensor::Op;

/// Its reals are doubles, so that constants are not rounded. Nothing is folded.
class SymbolicDomain {
 public:
  using Value = ExpressionId;

  SymbolicDomain(const tensor::Spec& spec, Lengths lengths, Inputs& inputs, Values& values)
      : spec_(spec), lengths_(lengths), inputs_(inputs), values_(values) {}

  Value load(unsigned input, int64_t element) {
    const Value value = inputs_.element(input, element).id;
    const Type type = spec_.inputs[input].type;
    if (size_of(type) >= 4) return value;
    return make(type == Type::u8 ? Op::zero_extend : Op::sign_extend, 32, value);
  }

  Value apply(const tensor::Node& node, SpecOp op, std::span<const Value> args) {
    return is_float(node.type) ? on_reals(node, op, args) : on_integers(node, op, args);
  }

  [[nodiscard]] bool repeats(int64_t position) const { return lengths_.is_in_middle(position); }

  Value over_blocks(SpecOp op, Value value) {
    const Sort sort = values_.forms.sort_of(value);
    const Polynomial each = values_.forms.expand(value, sort);
    Folds folds(values_.algebra);
    Polynomial all;
    if (op == SpecOp::sum) {
      all = folds.at({.added = each}, Blocks::all);
    } else {
      const Term sign{op == SpecOp::max ? 1.0 : -1.0};
      std::vector<Term> members = values_.algebra.members(sign * values_.algebra.as_term(each));
      for (Term& member : members) {
        if (!values_.algebra.varies(member))
          fail<Unsupported>("its maximum over the length has a term that does not depend on that");
        member = values_.algebra.atom(Algebra::Kind::max_of_all, {&member, 1});
      }
      all = {sign * values_.algebra.max(members)};
    }
    return values_.forms.formula(std::move(all), sort, sort == Sort::real ? 64 : 32);
  }

 private:
  Value make(Op op, unsigned bits, Value a, Value b = 0, Value c = 0) {
    return values_.expressions.operation(op, bits, 0, {a, b, c});
  }
  Value real(double value) {
    return values_.expressions.constant(64, std::bit_cast<uint64_t>(value));
  }
  Value integer(double value) {
    return values_.expressions.constant(32, static_cast<uint32_t>(static_cast<int64_t>(value)));
  }
  Value if_less(Value a, Value b, Value then, Value otherwise) {
    const Value choice = make(Op::select, 64, make(Op::float_less, 1, a, b), then, otherwise);
    values_.expressions[choice].sort = Sort::real;
    return choice;
  }

  Value on_reals(const tensor::Node& node, SpecOp op, std::span<const Value> args) {
    const Value a = args.empty() ? 0 : args[0];
    const Value b = args.size() < 2 ? 0 : args[1];
    switch (op) {
      case SpecOp::constant: return real(node.value);
      case SpecOp::length:
        return values_.expression_of(
            values_.apply(Op::float_from_signed, 64, 0, std::array{inputs_.length()}));
      case SpecOp::cast:
        return is_float(spec_.nodes[node.args[0]].type) ? a : make(Op::float_from_signed, 64, a);
      case SpecOp::negate: return make(Op::float_mul, 64, a, real(-1));
      case SpecOp::absolute: {
        const Value negative = make(Op::float_mul, 64, a, real(-1));
        return if_less(a, negative, negative, a);
      }
      case SpecOp::sqrt: return make(Op::float_sqrt, 64, a);
      case SpecOp::exp: return values_.expressions.function(Function::exp, a);
      case SpecOp::log: return values_.expressions.function(Function::log, a);
      case SpecOp::tanh: return values_.expressions.function(Function::tanh, a);
      case SpecOp::add: return make(Op::float_add, 64, a, b);
      case SpecOp::subtract: return make(Op::float_sub, 64, a, b);
      case SpecOp::multiply: return make(Op::float_mul, 64, a, b);
      case SpecOp::divide: return make(Op::float_div, 64, a, b);
      case SpecOp::maximum: return if_less(a, b, b, a);
      case SpecOp::minimum: return if_less(a, b, a, b);
      default: return choose(args);
    }
  }

  Value choose(std::span<const Value> args) {
    const auto [a, b, less, same, greater] = std::tie(args[0], args[1], args[2], args[3], args[4]);
    if (same == greater) return if_less(a, b, less, greater);
    if (same == less) return if_less(b, a, greater, less);
    if (less != greater) fail<Unsupported>("it has a choice of three values");
    const Value choice = make(Op::select, 64, make(Op::float_equal, 1, a, b), same, less);
    values_.expressions[choice].sort = Sort::real;
    return choice;
  }

  Value on_integers(const tensor::Node& node, SpecOp op, std::span<const Value> args) {
    switch (op) {
      case SpecOp::constant: return integer(node.value);
      case SpecOp::negate: return make(Op::sub, 32, integer(0), args[0]);
      case SpecOp::add: return make(Op::add, 32, args[0], args[1]);
      case SpecOp::subtract: return make(Op::sub, 32, args[0], args[1]);
      case SpecOp::multiply: return make(Op::mul, 32, args[0], args[1]);
      case SpecOp::shift_right: return make(Op::shift_right_signed, 32, args[0], args[1]);
      default:
        return make(Op::bit_and, 32, args[0],
                    integer(std::exp2(spec_.nodes[node.args[1]].value) - 1));
    }
  }

  const tensor::Spec& spec_;
  Lengths lengths_;
  Inputs& inputs_;
  Values& values_;
};

}  // namespace

Inputs::Inputs(const tensor::Spec& spec, Lengths lengths, Values& values)
    : spec_(spec), lengths_(lengths), values_(values) {
  for (const tensor::Array& input : spec.inputs)
    elements_.emplace_back(input.elements(lengths.in_model()));
}

ExpressionId Inputs::new_element(unsigned input, int64_t index) {
  const tensor::Array& array = spec_.inputs[input];
  const unsigned bits = 8 * size_of(array.type);
  const double count = std::ldexp(1, static_cast<int>(bits));
  const double least = array.type == Type::u8 ? 0 : -count / 2;
  const Term atom =
      values_.algebra.input(lengths_.is_in_middle(array, index), {least, least + count - 1});
  return values_.forms.formula({atom}, sort_of(array.type), bits);
}

Value Inputs::length() {
  return values_.linear(spec_.length_bits(),
                        {.constant = lengths_.block + lengths_.tail, .per_blocks = lengths_.block});
}

std::vector<std::vector<Polynomial>> Inputs::expected_results() {
  SymbolicDomain domain(spec_, lengths_, *this, values_);
  tensor::Evaluator evaluator(spec_, domain, lengths_.in_model());
  std::vector<std::vector<ExpressionId>> elements;
  for (const tensor::Result& result : spec_.results)
    elements.push_back(evaluator.elements_of(result));
  std::vector<std::vector<Polynomial>> results(elements.size());
  for (size_t i = 0; i < elements.size(); ++i) {
    for (const ExpressionId element : elements[i])
      results[i].push_back(values_.forms.expand(element, sort_of(spec_.results[i].array.type)));
  }
  return results;
}

}  // namespace supo::tensor_proof
