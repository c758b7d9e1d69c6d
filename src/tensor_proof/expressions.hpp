// What is computed from the data, lane by lane, as a graph. Nothing is simplified until a normal
// form is asked for, so a long sum costs one node for each term.
#pragma once

#include <map>

#include "tensor_proof/functions.hpp"
#include "tensor_proof/polynomial.hpp"

namespace supo::tensor_proof {

using ExpressionId = uint32_t;  ///< From 1.
/// A function of one float, as a step whose arguments are shapes. Shape 0 is the float itself.
using ShapeId = uint32_t;

enum class Sort : uint8_t { real, integer, condition };

struct Expression {
  enum class Kind : uint8_t {
    constant,   ///< Its bits are the first two arguments.
    formula,    ///< It is its normal form.
    function,   ///< The Function `mode`, exactly.
    operation,  ///< Of the semantics' IR.
  };

  Kind kind = Kind::constant;
  Sort sort = Sort::real;
  semantics::Op op = semantics::Op::constant;
  uint8_t bits = 32;
  uint8_t mode = 0;
  uint8_t uses = 0;  ///< It stops counting at some point.
  std::array<ExpressionId, 3> args{};
  ExpressionId source = 0;  ///< It is `shape` of that.
  ShapeId shape = 0;
  uint32_t normal_form = 0;  ///< From 1, once it is known.

  [[nodiscard]] bool is(semantics::Op wanted) const {
    return kind == Kind::operation && op == wanted;
  }
  [[nodiscard]] bool is_constant() const { return kind == Kind::constant; }
  [[nodiscard]] uint64_t number() const { return uint64_t{args[1]} << 32 | args[0]; }
};

/// An expression that stands for a known function of another.
struct Recognition {
  Approximation approximation;
  ShapeId argument = 0;
};

class Expressions {
 public:
  Expression& operator[](ExpressionId id) { return chunks_[id / kChunk][id % kChunk]; }

  ExpressionId constant(unsigned bits, uint64_t number);
  /// The caller sets its normal form.
  ExpressionId formula(Sort sort, unsigned bits);
  ExpressionId function(Function function, ExpressionId argument);
  ExpressionId operation(semantics::Op op, unsigned bits, unsigned mode,
                         std::array<ExpressionId, 3> args);

  /// Null if it seems to approximate nothing. This is only a guess.
  const Recognition* recognise(ExpressionId id) {
    const ShapeId shape = (*this)[id].shape;
    return shapes_[shape].depth < kLeastDepth ? nullptr : recognise_shape(shape);
  }
  /// The part of the expression that has this shape.
  ExpressionId part_of(ExpressionId id, ShapeId shape);

 private:
  static constexpr size_t kChunk = 1 << 16;
  static constexpr unsigned kLeastDepth = 7;

  struct Shape {
    Step step;
    unsigned depth = 0;
  };

  ExpressionId add(Expression expression);
  Sort sort_of(const Expression& expression);
  void find_shape(Expression& expression);
  ShapeId shape_of(const Step& step);
  const Recognition* recognise_shape(ShapeId shape);
  /// Empty unless the shape depends on its input only through `argument`.
  [[nodiscard]] std::vector<Step> steps_between(ShapeId argument, ShapeId shape) const;

  std::vector<std::vector<Expression>> chunks_;  ///< Expressions do not move.
  ExpressionId count_ = 1;
  std::map<std::pair<unsigned, uint64_t>, ExpressionId> constants_;
  std::vector<Shape> shapes_{1};
  std::map<Step, ShapeId> shape_ids_;
  std::map<ShapeId, std::optional<Recognition>> recognitions_;
};

}  // namespace supo::tensor_proof
