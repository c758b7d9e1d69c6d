#include "tensor_proof/expressions.hpp"

#include <algorithm>
#include <set>

#include "support/error.hpp"

namespace supo::tensor_proof {
namespace {

using semantics::Op;

constexpr ExpressionId kMostExpressions = 40'000'000;
constexpr unsigned kGreatestDepth = 150;

}  // namespace

ExpressionId Expressions::add(Expression expression) {
  if (count_ == kMostExpressions) fail<Unsupported>("it is too large");
  if (count_ / kChunk == chunks_.size()) chunks_.emplace_back(kChunk);
  if (expression.source == 0) expression.source = count_;
  (*this)[count_] = expression;
  return count_++;
}

ExpressionId Expressions::constant(unsigned bits, uint64_t number) {
  ExpressionId& id = constants_[{bits, number}];
  if (id == 0) {
    id = add({.bits = static_cast<uint8_t>(bits),
              .args = {static_cast<uint32_t>(number), static_cast<uint32_t>(number >> 32)}});
  }
  return id;
}

ExpressionId Expressions::formula(Sort sort, unsigned bits) {
  return add({.kind = Expression::Kind::formula, .sort = sort, .bits = static_cast<uint8_t>(bits)});
}

ExpressionId Expressions::function(Function function, ExpressionId argument) {
  return add({.kind = Expression::Kind::function,
              .bits = (*this)[argument].bits,
              .mode = static_cast<uint8_t>(function),
              .args = {argument}});
}

ExpressionId Expressions::operation(Op op, unsigned bits, unsigned mode,
                                    std::array<ExpressionId, 3> args) {
  Expression expression{.kind = Expression::Kind::operation,
                        .op = op,
                        .bits = static_cast<uint8_t>(bits),
                        .mode = static_cast<uint8_t>(mode),
                        .args = args};
  for (const ExpressionId arg : args) {
    if (arg != 0 && (*this)[arg].uses < UINT8_MAX) ++(*this)[arg].uses;
  }
  expression.sort = op == Op::float_fma ? Sort::real : sort_of(expression);
  find_shape(expression);
  return add(expression);
}

Sort Expressions::sort_of(const Expression& expression) {
  const Op op = expression.op;
  if (expression.bits == 1) return Sort::condition;
  if (semantics::is_float(op)) return op < Op::float_to_signed ? Sort::real : Sort::integer;
  const auto& [a, b, c] = expression.args;
  if (op == Op::sign_extend && (*this)[a].sort == Sort::condition) return Sort::condition;
  if (op != Op::select && (op < Op::bit_and || op > Op::bit_not)) return Sort::integer;
  bool has_data = false;
  bool has_constant = false;
  for (const ExpressionId arg : {op == Op::select ? c : a, b}) {
    if (arg == 0) continue;
    const Expression& operand = (*this)[arg];
    has_constant |= operand.is_constant();
    if (operand.is_constant() || operand.sort == Sort::condition) continue;
    if (operand.sort == Sort::real || recognise(arg) != nullptr) return Sort::real;
    has_data = true;
  }
  return has_data ? Sort::integer : has_constant ? Sort::real : Sort::condition;
}

void Expressions::find_shape(Expression& expression) {
  ExpressionId source = 0;
  for (const ExpressionId arg : expression.args) {
    if (arg == 0) break;
    const Expression& operand = (*this)[arg];
    if (operand.bits != 32 && (operand.bits != 1 || expression.op == Op::less_signed)) return;
    if (operand.is_constant()) continue;
    if (source != 0 && source != operand.source) return;
    source = operand.source;
  }
  if (source == 0 || (expression.bits != 32 && expression.bits != 1) ||
      (*this)[source].sort != Sort::real)
    return;
  Step step{expression.op, expression.bits, expression.mode};
  for (size_t i = 0; i < step.args.size() && expression.args.at(i) != 0; ++i) {
    const Expression& operand = (*this)[expression.args.at(i)];
    step.args.at(i) = operand.is_constant()
                          ? shape_of({Op::constant, operand.bits, operand.args[0]})
                          : operand.shape;
    if (shapes_[step.args.at(i)].depth == kGreatestDepth) return;
  }
  expression.source = source;
  expression.shape = shape_of(step);
}

ShapeId Expressions::shape_of(const Step& step) {
  const auto [entry, is_new] = shape_ids_.try_emplace(step, shapes_.size());
  if (is_new) {
    unsigned depth = 0;
    for (const ShapeId arg : step.args) depth = std::max(depth, shapes_[arg].depth);
    shapes_.push_back({step, step.op == Op::constant ? 0 : depth + 1});
  }
  return entry->second;
}

std::vector<Step> Expressions::steps_between(ShapeId argument, ShapeId shape) const {
  const auto arity = [](Op op) -> size_t {
    constexpr std::array kUnary{Op::bit_not,           Op::zero_extend,    Op::sign_extend,
                                Op::truncate,          Op::float_round,    Op::float_sqrt,
                                Op::float_from_signed, Op::float_to_signed};
    if (op == Op::constant) return 0;
    if (op == Op::select || op == Op::float_fma) return 3;
    return std::ranges::count(kUnary, op) != 0 ? 1 : 2;
  };
  std::vector<Step> steps(1);
  std::map<ShapeId, uint32_t> places{{argument, 0}};
  bool is_cut_off = true;
  const auto place_of = [&](const auto& self, ShapeId id) -> uint32_t {
    if (const auto known = places.find(id); known != places.end()) return known->second;
    if (id == 0) return is_cut_off = false, 0;
    Step step = shapes_[id].step;
    for (ShapeId& arg : std::span(step.args).first(arity(step.op))) arg = self(self, arg);
    steps.push_back(step);
    return places[id] = static_cast<uint32_t>(steps.size() - 1);
  };
  place_of(place_of, shape);
  return is_cut_off ? steps : std::vector<Step>();
}

// The earliest argument that fits is taken, so that a clamp is part of the approximation.
const Recognition* Expressions::recognise_shape(ShapeId shape) {
  const auto [entry, is_new] = recognitions_.try_emplace(shape);
  std::optional<Recognition>& found = entry->second;
  if (!is_new) return found ? &*found : nullptr;
  std::set<ShapeId> parts{shape};
  for (auto part = parts.end(); part != parts.begin();) {
    const Step& step = shapes_[*--part].step;
    parts.insert(step.args.begin(), step.args.end());
  }
  for (const bool is_bounded : {false, true}) {
    for (const ShapeId argument : parts) {
      std::vector<Step> steps = steps_between(argument, shape);
      if (steps.size() < kLeastDepth) continue;
      std::optional<Approximation> guess = guess_approximation(std::move(steps), is_bounded);
      if (!guess) continue;
      // In 0 + exp(x), the sum is no part of the approximation.
      const Step last = shapes_[shape].step;
      const auto is_same_function = [&](ShapeId arg) {
        const Recognition* const inner = arg == 0 || arg == shape ? nullptr : recognise_shape(arg);
        return inner != nullptr && inner->approximation.function == guess->function;
      };
      if (semantics::is_float(last.op) && std::ranges::any_of(parts, is_same_function))
        return nullptr;
      return &found.emplace(Recognition{std::move(*guess), argument});
    }
  }
  return nullptr;
}

ExpressionId Expressions::part_of(ExpressionId id, ShapeId shape) {
  if (shape == 0) return (*this)[id].source;
  // Every path from the expression to its source leads through that part.
  while ((*this)[id].shape != shape) {
    id = *std::ranges::find_if((*this)[id].args,
                               [&](ExpressionId arg) { return !(*this)[arg].is_constant(); });
  }
  return id;
}

}  // namespace supo::tensor_proof
