#pragma once

#include <map>

#include "dag/ranges.hpp"

namespace supo::dag {

/// A constant, plus a multiple of each term. The terms are 64 bits wide, and read as signed.
struct Sum {
  struct ById {
    bool operator()(Value a, Value b) const { return a->id < b->id; }
  };

  std::map<Value, int64_t, ById> terms;
  int64_t constant = 0;

  /// Adds `factor` times `other`, modulo 2^bits.
  Sum& add(const Sum& other, int64_t factor = 1, unsigned bits = 64);
  [[nodiscard]] int64_t coefficient(Value term) const;
  bool operator==(const Sum&) const = default;
};

/// Reads values as sums. It sees through shifts, through `|` of separate bits, through an extension
/// where nothing overflows, and through a choice: `c ? x + 4 : x` is x + (c ? 4 : 0).
class Sums {
 public:
  /// For addresses, `ignores_overflow` takes `(long)(i + 1)` to be `(long)i + 1`.
  Sums(Graph& graph, Ranges& ranges, bool ignores_overflow = false)
      : graph_(graph), ranges_(ranges), ignores_overflow_(ignores_overflow) {}

  /// A sum with the same low `bits` as the zero-extended value.
  const Sum& of(Value value, unsigned bits);
  /// Of 64 bits. Equal sums give the same node.
  Value value(const Sum& sum);
  /// Without wrapping.
  Interval interval(const Sum& sum);

 private:
  Sum compute(Value value, unsigned bits);
  Sum of_extension(Value narrow, bool is_signed, unsigned bits);
  Sum of_choice(Value choice, unsigned bits);
  Sum term(Value value);

  Graph& graph_;
  Ranges& ranges_;
  bool ignores_overflow_;
  std::map<std::pair<Value, unsigned>, Sum> sums_;
};

}  // namespace supo::dag
