#include "tensor/spec.hpp"

#include <algorithm>
#include <cmath>

#include "support/bits.hpp"
#include "support/error.hpp"

namespace supo::tensor {
namespace {

constexpr int64_t kMostElements = int64_t{1} << 28;
constexpr size_t kMostArrays = 13;

void require(bool condition, std::string_view problem) {
  if (!condition) fail("the specification {}", problem);
}

void validate_shape(const std::vector<int64_t>& shape) {
  require(std::ranges::count(shape, 0) <= 1, "has an array with two run-time axes");
  int64_t elements = 1;
  for (const int64_t extent : shape) {
    require(extent >= 0 && extent <= kMostElements / elements, "has an array that is too large");
    elements *= std::max<int64_t>(extent, 1);
  }
}

void validate_offset(const Spec& spec, const Offset& offset, int64_t size) {
  require(offset.size() <= spec.extents.size(), "names an axis that it lacks");
  Int128 least = coefficient(offset, 0);
  Int128 greatest = least;
  for (size_t axis = 1; axis < offset.size(); ++axis)
    (offset[axis] < 0 ? least : greatest) += Int128{offset[axis]} * (spec.extents[axis] - 1);
  require(least >= 0 && greatest < size, "reaches outside an array");
}

void validate_axes(const Spec& spec, const std::vector<Axis>& axes) {
  std::vector<int64_t> shape;
  for (const Axis axis : axes) {
    require(axis < spec.extents.size() && std::ranges::count(axes, axis) == 1 &&
                (axis != kLengthAxis || !spec.length.empty()),
            "names an axis that it lacks");
    shape.push_back(spec.extents[axis]);
  }
  validate_shape(shape);
}

size_t arity_of(Op op) {
  if (op <= Op::length) return 0;
  if (op == Op::choose) return 5;
  return op >= Op::add && op <= Op::low_bits ? 2 : 1;
}

bool takes_integers(Op op) {
  constexpr std::array kOps{Op::load,     Op::constant,    Op::negate,   Op::add, Op::subtract,
                            Op::multiply, Op::shift_right, Op::low_bits, Op::sum, Op::flatten};
  return std::ranges::count(kOps, op) != 0;
}

void validate_node(const Spec& spec, const Node& node, NodeId id) {
  require(node.args.size() == arity_of(node.op), "has an operation with the wrong arguments");
  require(is_float(node.type) || (node.type == Type::i32 && takes_integers(node.op)),
          "has an operation of the wrong type");
  for (const NodeId arg : node.args) {
    require(arg < id, "has an operation with the wrong arguments");
    require(node.op == Op::cast || spec.nodes[arg].type == node.type, "mixes types");
  }
  validate_axes(spec, node.axes);
  require(node.axes.empty() == (node.op < Op::sum), "binds axes in the wrong place");
  require(std::isfinite(node.value), "has a constant that is not finite");
  require(is_float(node.type) ||
              (node.value == std::trunc(node.value) && std::abs(node.value) <= INT32_MAX),
          "has an integer that does not fit 32 bits");
  require(node.op != Op::length || !spec.length.empty(), "has no length");
  if (node.op == Op::shift_right || node.op == Op::low_bits) {
    const Node& count = spec.nodes[node.args[1]];
    require(
        node.type == Type::i32 && count.op == Op::constant && count.value > 0 && count.value < 32,
        "has a wrong count of bits");
  } else if (node.op == Op::flatten) {
    require(!node.reduces_length(), "flattens the run-time axis");
    validate_offset(spec, node.inner, spec.points(set_of(node.axes), 1));
    require((spec.nodes[node.args[0]].free & ~set_of(node.axes) & ~only(kLengthAxis)) == 0,
            "flattens only some axes");
  } else if (node.op == Op::load) {
    require(node.input < spec.inputs.size(), "reads an input that it lacks");
    const Array& array = spec.inputs[node.input];
    require(node.type == (is_float(array.type) ? array.type : Type::i32), "mixes types");
    validate_offset(spec, node.outer, array.outer());
    validate_offset(spec, node.inner, array.inner());
  }
}

void validate_result(const Spec& spec, const Result& result) {
  validate_axes(spec, result.axes);
  require(result.node < spec.nodes.size() && spec.nodes[result.node].type == result.array.type &&
              (spec.nodes[result.node].free & ~set_of(result.axes)) == 0,
          "has a result of the wrong type");
  Array laid_out;
  for (const Axis axis : result.axes) laid_out.shape.push_back(spec.extents[axis]);
  const Array& array = result.array;
  require(laid_out.has_length() == array.has_length() && laid_out.outer() == array.outer() &&
              laid_out.inner() == array.inner(),
          "has a result of the wrong shape");
  require(array.is_per_row == spec.rows.has_value(), "has a result of the wrong shape");
  if (!result.overwrites) {
    require(
        !spec.c || (array.shape.empty() && is_float(array.type) && &result == &spec.results.back()),
        "returns something other than one float");
    return;
  }
  const unsigned input = *result.overwrites;
  require(spec.c && input < spec.inputs.size() && spec.inputs[input] == array &&
              !array.shape.empty() && &spec.results[spec.result_over(input).value_or(0)] == &result,
          "overwrites an array that it lacks");
}

}  // namespace

AxisSet set_of(const std::vector<Axis>& axes) {
  AxisSet set = 0;
  for (const Axis axis : axes) set |= only(axis);
  return set;
}

std::vector<Axis> axes_in(AxisSet set) {
  std::vector<Axis> axes;
  for_each_bit(set, [&](unsigned axis) { axes.push_back(axis); });
  return axes;
}

bool Array::has_length() const { return std::ranges::count(shape, 0) != 0; }

int64_t Array::outer() const {
  int64_t product = 1;
  for (size_t i = 0; has_length() && shape[i] != 0; ++i) product *= shape[i];
  return product;
}

int64_t Array::inner() const {
  int64_t product = 1;
  for (const int64_t extent : shape) product = extent == 0 ? 1 : product * extent;
  return product;
}

AxisSet Spec::free_axes(const Node& node) const {
  AxisSet free = node.op == Op::load && inputs[node.input].has_length() ? only(kLengthAxis) : 0;
  for (const NodeId arg : node.args) free |= nodes[arg].free;
  free &= ~set_of(node.axes);
  if (node.op != Op::load && node.op != Op::flatten) return free;
  for (Axis axis = 1; axis < extents.size(); ++axis) {
    if (coefficient(node.outer, axis) != 0 || coefficient(node.inner, axis) != 0)
      free |= only(axis);
  }
  return free;
}

int64_t Spec::points(AxisSet axes, int64_t run_time_length) const {
  int64_t product = 1;
  for (const Axis axis : axes_in(axes)) {
    if (__builtin_mul_overflow(product, axis == kLengthAxis ? run_time_length : extents[axis],
                               &product))
      fail("the specification has too many operations");
  }
  return product;
}

std::optional<size_t> Spec::result_over(unsigned input) const {
  const auto found = std::ranges::find(results, input, &Result::overwrites);
  return found == results.end() ? std::nullopt : std::optional<size_t>(found - results.begin());
}

bool Spec::computes_in(Type type) const {
  return std::ranges::count(nodes, type, &Node::type) != 0;
}

double Spec::operations(int64_t run_time_length) const {
  double total = 0;
  for (const Node& node : nodes) {
    if (node.op > Op::cast && node.op != Op::flatten)
      total += static_cast<double>(points(node.free | set_of(node.axes), run_time_length));
  }
  return total;
}

void validate(Spec& spec) {
  require(!spec.extents.empty() && spec.extents.size() <= 64 && spec.extents[0] == 0 &&
              std::all_of(spec.extents.begin() + 1, spec.extents.end(),
                          [](int64_t extent) { return extent > 0 && extent <= kMostElements; }),
          "has wrong axes");
  require(!spec.results.empty(), "has no result");
  if (spec.inputs.size() + spec.results.size() > kMostArrays)
    fail("the specification has more than {} arguments and results", kMostArrays);
  for (const Array& input : spec.inputs) {
    validate_shape(input.shape);
    require(!input.has_length() || !spec.length.empty(), "has no length");
    require(!input.is_per_row || spec.rows, "has no rows");
    require(!spec.c || input.shape.size() <= 1, "has an array that C does not describe");
  }
  require(!spec.c || (!spec.rows && spec.c->length_place <= spec.inputs.size()),
          "has a length in the wrong place");
  for (NodeId id = 0; id < spec.nodes.size(); ++id) {
    validate_node(spec, spec.nodes[id], id);
    spec.nodes[id].free = spec.free_axes(spec.nodes[id]);
  }
  for (const Result& result : spec.results) {
    validate_shape(result.array.shape);
    validate_result(spec, result);
  }
}

std::vector<Parameter> parameters_of(const Spec& spec, Scope scope) {
  constexpr std::array kGeneral{7U, 6U, 2U, 1U, 8U, 9U};  // rdi, rsi, rdx, rcx, r8, r9
  constexpr unsigned kVectors = 8;
  std::vector<Parameter> all;
  unsigned generals = 0;
  unsigned vectors = 0;
  unsigned slots = 0;
  const auto add = [&](Parameter::Kind kind, unsigned index, bool is_vector) {
    if (is_vector ? vectors == kVectors : generals == kGeneral.size()) {
      all.push_back({kind, index, Parameter::Place::stack, slots++});
    } else if (is_vector) {
      all.push_back({kind, index, Parameter::Place::vector, vectors++});
    } else {
      all.push_back({kind, index, Parameter::Place::general, kGeneral.at(generals++)});
    }
  };
  const auto add_lengths = [&] {
    const bool has_rows = spec.rows && scope == Scope::whole;
    if (has_rows && spec.rows->precedes_length) add(Parameter::Kind::rows, 0, false);
    if (!spec.length.empty()) add(Parameter::Kind::length, 0, false);
    if (has_rows && !spec.rows->precedes_length) add(Parameter::Kind::rows, 0, false);
  };
  for (unsigned i = 0; !spec.c && i < spec.results.size(); ++i)
    add(Parameter::Kind::result, i, false);
  for (unsigned i = 0; i <= spec.inputs.size(); ++i) {
    if (i == (spec.c ? spec.c->length_place : spec.inputs.size())) add_lengths();
    if (i == spec.inputs.size()) break;
    const bool is_scalar = spec.inputs[i].shape.empty() && !spec.inputs[i].is_per_row;
    add(is_scalar ? Parameter::Kind::scalar : Parameter::Kind::array, i,
        is_scalar && is_float(spec.inputs[i].type));
  }
  return all;
}

}  // namespace supo::tensor
