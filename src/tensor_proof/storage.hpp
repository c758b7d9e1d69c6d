// Registers or memory, as values of any width at byte offsets.
#pragma once

#include "tensor_proof/values.hpp"

namespace supo::tensor_proof {

class Storage {
 public:
  /// It has the offsets below `end`, from 0 or from as far below as is asked for.
  explicit Storage(int64_t end = 0) : cells_(static_cast<size_t>(end), unknown(8)) {}

  [[nodiscard]] int64_t begin() const { return begin_; }
  [[nodiscard]] int64_t end() const { return begin_ + std::ssize(cells_); }
  /// Makes room down to that offset.
  void reach(int64_t offset);

  /// The value that starts there. Its width is 0 if one that starts earlier covers the byte.
  [[nodiscard]] const Value& at(int64_t offset) const { return cells_[offset - begin_]; }
  [[nodiscard]] Value load(int64_t offset, unsigned bits, Values& values) const {
    return at(offset).bits == bits ? at(offset) : assemble(offset, bits, values);
  }
  void store(int64_t offset, const Value& value, Values& values) {
    if (at(offset).bits != value.bits || value.kind == Value::Kind::lanes)
      return recut(offset, value, values);
    cells_[offset - begin_] = value;
  }
  /// Everything below the offset becomes unknown.
  void forget_below(int64_t offset, Values& values);

 private:
  [[nodiscard]] int64_t start_of(int64_t offset) const;
  [[nodiscard]] Value assemble(int64_t offset, unsigned bits, Values& values) const;
  void recut(int64_t offset, const Value& value, Values& values);
  void cut_at(int64_t offset, Values& values);

  int64_t begin_ = 0;
  std::vector<Value> cells_;
};

}  // namespace supo::tensor_proof
