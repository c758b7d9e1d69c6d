// A specification: maps and reductions over named axes. Each node has one value for each point of
// its free axes. `(x * x).sum(axis=1)` for an f32[16, n] is
//
//   %0 = load x, outer = axis 1     free: 0, 1
//   %1 = multiply %0, %0            free: 0, 1
//   %2 = sum %1 over axis 0         free: 1
//
// Axis 0 is the one whose length is known only at run time.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace supo::tensor {

enum class Type : uint8_t { f32, f64, i8, u8, i16, i32 };
inline constexpr std::array<std::string_view, 6> kTypeNames{"f32", "f64", "i8", "u8", "i16", "i32"};

constexpr bool is_float(Type type) { return type <= Type::f64; }
constexpr unsigned size_of(Type type) {
  return std::array<unsigned, 6>{4, 8, 1, 1, 2, 4}[static_cast<size_t>(type)];
}

using Axis = unsigned;
using AxisSet = uint64_t;
inline constexpr Axis kLengthAxis = 0;
constexpr AxisSet only(Axis axis) { return AxisSet{1} << axis; }
constexpr bool has(AxisSet set, Axis axis) { return (set & only(axis)) != 0; }
AxisSet set_of(const std::vector<Axis>& axes);
std::vector<Axis> axes_in(AxisSet set);

/// Dense and row-major. It is addressed as [outer, length, inner], or else as [inner].
struct Array {
  std::string name;
  Type type = Type::f32;
  std::vector<int64_t> shape;  ///< 0 stands for the run-time length. A scalar has none.
  bool is_per_row = false;     ///< The whole array is one of these for each of Spec::rows.

  [[nodiscard]] bool has_length() const;
  [[nodiscard]] int64_t outer() const;
  [[nodiscard]] int64_t inner() const;
  [[nodiscard]] int64_t elements(int64_t length) const {
    return outer() * (has_length() ? length : 1) * inner();
  }
  bool operator==(const Array&) const = default;
};

/// A constant, and then a stride for each axis from 1 on. Those that are left out are 0.
using Offset = std::vector<int64_t>;
inline int64_t coefficient(const Offset& offset, size_t place) {
  return place < offset.size() ? offset[place] : 0;
}

/// Floats stand for real numbers, and integers wrap at 32 bits.
enum class Op : uint8_t {
  // clang-format off
  load, constant, length,
  cast, negate, absolute, sqrt, exp, log, tanh,
  add, subtract, multiply, divide, maximum, minimum,
  // clang-format on
  shift_right,  ///< With its sign, by a constant.
  low_bits,     ///< As many as a constant says.
  choose,       ///< (a, b, where a < b, where a == b, where a > b).
  sum,
  max,
  min,
  flatten,  ///< The element number `inner` of the argument, laid out along `axes`.
};
inline constexpr std::array<std::string_view, 23> kOpNames{
    "load",        "constant", "length", "cast",     "negate",   "absolute", "sqrt",    "exp",
    "log",         "tanh",     "add",    "subtract", "multiply", "divide",   "maximum", "minimum",
    "shift_right", "low_bits", "choose", "sum",      "max",      "min",      "flatten"};

constexpr bool is_reduction(Op op) { return op >= Op::sum && op <= Op::min; }
/// What a reduction does with two values.
constexpr Op combiner_of(Op op) {
  return op == Op::sum ? Op::add : op == Op::max ? Op::maximum : Op::minimum;
}

using NodeId = uint32_t;

struct Node {
  Op op = Op::constant;
  Type type = Type::f32;     ///< f32, f64 or i32.
  std::vector<NodeId> args;  ///< Earlier nodes.
  std::vector<Axis> axes;    ///< Those that it binds.
  double value = 0;
  unsigned input = 0;
  Offset outer;
  Offset inner;
  AxisSet free = 0;  ///< Derived.

  [[nodiscard]] bool reduces_length() const { return has(set_of(axes), kLengthAxis); }
  auto operator<=>(const Node&) const = default;
};

struct Result {
  Array array;
  NodeId node = 0;
  std::vector<Axis> axes;  ///< Along which the elements are laid out, the slowest first.
  /// In a function from C, the input whose place it takes. If there is none, it is returned.
  std::optional<unsigned> overwrites;

  bool operator==(const Result&) const = default;
};

/// A C function's arguments are the inputs and, before one of those or at the end, the length.
struct CFunction {
  enum class LengthType : uint8_t { size, signed_long, signed_int, unsigned_int };
  static constexpr std::array<std::string_view, 4> kLengthTypes{"size_t", "long", "int",
                                                                "unsigned"};

  unsigned length_place = 0;
  LengthType length_type = LengthType::size;

  bool operator==(const CFunction&) const = default;
};

/// A second run-time length, along which all is independent. The nodes describe one row.
struct Rows {
  std::string name;
  bool precedes_length = false;  ///< Among the arguments.

  bool operator==(const Rows&) const = default;
};

struct Spec {
  std::string name;
  std::string length;            ///< Its name; empty if all sizes are fixed.
  std::vector<int64_t> extents;  ///< By axis; 0 for the first.
  std::vector<Array> inputs;
  std::vector<Node> nodes;
  std::vector<Result> results;
  std::optional<Rows> rows;
  std::optional<CFunction> c;  ///< If it was lifted from C.

  /// The result that takes this input's place.
  [[nodiscard]] std::optional<size_t> result_over(unsigned input) const;
  [[nodiscard]] unsigned length_bits() const {
    return c && c->length_type >= CFunction::LengthType::signed_int ? 32 : 64;
  }
  /// A proof covers the lengths from 1 to this power of two.
  [[nodiscard]] unsigned log_of_longest() const { return c ? 30 : 36; }
  [[nodiscard]] AxisSet free_axes(const Node& node) const;
  [[nodiscard]] int64_t points(AxisSet axes, int64_t run_time_length) const;
  [[nodiscard]] bool computes_in(Type type) const;
  /// The arithmetic operations of a plain evaluation.
  [[nodiscard]] double operations(int64_t run_time_length) const;
  bool operator==(const Spec&) const = default;
};

/// Derives the free axes. Throws Error if a node is ill-typed, or reaches outside an array.
void validate(Spec& spec);

/// An argument of the kernel, and where System V passes it.
struct Parameter {
  enum class Kind : uint8_t { result, array, scalar, length, rows };
  enum class Place : uint8_t { general, vector, stack };

  Kind kind = Kind::length;
  unsigned index = 0;  ///< Among the results or the inputs.
  Place place = Place::general;
  unsigned number = 0;  ///< The register's, or the stack slot's.
};

/// What a function computes: one row, or all of them if the specification has rows.
enum class Scope : uint8_t { row, whole };

/// The results, the inputs, and then the lengths; or those of the C function.
std::vector<Parameter> parameters_of(const Spec& spec, Scope scope = Scope::row);

}  // namespace supo::tensor
