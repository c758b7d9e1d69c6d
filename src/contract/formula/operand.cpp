#include "contract/formula/operand.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "support/error.hpp"

namespace supo::contract::formula {
namespace {

constexpr uint64_t kMostLanes = 4096;

/// Every element of a declared array, or every lane of a vector.
Expression row_of(const Operand& operand) {
  const Parameter* const array = operand.parameter;
  if (!operand.is_pointer && operand.value.op == Op::variable && operand.value.lanes > 1) {
    return value_of(operand);
  }
  if (array == nullptr || !array->is_pointer) fail("only an array or a vector has elements");
  if (array->declared_bytes == 0) {
    fail("to speak of the elements of {0}, declare it as {0}[static N] with a constant N",
         array->name);
  }
  const std::optional<Type> type = type_of(array->element);
  if (!type || (operand.stride != array->element.bytes && !type->is_floating)) {
    fail("the elements of {} are not numbers", array->name);
  }
  Variable row = operand.value.variable;
  row.is_indirect = true;
  row.bytes = array->element.bytes;
  row.count = static_cast<uint32_t>(array->declared_bytes / row.bytes);
  // Nothing says that a bool in memory is 0 or 1.
  return read(row, type->bits == 1 ? Type{8} : *type);
}

/// What a pointer stands for when it is compared with `other`.
Expression compared_value(const Operand& operand, const Operand& other, bool is_equality) {
  if (!operand.is_pointer || other.is_pointer) return value_of(operand);
  if (is_equality && other.value == integer_constant(0)) return operand.value;
  const Parameter* const array = operand.parameter;
  if (array != nullptr && array->element.kind == Element::Kind::floating) {
    return subscript(operand, std::nullopt).value;
  }
  fail("it compares a pointer with a number; write {0}[] for its elements, or (uintptr_t){0}",
       array != nullptr ? array->name : "p");
}

void check_signs(const Operand& a, const Expression& b) {
  if (a.unsigned_bits != 0 && !a.is_pointer && b.is_constant() && b.integer < 0) {
    fail("it compares an unsigned value with a negative one, and nothing wraps around; add a cast");
  }
}

Operand move_pointer(Op op, const Operand& pointer, const Operand& distance) {
  const bool is_difference = distance.is_pointer && op == Op::subtract;
  if (!pointer.is_pointer || (distance.is_pointer && !is_difference)) {
    fail("a pointer cannot be added to a pointer, or taken from a number");
  }
  if (pointer.stride == 0 || (is_difference && pointer.stride != distance.stride)) {
    fail("the size of what the pointer points to is not clear; cast it to (char *) to count bytes");
  }
  if (distance.value.type.is_floating) fail("a pointer cannot be moved by a float");
  const Expression stride = integer_constant(pointer.stride);
  if (is_difference) return {binary(Op::divide, binary(op, pointer.value, distance.value), stride)};
  return {.value = binary(op, pointer.value, binary(Op::multiply, value_of(distance), stride)),
          .is_pointer = true,
          .stride = pointer.stride};
}

/// The lanes of a vector argument, or the lowest lane of a register.
Operand reinterpret(const Operand& vector, Type type) {
  Variable lanes = vector.value.variable;
  lanes.bytes = type.bits / 8;
  lanes.count = vector.parameter != nullptr ? vector.parameter->bytes / lanes.bytes : 1;
  if (lanes.count == 0) fail("the vector is smaller than one such lane");
  return typed(read(lanes, type), type);
}

}  // namespace

Operand typed(Expression value, Type type) {
  const bool is_unsigned = !type.is_signed && !type.is_floating && type.bits >= 32;
  return {.value = std::move(value), .unsigned_bits = is_unsigned ? type.bits : 0};
}

std::optional<Type> type_of(Element element) {
  if (!std::has_single_bit(element.bytes) || element.bytes > 8) return std::nullopt;
  const unsigned bits = 8U * element.bytes;
  switch (element.kind) {
    case Element::Kind::boolean: return bits == 8 ? std::optional(Type{}) : std::nullopt;
    case Element::Kind::unsigned_integer: return Type{bits};
    case Element::Kind::signed_integer: return Type{bits, true};
    case Element::Kind::floating:
      return bits < 32 ? std::nullopt : std::optional(bits == 32 ? kFloat : kDouble);
    default: return std::nullopt;
  }
}

Expression value_of(const Operand& operand) {
  if (!operand.is_untyped) return operand.value;
  if (operand.parameter == nullptr) fail("a vector register needs a cast, as in (float)xmm0");
  fail("give the type of the lanes of {0} with a cast, as in (int32_t){0}",
       operand.parameter->name);
}

Operand subscript(const Operand& array, const std::optional<Operand>& index) {
  if (array.is_untyped) value_of(array);
  const Expression row = row_of(array);
  Variable chosen = row.variable;
  if (index) {
    if (array.is_pointer && array.stride != chosen.bytes) fail("the array's elements are vectors");
    const Expression& at = index->value;
    if (!at.is_constant() || at.type.is_floating || at.integer < 0 || at.integer >= chosen.count) {
      fail("an index must be a constant from 0 to {}", chosen.count - 1);
    }
    chosen.offset = chosen.offset_of(static_cast<uint32_t>(at.integer));
    chosen.count = 1;
  }
  if (chosen.count == 0 || chosen.count > kMostLanes) {
    fail("it can speak of 1 to {} elements at once", kMostLanes);
  }
  return typed(read(chosen, row.type), row.type);
}

Operand cast(const Operand& operand, const binary::CType& type) {
  using Kind = binary::CType::Kind;
  if (type.kind == Kind::boolean) return {truth_of(value_of(operand))};
  if (type.kind == Kind::pointer) {
    return {convert(value_of(operand), {64}), true, type.inner.front().size};
  }
  const bool is_floating = type.kind == Kind::floating;
  if ((!is_floating && type.kind != Kind::integer) || type.size > 8 ||
      (is_floating && type.size < 4)) {
    fail("a cast must be to an integer of up to 64 bits, a pointer, float or double");
  }
  const Type wanted{8 * type.size, type.is_signed && !is_floating, is_floating};
  return operand.is_untyped ? reinterpret(operand, wanted)
                            : typed(convert(operand.value, wanted), wanted);
}

Operand complement(const Operand& operand) {
  const Int128 ones = operand.unsigned_bits == 0 ? -1 : Int128{low_bits(operand.unsigned_bits)};
  return {.value = binary(Op::bit_xor, value_of(operand), integer_constant(ones)),
          .unsigned_bits = operand.unsigned_bits};
}

Operand calculate(Op op, const Operand& a, const Operand& b) {
  const bool is_bitwise = op >= Op::bit_and && op <= Op::bit_xor;
  if (is_bitwise && (a.is_comparison || b.is_comparison)) {
    fail("a comparison binds tighter than &, | and ^; add parentheses, as in (x & 7) == 0");
  }
  if (op == Op::add && b.is_pointer) return move_pointer(op, b, a);
  if ((op == Op::add || op == Op::subtract) && (a.is_pointer || b.is_pointer)) {
    return move_pointer(op, a, b);
  }
  Operand result{binary(op, value_of(a), value_of(b))};
  const unsigned bits = std::max(a.unsigned_bits, b.unsigned_bits);
  const Type type = result.value.type;
  if (op < Op::equal && !type.is_floating && !type.is_signed && type.bits <= bits) {
    result.unsigned_bits = bits;
  }
  return result;
}

Expression compare(std::string_view relation, const Operand& a, const Operand& b) {
  const bool is_equality = relation == "==" || relation == "!=";
  Expression left = compared_value(a, b, is_equality);
  Expression right = compared_value(b, a, is_equality);
  check_signs(a, right);
  check_signs(b, left);
  if (relation.starts_with('>')) std::swap(left, right);
  const Op op = is_equality ? Op::equal : relation.size() == 1 ? Op::less : Op::less_equal;
  Expression result = binary(op, std::move(left), std::move(right));
  return relation == "!=" ? unary(Op::logical_not, std::move(result)) : result;
}

}  // namespace supo::contract::formula
