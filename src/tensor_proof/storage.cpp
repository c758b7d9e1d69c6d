#include "tensor_proof/storage.hpp"

#include <algorithm>

namespace supo::tensor_proof {

void Storage::reach(int64_t offset) {
  if (offset >= begin_) return;
  const int64_t more = std::max(begin_ - offset, std::ssize(cells_) / 4);
  cells_.insert(cells_.begin(), static_cast<size_t>(more), unknown(8));
  begin_ -= more;
}

int64_t Storage::start_of(int64_t offset) const {
  while (at(offset).bits == 0) --offset;
  return offset;
}

Value Storage::assemble(int64_t offset, unsigned bits, Values& values) const {
  const int64_t start = start_of(offset);
  const auto low = static_cast<unsigned>(8 * (offset - start));
  if (low + bits <= at(start).bits) return values.extract(at(start), low, bits);
  const std::array halves{load(offset, bits / 2, values),
                          load(offset + bits / 16, bits / 2, values)};
  return values.join(halves, bits);
}

void Storage::cut_at(int64_t offset, Values& values) {
  while (offset < end() && at(offset).bits == 0) {
    const int64_t start = start_of(offset);
    const Value whole = at(start);
    const unsigned half = whole.bits / 2U;
    cells_[start - begin_] = values.extract(whole, 0, half);
    cells_[start - begin_ + half / 8] = values.extract(whole, half, half);
  }
}

void Storage::recut(int64_t offset, const Value& value, Values& values) {
  const unsigned half = value.bits / 2U;
  if (value.kind == Value::Kind::lanes && value.number == 2 && half >= 8) {
    store(offset, values.extract(value, 0, half), values);
    return store(offset + half / 8, values.extract(value, half, half), values);
  }
  cut_at(offset, values);
  cut_at(offset + value.bits / 8, values);
  std::fill_n(&cells_[offset - begin_], value.bits / 8, Value());
  cells_[offset - begin_] = value;
}

void Storage::forget_below(int64_t offset, Values& values) {
  offset = std::min(offset, end());
  if (offset <= begin_) return;
  cut_at(offset, values);
  cells_.erase(cells_.begin(), cells_.begin() + (offset - begin_));
  begin_ = offset;
}

}  // namespace supo::tensor_proof
