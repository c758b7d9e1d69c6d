#pragma once

#include "dag/bit_sources.hpp"
#include "dag/sums.hpp"

namespace supo::dag {

/// `a` and `b` have at least `bits` bits that matter, and are zero-extended if they are narrower.
struct Comparison {
  Op op = Op::equal;  ///< Or one of the "less" operations, or float_equal.
  Value a = nullptr;
  Value b = nullptr;
  unsigned bits = 0;
  bool is_negated = false;
};

/// A graph, with all that is known of its values.
class Analysis {
 public:
  /// The simplest value with the same low `bits`: for 8 bits of `(long)(x & 255)`, it is x.
  Value low_part(Value value, unsigned bits);
  /// A condition, however the flags have spelt it, as one comparison of that width.
  std::optional<Comparison> as_comparison(Value condition, unsigned bits);
  /// Of any width.
  std::optional<Comparison> as_comparison(Value condition);
  /// `a < b || a == b` becomes `!(b < a)`. It is a guess, from the shape alone.
  Value as_one_comparison(Value condition);
  /// A hash of the operations in the top `depth` levels, but for changes of width.
  uint64_t shape(Value value, unsigned depth = 3);
  /// The number of operations on the longest path to a variable.
  unsigned height(Value value);

  Graph graph;
  Loads loads{graph};
  Cones cones{graph};
  Ranges ranges{graph, cones};
  Sums sums{graph, ranges};
  Sums addresses{graph, ranges, true};
  BitSources bit_sources{ranges, loads};

 private:
  std::optional<Comparison> find_comparison(Value condition, unsigned bits);
  std::optional<Comparison> comparison_in(const Cone& cone, unsigned bits);

  std::map<std::pair<Value, unsigned>, Value> low_parts_;
  std::map<std::pair<Value, unsigned>, std::optional<Comparison>> comparisons_;
  std::unordered_map<Value, unsigned> heights_;
};

}  // namespace supo::dag
