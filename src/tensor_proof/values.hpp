// What one lane of a register or of memory holds, and what each operation of the IR makes of that.
// Whatever cannot be followed is unknown, which is harmless unless it is used.
#pragma once

#include <span>

#include "tensor_proof/linear.hpp"
#include "tensor_proof/normal_form.hpp"

namespace supo::tensor_proof {

struct Value {
  enum class Kind : uint8_t {
    unknown,
    number,
    linear,  ///< `number` is its constant, and `id` names the rest.
    data,    ///< The expression `id`.
    entry,   ///< What the register `id`, or the stack canary, held at the entry.
    lanes,   ///< `number` values side by side, from the one that `id` names.
    piece,   ///< Of the value that `id` names, from bit `number` up.
  };

  Kind kind = Kind::unknown;
  uint8_t bits = 0;
  uint32_t id = 0;
  uint64_t number = 0;

  [[nodiscard]] bool is(uint64_t wanted) const { return kind == Kind::number && number == wanted; }
  [[nodiscard]] bool is_known() const { return kind != Kind::unknown; }
  [[nodiscard]] bool steers() const { return kind == Kind::number || kind == Kind::linear; }
  bool operator==(const Value&) const = default;
};

inline Value unknown(unsigned bits) { return {Value::Kind::unknown, static_cast<uint8_t>(bits)}; }
inline Value number(unsigned bits, uint64_t value) {
  return {Value::Kind::number, static_cast<uint8_t>(bits), 0, value & low_bits(bits)};
}

class Values {
 public:
  Values(double tolerance, Bounds given) : algebra(tolerance), bounds(std::move(given)) {}

  Value linear(unsigned bits, Linear form);
  /// Of a value that steers.
  [[nodiscard]] Linear form_of(const Value& value) const;
  Value data(ExpressionId id) { return {Value::Kind::data, expressions[id].bits, id}; }
  /// Of data or a number.
  ExpressionId expression_of(const Value& value) {
    return value.kind == Value::Kind::data ? value.id
                                           : expressions.constant(value.bits, value.number);
  }

  /// `op` is lanewise.
  Value apply(semantics::Op op, unsigned bits, uint64_t mode, std::span<const Value> args);
  Value extract(const Value& value, unsigned low, unsigned bits);
  /// They are equally wide. Zeros fill the rest.
  Value join(std::span<const Value> parts, unsigned bits);

  Algebra algebra;
  Expressions expressions;
  NormalForms forms{expressions, algebra};
  Bounds bounds;

  /// The difference in the latest comparison that involved the length.
  std::optional<Linear> distance;
  /// With blocks this many times as long, some unknown values would have been known.
  int64_t wanted_factor = 1;
  /// A number that is converted to a float stays a conversion, so that it shows where it came from.
  bool keeps_conversions = false;

 private:
  Value simplify(semantics::Op op, unsigned bits, std::span<const Value> args);
  Value simplify_select(std::span<const Value> args);
  Value apply_to_linear(semantics::Op op, unsigned bits, std::span<const Value> args);
  Value compare(semantics::Op op, const Value& a, const Value& b);
  Value shift_right(const Value& value, uint64_t count, bool is_signed);
  Value mask(const Value& value, uint64_t kept);
  Value as_real(const Value& value, unsigned bits, bool is_signed);
  void wish_for_bits(const Linear& form, unsigned bits);
  Value join_two(const Value& low, const Value& high);
  uint32_t keep(std::span<const Value> values);

  std::vector<Linear> linear_parts_;
  std::map<Linear, uint32_t> linear_ids_;
  std::vector<Value> kept_;
};

}  // namespace supo::tensor_proof
