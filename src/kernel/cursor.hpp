// Addresses in a loop nest, whose strides may be multiples of the run-time length.
#pragma once

#include "kernel/plan.hpp"
#include "mir/builder.hpp"

namespace supo::kernel {

/// `place`, and `rows` bytes more for each index of the length.
struct Cursor {
  const Access* access = nullptr;
  mir::Mem place;
  int64_t rows = 0;

  [[nodiscard]] Cursor moved(Stride stride, int64_t count) const {
    const int64_t bytes = count * size_of(access->type);
    return {access, place + stride.fixed * bytes, rows + stride.per_length * bytes};
  }
  [[nodiscard]] Cursor moved(tensor::Axis axis, int64_t count) const {
    return moved(access->stride(axis), count);
  }
};

class Addresses {
 public:
  /// Multiples of the length are computed once, by `at_entry`.
  Addresses(mir::Builder& builder, mir::Builder& at_entry, mir::Reg length)
      : b_(builder), at_entry_(at_entry), length_(length) {}

  mir::Mem of(const Cursor& cursor) {
    return cursor.rows == 0 ? cursor.place : cursor.place.indexed(times_length(cursor.rows));
  }

  /// The same place, in a register of its own.
  Cursor in_register(const Cursor& cursor) {
    return {cursor.access, mir::ptr(b_.emit("lea", b_.gpr(), cursor.place)), cursor.rows};
  }

  /// These change the register of a cursor that has its own.
  void advance(const Cursor& cursor, tensor::Axis axis, int64_t count) {
    const Cursor next = cursor.moved(axis, count);
    const int64_t bytes = next.place.address.displacement - cursor.place.address.displacement;
    if (bytes != 0) b_.emit("add", cursor.place.base, bytes);
    if (next.rows != cursor.rows)
      b_.emit("add", cursor.place.base, times_length(next.rows - cursor.rows));
  }
  void advance(const Cursor& cursor, tensor::Axis axis, mir::Reg count) {
    const auto [fixed, per_length] = cursor.access->stride(axis);
    const int64_t size = size_of(cursor.access->type);
    if (fixed != 0) b_.emit("add", cursor.place.base, b_.op("imul", count, fixed * size));
    if (per_length != 0)
      b_.emit("add", cursor.place.base, b_.op("imul", count, times_length(per_length * size)));
  }

 private:
  mir::Reg times_length(int64_t factor) {
    if (!multiples_.contains(factor)) multiples_[factor] = at_entry_.op("imul", length_, factor);
    return multiples_[factor];
  }

  mir::Builder& b_;
  mir::Builder& at_entry_;
  mir::Reg length_;
  std::map<int64_t, mir::Reg> multiples_;
};

}  // namespace supo::kernel
