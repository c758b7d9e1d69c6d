// Expression graphs that keep the shape of the code they come from, for the passes that rewrite or
// print it. The prover's terms would not do: their normal form flattens every sum, and cuts a
// rotation into slices. These are only tidied, so that `cmp edi, esi; jl` is less_signed(edi, esi).
// Nothing here is trusted.
#pragma once

#include <deque>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "semantics/ir.hpp"
#include "support/bits.hpp"

namespace supo::dag {

using semantics::Op;

struct Node;
/// It is valid as long as its Graph. Equal expressions are the same node.
using Value = const Node*;

/// A number of 1 to 64 bits.
struct Node {
  enum class Kind : uint8_t {
    constant,
    variable,  ///< `immediate` is its key.
    concat,    ///< The lowest piece first.
    lookup,    ///< Loaded from the byte offset args[0] of the table `immediate`.
    operation,
  };

  Kind kind = Kind::constant;
  Op op = Op::constant;
  unsigned bits = 0;
  uint64_t immediate = 0;
  std::vector<Value> args;
  uint32_t id = 0;  ///< Greater than that of any argument.

  [[nodiscard]] bool is(Op operation) const { return kind == Kind::operation && op == operation; }
  [[nodiscard]] bool is_constant() const { return kind == Kind::constant; }
  [[nodiscard]] bool equals(uint64_t number) const { return is_constant() && immediate == number; }
  [[nodiscard]] bool is_variable() const { return kind == Kind::variable; }
  [[nodiscard]] bool is_resize() const {
    return is(Op::zero_extend) || is(Op::sign_extend) || is(Op::truncate);
  }
};

/// The bits of `whole` from `low` up.
struct Slice {
  Value whole = nullptr;
  unsigned low = 0;

  bool operator==(const Slice&) const = default;
};

class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Value constant(unsigned bits, uint64_t number);
  /// The same for the same key.
  Value variable(unsigned bits, uint64_t key);
  /// One with a key of its own, from kFirstFreshKey up.
  Value fresh(unsigned bits) { return variable(bits, next_key_++); }
  Value lookup(const Bytes& table, Value offset, unsigned bits);
  /// One lane of an operation for which semantics::is_lanewise() holds.
  Value apply(Op op, unsigned bits, std::vector<Value> args, uint64_t mode = 0);
  /// With the width of the arguments, or of one bit for a comparison.
  Value apply(Op op, Value a, Value b);
  Value apply(Op op, Value a, uint64_t b) { return apply(op, a, constant(a->bits, b)); }
  Value negation(Value a) { return apply(Op::bit_not, a->bits, {a}); }
  Value select(Value condition, Value then, Value otherwise) {
    return apply(Op::select, then->bits, {condition, then, otherwise});
  }

  /// Truncates, or extends.
  Value resize(Value value, unsigned bits, bool is_signed = false);
  Value extract(Value value, unsigned low, unsigned bits);
  Value concat(std::span<const Value> pieces);
  /// Of at most eight bytes.
  Value join(std::span<const Slice> bytes);

  /// With each key of `replacements` replaced by its value. The parts that it visits are added.
  Value substitute(Value value, std::unordered_map<Value, Value>& replacements);

  /// The node's value, given those of its arguments. Not for variables.
  [[nodiscard]] uint64_t evaluate(const Node& node, std::span<const uint64_t> args) const;
  [[nodiscard]] const Bytes& table(const Node& lookup) const { return tables_[lookup.immediate]; }
  [[nodiscard]] size_t size() const { return nodes_.size(); }

  static constexpr uint64_t kFirstFreshKey = uint64_t{1} << 32;

 private:
  struct ShapeHash {
    size_t operator()(Value node) const;
  };
  struct SameShape {
    bool operator()(Value a, Value b) const;
  };

  Value intern(Node node);
  /// Null if no rule applies.
  Value simplify(const Node& node);
  Value simplify_with_constant(const Node& node, uint64_t number);
  Value simplify_resize(const Node& node);

  std::deque<Node> nodes_;
  std::unordered_set<Value, ShapeHash, SameShape> index_;
  std::vector<Bytes> tables_;
  uint64_t next_key_ = kFirstFreshKey;
};

bool is_commutative(Op op);

/// Every part of `roots` once, each after its arguments.
std::vector<Value> parts_of(std::span<const Value> roots);

}  // namespace supo::dag
