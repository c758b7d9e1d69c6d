#include "dag/graph.hpp"

#include <algorithm>

#include "semantics/evaluate.hpp"
#include "support/random.hpp"

namespace supo::dag {
namespace {

using Kind = Node::Kind;

/// What a value was cut from, if it was.
Slice origin_of(Value value) {
  if (!value->is(Op::truncate)) return {value};
  const Value inner = value->args[0];
  if (inner->is(Op::shift_right) && inner->args[1]->is_constant() &&
      inner->args[1]->immediate + value->bits <= inner->bits) {
    return {inner->args[0], static_cast<unsigned>(inner->args[1]->immediate)};
  }
  return {inner};
}

}  // namespace

bool is_commutative(Op op) {
  return op == Op::add || op == Op::mul || op == Op::mul_high_signed ||
         op == Op::mul_high_unsigned || op == Op::bit_and || op == Op::bit_or ||
         op == Op::bit_xor || op == Op::equal;
}

size_t Graph::ShapeHash::operator()(Value node) const {
  uint64_t hash = mix(node->immediate) + node->bits + (static_cast<uint64_t>(node->op) << 8) +
                  (static_cast<uint64_t>(node->kind) << 16);
  for (const Value arg : node->args) hash = mix(hash) + arg->id;
  return mix(hash);
}

bool Graph::SameShape::operator()(Value a, Value b) const {
  return a->kind == b->kind && a->op == b->op && a->bits == b->bits &&
         a->immediate == b->immediate && a->args == b->args;
}

Value Graph::intern(Node node) {
  if (const auto known = index_.find(&node); known != index_.end()) return *known;
  node.id = static_cast<uint32_t>(nodes_.size());
  return *index_.insert(&nodes_.emplace_back(std::move(node))).first;
}

Value Graph::constant(unsigned bits, uint64_t number) {
  return intern({.bits = bits, .immediate = number & low_bits(bits)});
}

Value Graph::variable(unsigned bits, uint64_t key) {
  return intern({.kind = Kind::variable, .bits = bits, .immediate = key});
}

Value Graph::lookup(const Bytes& table, Value offset, unsigned bits) {
  const auto number = static_cast<size_t>(std::ranges::find(tables_, table) - tables_.begin());
  if (number == tables_.size()) tables_.push_back(table);
  const Node node{.kind = Kind::lookup, .bits = bits, .immediate = number, .args = {offset}};
  return offset->is_constant() ? constant(bits, evaluate(node, {&offset->immediate, 1}))
                               : intern(node);
}

uint64_t Graph::evaluate(const Node& node, std::span<const uint64_t> args) const {
  uint64_t result = 0;
  switch (node.kind) {
    case Kind::operation:
      return semantics::evaluate(node.op, node.bits, node.args.back()->bits, node.immediate,
                                 args[0], args.size() > 1 ? args[1] : 0,
                                 args.size() > 2 ? args[2] : 0);
    case Kind::concat:
      for (size_t i = args.size(); i-- > 0;) result = result << node.args[i]->bits | args[i];
      return result;
    case Kind::lookup:
      for (uint64_t i = node.bits / 8; i-- > 0;)
        result = result << 8 | (args[0] + i < table(node).size() ? table(node)[args[0] + i] : 0);
      return result;
    default: return node.immediate;
  }
}

Value Graph::apply(Op op, Value a, Value b) {
  const bool compares = op == Op::equal || op == Op::less_unsigned || op == Op::less_signed ||
                        op == Op::float_equal || op == Op::float_less;
  return apply(op, compares ? 1 : a->bits, {a, b});
}

Value Graph::apply(Op op, unsigned bits, std::vector<Value> args, uint64_t mode) {
  if (is_commutative(op) && args[0]->is_constant()) std::swap(args[0], args[1]);
  Node node{Kind::operation, op, bits, mode, std::move(args)};
  if (std::ranges::all_of(node.args, &Node::is_constant)) {
    std::array<uint64_t, 4> numbers{};
    std::ranges::transform(node.args, numbers.begin(), &Node::immediate);
    return constant(bits, evaluate(node, numbers));
  }
  const Value simpler = simplify(node);
  return simpler != nullptr ? simpler : intern(std::move(node));
}

Value Graph::simplify(const Node& node) {
  if (node.is_resize()) return simplify_resize(node);
  const Value a = node.args[0];
  if (node.is(Op::bit_not)) return a->is(Op::bit_not) ? a->args[0] : nullptr;
  if (node.is(Op::select)) {
    if (a->is_constant()) return node.args[a->equals(1) ? 1 : 2];
    if (a->is(Op::bit_not)) return select(a->args[0], node.args[2], node.args[1]);
    return node.args[1] == node.args[2] ? node.args[1] : nullptr;
  }
  if (node.args.size() != 2 || semantics::is_float(node.op)) return nullptr;
  const Value b = node.args[1];
  if (b->is_constant()) return simplify_with_constant(node, b->immediate);
  if (a == b && (node.is(Op::bit_and) || node.is(Op::bit_or))) return a;
  if (a == b && node.is(Op::equal)) return constant(1, 1);
  if (a == b && (node.is(Op::bit_xor) || node.is(Op::sub) || node.is(Op::less_signed) ||
                 node.is(Op::less_unsigned))) {
    return constant(node.bits, 0);
  }
  // SF ^ OF after a comparison.
  for (const auto& [one, pair] : {std::pair(a, b), {b, a}}) {
    if (!node.is(Op::bit_xor) || !pair->is(Op::bit_xor)) continue;
    if (pair->args[0] == one) return pair->args[1];
    if (pair->args[1] == one) return pair->args[0];
  }
  if (node.is(Op::sub) && a->is(Op::add) && a->args[0] == b) return a->args[1];
  return nullptr;
}

Value Graph::simplify_with_constant(const Node& node, uint64_t number) {
  const Value a = node.args[0];
  const bool is_ones = number == low_bits(a->bits);
  const bool adds_constant = a->is(Op::add) && a->args[1]->is_constant();
  switch (node.op) {
    case Op::sub: return apply(Op::add, a, -number);
    case Op::add:
      if (adds_constant) return apply(Op::add, a->args[0], a->args[1]->immediate + number);
      return number == 0 ? a : nullptr;
    case Op::mul: return number == 1 ? a : number == 0 ? node.args[1] : nullptr;
    case Op::bit_and: return is_ones ? a : number == 0 ? node.args[1] : nullptr;
    case Op::bit_or: return number == 0 ? a : is_ones ? node.args[1] : nullptr;
    case Op::bit_xor: return number == 0 ? a : is_ones ? negation(a) : nullptr;
    case Op::shift_left:
    case Op::shift_right:
      if (number >= a->bits) return constant(a->bits, 0);
      [[fallthrough]];
    case Op::shift_right_signed: return number == 0 ? a : nullptr;
    case Op::less_unsigned: return number == 0 ? constant(1, 0) : nullptr;
    case Op::equal:
      if (a->bits == 1) return number == 1 ? a : negation(a);
      if (number == 0 && a->is(Op::sub)) return apply(Op::equal, a->args[0], a->args[1]);
      if (a->is(Op::zero_extend) && number <= low_bits(a->args[0]->bits))
        return apply(Op::equal, a->args[0], number);
      return nullptr;
    default: return nullptr;
  }
}

Value Graph::simplify_resize(const Node& node) {
  const Value a = node.args[0];
  if (a->bits == node.bits) return a;
  if (!node.is(Op::truncate)) {
    const bool merges = a->is(Op::zero_extend) || a->is(node.op);
    return merges ? apply(a->op, node.bits, a->args) : nullptr;
  }
  if (a->is_resize()) return resize(a->args[0], node.bits, a->is(Op::sign_extend));
  // `lea` computes in 64 bits what is meant in 32.
  if (node.bits == 32 && (a->is(Op::add) || (a->is(Op::mul) && a->args[1]->is_constant())))
    return apply(a->op, resize(a->args[0], 32), resize(a->args[1], 32));
  if (a->is(Op::shift_right) && a->args[1]->is_constant()) {
    const auto low = static_cast<unsigned>(a->args[1]->immediate);
    const Value whole = a->args[0];
    if (node.bits == 1 && low + 1 == whole->bits) return apply(Op::less_signed, whole, uint64_t{0});
    if (low + node.bits <= whole->bits && whole->kind == Kind::concat)
      return extract(whole, low, node.bits);
  }
  return a->kind == Kind::concat ? extract(a, 0, node.bits) : nullptr;
}

Value Graph::resize(Value value, unsigned bits, bool is_signed) {
  const Op extension = is_signed ? Op::sign_extend : Op::zero_extend;
  return apply(bits < value->bits ? Op::truncate : extension, bits, {value});
}

Value Graph::extract(Value value, unsigned low, unsigned bits) {
  if (value->kind == Kind::concat) {
    std::vector<Value> pieces;
    unsigned start = 0;
    for (const Value piece : value->args) {
      const unsigned from = std::max(low, start);
      const unsigned to = std::min(low + bits, start + piece->bits);
      if (from < to) pieces.push_back(extract(piece, from - start, to - from));
      start += piece->bits;
    }
    return concat(pieces);
  }
  // Logic on vectors runs in lanes that may be wider than those of its data.
  const bool is_logic = value->is(Op::bit_and) || value->is(Op::bit_or) || value->is(Op::bit_xor);
  const auto has_such_pieces = [&](Value it) {
    return it->kind == Kind::concat && it->args[0]->bits == bits && low % bits == 0;
  };
  if (is_logic && bits >= 8 && std::ranges::all_of(value->args, has_such_pieces))
    return apply(value->op, extract(value->args[0], low, bits), extract(value->args[1], low, bits));
  if (value->is_resize()) {
    const Value inner = value->args[0];
    if (low + bits <= inner->bits) return extract(inner, low, bits);
    if (value->is(Op::zero_extend) && low >= inner->bits) return constant(bits, 0);
  }
  return resize(apply(Op::shift_right, value, low), bits);
}

Value Graph::concat(std::span<const Value> pieces) {
  std::vector<Value> merged;
  unsigned bits = 0;
  const auto append = [&](Value piece) {
    bits += piece->bits;
    const Value last = merged.empty() ? nullptr : merged.back();
    const auto [whole, low] = last != nullptr ? origin_of(last) : Slice();
    if (last != nullptr && last->is_constant() && piece->is_constant()) {
      merged.back() =
          constant(last->bits + piece->bits, last->immediate | piece->immediate << last->bits);
    } else if (last != nullptr && origin_of(piece) == Slice{whole, low + last->bits}) {
      merged.back() = extract(whole, low, last->bits + piece->bits);
    } else {
      merged.push_back(piece);
    }
  };
  for (const Value piece : pieces) {
    if (piece->kind != Kind::concat) append(piece);
    if (piece->kind == Kind::concat) std::ranges::for_each(piece->args, append);
  }
  if (merged.size() == 1) return merged[0];
  if (merged.back()->equals(0))
    return resize(concat(std::span(merged).first(merged.size() - 1)), bits);
  return intern({.kind = Kind::concat, .bits = bits, .args = std::move(merged)});
}

Value Graph::join(std::span<const Slice> bytes) {
  std::vector<Value> pieces;
  for (size_t i = 0, count = 0; i < bytes.size(); i += count) {
    const auto [whole, low] = bytes[i];
    count = 1;
    while (i + count < bytes.size() &&
           bytes[i + count] == Slice{whole, low + 8 * static_cast<unsigned>(count)}) {
      ++count;
    }
    pieces.push_back(extract(whole, low, 8 * static_cast<unsigned>(count)));
  }
  return concat(pieces);
}

Value Graph::substitute(Value value, std::unordered_map<Value, Value>& replacements) {
  if (const auto known = replacements.find(value); known != replacements.end())
    return known->second;
  std::vector<Value> args;
  for (const Value arg : value->args) args.push_back(substitute(arg, replacements));
  if (args == value->args) return replacements[value] = value;
  if (value->kind == Kind::concat) return replacements[value] = concat(args);
  if (value->kind == Kind::lookup)
    return replacements[value] = lookup(table(*value), args[0], value->bits);
  return replacements[value] = apply(value->op, value->bits, args, value->immediate);
}

std::vector<Value> parts_of(std::span<const Value> roots) {
  std::unordered_set<Value> seen(roots.begin(), roots.end());
  std::vector<Value> parts(seen.begin(), seen.end());
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const Value arg : parts[i]->args) {
      if (seen.insert(arg).second) parts.push_back(arg);
    }
  }
  std::ranges::sort(parts, {}, &Node::id);
  return parts;
}

}  // namespace supo::dag
