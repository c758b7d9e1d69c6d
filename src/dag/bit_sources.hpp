#pragma once

#include "dag/loads.hpp"
#include "dag/ranges.hpp"

namespace supo::dag {

/// Bit `index` of `source`. Without a source, it is the constant `index`.
struct Bit {
  Value source = nullptr;
  unsigned index = 0;

  bool operator==(const Bit&) const = default;
};

/// Follows each bit of a value back through shifts, masks and changes of width, to a loaded byte or
/// to the operation that computes it.
class BitSources {
 public:
  BitSources(Ranges& ranges, Loads& loads) : ranges_(ranges), loads_(loads) {}

  /// All 64, the lowest first, with zeros above the value's width.
  const std::vector<Bit>& of(Value value);

 private:
  std::optional<std::vector<Bit>> of_operation(Value value);

  Ranges& ranges_;
  Loads& loads_;
  std::unordered_map<Value, std::vector<Bit>> bits_;
};

}  // namespace supo::dag
