#include "kernel/lift.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/random.hpp"
#include "tensor_proof/execution.hpp"

namespace supo::kernel {
namespace {

using binary::CType;
using MachineOp = semantics::Op;
using tensor::Axis;
using tensor::NodeId;
using tensor::Op;
using tensor::Type;
using tensor_proof::Expression;
using tensor_proof::ExpressionId;

/// No fixed size is likely to be this.
constexpr int64_t kTrialLength = 37;
constexpr int64_t kLongestFixedArray = 16384;
/// So many like terms are a loop.
constexpr size_t kLeastTerms = 4;

Type float_of(unsigned bits) { return bits == 64 ? Type::f64 : Type::f32; }

/// Its arrays are all long and writable, as it is not yet known what is done with them.
tensor::Spec trial_spec(const binary::Prototype& prototype) {
  using LengthType = tensor::CFunction::LengthType;
  tensor::Spec spec{.name = prototype.name, .extents = {0}};
  tensor::CFunction& function = spec.c.emplace(tensor::CFunction());
  for (const auto& [name, type] : prototype.parameters) {
    const bool is_array = type.kind == CType::Kind::pointer && !type.inner.empty();
    const CType& element = is_array ? type.inner[0] : type;
    const auto place = static_cast<unsigned>(spec.inputs.size());
    if (type.kind == CType::Kind::integer && (type.size == 4 || type.size == 8)) {
      if (!spec.length.empty())
        fail<Unsupported>(
            "it may have one integer argument, the length, and not both `{}` and `{}`", spec.length,
            name);
      spec.length = name;
      function = {place, type.size == 4
                             ? (type.is_signed ? LengthType::signed_int : LengthType::unsigned_int)
                             : (type.is_signed ? LengthType::signed_long : LengthType::size)};
    } else if (element.kind == CType::Kind::floating && (element.size == 4 || element.size == 8)) {
      tensor::Array& input = spec.inputs.emplace_back(name, float_of(8 * element.size));
      if (!is_array) continue;
      input.shape = {kLongestFixedArray};
      spec.results.push_back({.array = input, .overwrites = place});
    } else {
      fail<Unsupported>("`{}` is no float, pointer to floats or length", name);
    }
  }
  if (prototype.result.kind == CType::Kind::floating && prototype.result.size <= 8) {
    spec.results.push_back({{"result", float_of(8 * prototype.result.size)}});
  } else if (prototype.result.kind != CType::Kind::none || spec.results.empty()) {
    fail<Unsupported>("it must return a float, or else write an array and return nothing");
  }
  if (prototype.is_variadic ||
      std::ranges::count(parameters_of(spec), tensor::Parameter::Place::stack,
                         &tensor::Parameter::place) != 0)
    fail<Unsupported>("it has arguments on the stack");
  return spec;
}

class Lifter {
 public:
  Lifter(const binary::Prototype& prototype, const x86::MachineCode& code)
      : trial_(trial_spec(prototype)), code_(code, tensor_proof::Role::target) {}

  tensor::Spec lift() && {
    values_.keeps_conversions = true;
    tensor_proof::Machine machine(trial_, code_, values_, inputs_, memory_);
    tensor_proof::Execution(code_, kLengths, {}, values_, memory_, machine).run();
    spec_.results.clear();
    for (unsigned input = 0; input < spec_.inputs.size(); ++input) measure(input);
    for (size_t result = 0; result < trial_.results.size(); ++result) add_result(result);
    validate(spec_);
    return std::move(spec_);
  }

 private:
  static constexpr tensor_proof::Lengths kLengths{.tail = kTrialLength};

  /// An expression for each index of an axis.
  using Family = std::vector<ExpressionId>;

  void measure(unsigned input) {
    tensor::Array& array = spec_.inputs[input];
    int64_t count = 1;
    if (!array.shape.empty()) {
      std::set<int64_t> used = memory_.use_of(input).read;
      used.insert(memory_.use_of(input).written.begin(), memory_.use_of(input).written.end());
      if (used.empty()) fail<Unsupported>("it does not use `{}`", array.name);
      count = *used.rbegin() + 1;
      array.shape = {count == kTrialLength && !spec_.length.empty() ? 0 : count};
    }
    for (int64_t i = 0; i < count; ++i) elements_[inputs_.element(input, i).id] = {input, i};
  }

  void add_result(size_t index) {
    tensor::Result result = trial_.results[index];
    if (result.overwrites) {
      if (memory_.use_of(*result.overwrites).written.empty()) return;
      result.array = spec_.inputs[*result.overwrites];
      result.axes = {axis_for(result.array.elements(kTrialLength), false)};
    }
    Family family;
    const unsigned size = size_of(result.array.type);
    for (int64_t i = 0; i < result.array.elements(kTrialLength); ++i) {
      const tensor_proof::Value value =
          memory_.state[tensor_proof::kFirstResult + index].load(i * size, 8 * size, values_);
      if (value.kind != tensor_proof::Value::Kind::data &&
          value.kind != tensor_proof::Value::Kind::number)
        fail<Unsupported>("what it puts in `{}` could not be followed", result.array.name);
      family.push_back(without_nan_tests(values_.expression_of(value)));
    }
    result.node = node_of(family, result.axes.empty() ? 0 : result.axes[0]);
    spec_.results.push_back(std::move(result));
  }

  Axis axis_for(int64_t extent, bool is_reduced) {
    if (extent == kTrialLength && !spec_.length.empty()) return tensor::kLengthAxis;
    const auto [entry, is_new] = axes_.try_emplace({extent, is_reduced}, spec_.extents.size());
    if (is_new) spec_.extents.push_back(extent);
    return entry->second;
  }

  NodeId add(const tensor::Node& node) {
    const auto [entry, is_new] = ids_.try_emplace(node, spec_.nodes.size());
    if (is_new) spec_.nodes.push_back(node);
    return entry->second;
  }
  NodeId apply(Op op, std::vector<NodeId> args) {
    const Type type = spec_.nodes[args.back()].type;
    return add({op, type, std::move(args)});
  }
  NodeId constant(Type type, double value) {
    return add({.op = Op::constant, .type = type, .value = value});
  }

  const Expression& at(ExpressionId id) { return values_.expressions[id]; }

  ExpressionId without_nan_tests(ExpressionId id) {
    if (!at(id).is(MachineOp::select) || at(id).sort != tensor_proof::Sort::real) return id;
    std::array<ExpressionId, 2> sides{};
    const unsigned holds = values_.forms.outcomes(at(id).args[0], sides);
    return sides[0] != 0 ? id : without_nan_tests(at(id).args[holds != 0 ? 1 : 2]);
  }

  Family operands(const Family& family, size_t place) {
    Family all;
    for (const ExpressionId id : family) all.push_back(without_nan_tests(at(id).args.at(place)));
    return all;
  }

  /// Equal for expressions that differ only in the indices of their elements.
  uint64_t pattern_of(ExpressionId id) {
    if (const auto known = patterns_.find(id); known != patterns_.end()) return known->second;
    const Expression& expression = at(id);
    if (elements_.contains(id)) return mix(elements_[id].first + 1);
    uint64_t hash = mix(mix(static_cast<uint64_t>(expression.op)) + expression.mode);
    for (const ExpressionId arg : expression.args)
      hash = mix(hash + (expression.is_constant() || arg == 0 ? arg : pattern_of(arg)));
    return patterns_[id] = hash;
  }

  /// Add, maximum or minimum, and the two operands.
  std::optional<std::pair<Op, std::array<ExpressionId, 2>>> as_combination(ExpressionId id) {
    const auto [a, b, c] = at(id).args;
    if (at(id).is(MachineOp::float_add) || at(id).is(MachineOp::float_sub))
      return {{Op::add, {without_nan_tests(a), without_nan_tests(b)}}};
    const auto [sign, args] = values_.forms.as_extremum(id);
    if (sign == 0) return std::nullopt;
    return {{sign > 0 ? Op::maximum : Op::minimum,
             {without_nan_tests(args[0]), without_nan_tests(args[1])}}};
  }

  /// Nothing unless it ends a chain that takes in many like terms, one at a time.
  std::optional<NodeId> as_reduction(ExpressionId root) {
    const auto last = as_combination(root);
    if (!last) return std::nullopt;
    const Op op = last->first;
    const bool subtracts = at(root).is(MachineOp::float_sub);
    Family terms;
    ExpressionId start = root;
    while (const auto link = as_combination(start)) {
      auto [chain, term] = link->second;
      const bool is_like = !terms.empty() && pattern_of(chain) == pattern_of(terms[0]);
      if (!subtracts && (terms.empty() ? depth_of(term, op) > depth_of(chain, op) : is_like))
        std::swap(chain, term);
      if (link->first != op || at(start).op != at(root).op ||
          (!terms.empty() && pattern_of(term) != pattern_of(terms[0])))
        break;
      terms.push_back(term);
      start = chain;
    }
    if (terms.size() < kLeastTerms) return std::nullopt;
    const bool starts_with_term = !subtracts && pattern_of(start) == pattern_of(terms[0]);
    if (starts_with_term) terms.push_back(start);
    std::ranges::sort(terms);
    const Axis axis = axis_for(std::ssize(terms), true);
    const NodeId body = node_of(terms, axis);
    const Op reduction = op == Op::add ? Op::sum : op == Op::maximum ? Op::max : Op::min;
    const NodeId total = add({reduction, spec_.nodes[body].type, {body}, {axis}});
    if (starts_with_term ||
        (at(root).is(MachineOp::float_add) && at(start).is_constant() && at(start).number() == 0))
      return total;
    return apply(subtracts ? Op::subtract : op, {node_of({start}, 0), total});
  }

  /// Of the chain of such operations that ends here.
  size_t depth_of(ExpressionId id, Op op) {
    const auto combination = as_combination(id);
    if (!combination || combination->first != op) return 0;
    if (const auto known = depths_.find(id); known != depths_.end()) return known->second;
    const auto [a, b] = combination->second;
    return depths_[id] = 1 + std::max(depth_of(a, op), depth_of(b, op));
  }

  NodeId node_of(Family family, Axis axis) {
    if (std::ranges::count(family, family[0]) == std::ssize(family)) family.resize(1);
    const std::pair key(family, family.size() == 1 ? 0 : axis);
    if (const auto known = nodes_.find(key); known != nodes_.end()) return known->second;
    const uint64_t pattern = pattern_of(family[0]);
    if (std::ranges::any_of(family, [&](ExpressionId id) { return pattern_of(id) != pattern; }))
      fail<Unsupported>("it does not treat all the elements of an array alike");
    const std::optional<NodeId> reduction =
        family.size() == 1 ? as_reduction(family[0]) : std::nullopt;
    return nodes_[key] = reduction ? *reduction : operation_of(family, axis);
  }

  NodeId load_of(const Family& family, Axis axis) {
    const auto [input, first] = elements_[family[0]];
    const tensor::Array& array = spec_.inputs[input];
    const bool is_along_length = family.size() > 1 && axis == tensor::kLengthAxis;
    if (array.has_length() != is_along_length)
      fail<Unsupported>("it does not go through `{}` from its first element to its last",
                        array.name);
    tensor::Node node{.op = Op::load, .type = array.type, .input = input};
    if (is_along_length) return add(node);
    node.inner.assign(family.size() > 1 ? axis + 1 : 1, 0);
    node.inner[0] = first;
    if (family.size() > 1) node.inner[axis] = elements_[family[1]].second - first;
    return add(node);
  }

  NodeId choice_of(const Family& conditions, NodeId then, NodeId otherwise, Axis axis) {
    std::array<Family, 2> compared;
    unsigned holds = 0;
    for (const ExpressionId condition : conditions) {
      std::array<ExpressionId, 2> sides{};
      holds = values_.forms.outcomes(condition, sides);
      if (sides[0] == 0) return holds != 0 ? then : otherwise;
      for (const size_t side : {0U, 1U})
        compared.at(side).push_back(without_nan_tests(sides.at(side)));
    }
    std::vector args{node_of(compared[0], axis), node_of(compared[1], axis)};
    for (const unsigned order : {1U, 2U, 4U})
      args.push_back((holds & order) != 0 ? then : otherwise);
    return apply(Op::choose, args);
  }

  NodeId bitwise_of(const Family& family, Axis axis) {
    const Expression& first = at(family[0]);
    const size_t mask =
        at(first.args[0]).is_constant() || at(first.args[0]).sort == tensor_proof::Sort::condition
            ? 0
            : 1;
    const NodeId value = node_of(operands(family, 1 - mask), axis);
    if (at(first.args.at(mask)).is_constant())
      return apply(first.is(MachineOp::bit_xor) ? Op::negate : Op::absolute, {value});
    return choice_of(operands(family, mask), value, constant(float_of(first.bits), 0), axis);
  }

  NodeId operation_of(const Family& family, Axis axis) {
    const Expression& first = at(family[0]);
    const Type type = float_of(first.bits);
    const auto arg = [&](size_t place) { return node_of(operands(family, place), axis); };
    if (elements_.contains(family[0])) return load_of(family, axis);
    if (first.is_constant())
      return constant(type, type == Type::f64 ? std::bit_cast<double>(first.number())
                                              : std::bit_cast<float>(first.args[0]));
    if (first.kind == Expression::Kind::function)
      return apply(std::array{Op::exp, Op::log, Op::tanh}.at(first.mode), {arg(0)});
    switch (first.op) {
      case MachineOp::float_add: return apply(Op::add, {arg(0), arg(1)});
      case MachineOp::float_sub: return apply(Op::subtract, {arg(0), arg(1)});
      case MachineOp::float_mul: return apply(Op::multiply, {arg(0), arg(1)});
      case MachineOp::float_div: return apply(Op::divide, {arg(0), arg(1)});
      case MachineOp::float_sqrt: return apply(Op::sqrt, {arg(0)});
      case MachineOp::float_convert: return add({Op::cast, type, {arg(0)}});
      case MachineOp::float_from_signed: {
        if (!at(first.args[0]).is_constant()) break;
        const int64_t more = static_cast<int32_t>(at(first.args[0]).number()) - kTrialLength;
        const NodeId length = add({Op::length, type});
        return more == 0 ? length
                         : apply(Op::add, {length, constant(type, static_cast<double>(more))});
      }
      case MachineOp::bit_and:
      case MachineOp::bit_xor: return bitwise_of(family, axis);
      case MachineOp::select:
        if (const auto extremum = as_combination(family[0]))
          return apply(extremum->first, {arg(1), arg(2)});
        return choice_of(operands(family, 0), arg(1), arg(2), axis);
      default: break;
    }
    fail<Unsupported>("it does something other than arithmetic on floats");
  }

  tensor::Spec trial_;
  tensor::Spec spec_ = trial_;
  tensor_proof::Code code_;
  tensor_proof::Values values_{tensor_proof::kFloatRounding, {0, 0}};
  tensor_proof::Inputs inputs_{trial_, kLengths, values_};
  tensor_proof::Memory memory_{trial_, code_.program, kLengths, values_, inputs_, true};
  std::map<ExpressionId, std::pair<unsigned, int64_t>> elements_;  ///< The input, and the index.
  std::map<ExpressionId, uint64_t> patterns_;
  std::map<ExpressionId, size_t> depths_;
  std::map<std::pair<int64_t, bool>, Axis> axes_;
  std::map<std::pair<Family, Axis>, NodeId> nodes_;
  std::map<tensor::Node, NodeId> ids_;
};

}  // namespace

tensor::Spec lift(const binary::Prototype& prototype, const x86::MachineCode& code) {
  return Lifter(prototype, code).lift();
}

}  // namespace supo::kernel
