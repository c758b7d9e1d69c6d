#include "dag/analysis.hpp"

#include <algorithm>

#include "semantics/evaluate.hpp"
#include "support/random.hpp"

namespace supo::dag {
namespace {

/// An operand is a leaf, by its position, or else a constant.
struct Operand {
  std::optional<size_t> leaf;
  uint64_t constant = 0;

  [[nodiscard]] uint64_t in(const Sample& sample) const {
    return leaf ? sample.leaves.at(*leaf) : constant;
  }
};

/// Whether the root is the comparison, or its negation. Nothing if it is neither.
std::optional<bool> is_negation(std::span<const Sample> samples, Op op, unsigned bits, Operand a,
                                Operand b) {
  std::array<bool, 2> differences{};
  std::array<bool, 2> outcomes{};
  for (const Sample& sample : samples) {
    const uint64_t holds = semantics::evaluate(op, 1, bits, 0, a.in(sample)&low_bits(bits),
                                               b.in(sample)&low_bits(bits));
    outcomes.at(holds) = differences.at(holds ^ sample.root) = true;
    if (differences[0] && differences[1]) return std::nullopt;
  }
  return outcomes[0] && outcomes[1] ? std::optional(differences[1]) : std::nullopt;
}

}  // namespace

Value Analysis::low_part(Value value, unsigned bits) {
  if (value->is_constant()) return graph.constant(bits, value->immediate);
  if (const auto known = low_parts_.find({value, bits}); known != low_parts_.end())
    return known->second;
  const auto low = [&](Value it) { return std::span(bit_sources.of(it)).first(bits); };
  Value simplest = value;
  if (std::ranges::none_of(low(value), &Bit::source)) {
    uint64_t number = 0;
    for (unsigned i = 0; i < bits; ++i) number |= uint64_t{low(value)[i].index} << i;
    simplest = graph.constant(bits, number);
  } else if (const Place* const place = loads.place_of(value)) {
    simplest = loads.at(*place, std::min(bits, value->bits));
  } else {
    const auto is_same = [&](Value part) {
      return part != nullptr && part != value && std::ranges::equal(low(part), low(value));
    };
    const auto arg = std::ranges::find_if(value->args, is_same);
    if (arg != value->args.end()) simplest = low_part(*arg, bits);
    if (const Value source = low(value)[0].source; is_same(source))
      simplest = low_part(source, bits);
  }
  return low_parts_[{value, bits}] = simplest;
}

std::optional<Comparison> Analysis::find_comparison(Value condition, unsigned bits) {
  // `x - 10 == 0` is better as `x == 10`, but samples would miss what is rare in any deeper cone.
  const auto only_adds = [](Value node) {
    return node->is_constant() || node->is_resize() || node->bits == 1 || node->is(Op::add) ||
           node->is(Op::sub);
  };
  std::optional<Comparison> found;
  for (const Cone& cone : cones.of(condition)) {
    if (found && !std::ranges::all_of(cone.inner(), only_adds)) continue;
    if (const std::optional<Comparison> next = comparison_in(cone, bits)) found = next;
  }
  return found;
}

std::optional<Comparison> Analysis::comparison_in(const Cone& cone, unsigned bits) {
  const std::vector<Value>& leaves = cone.leaves();
  if (std::ranges::count(leaves, 1U, &Node::bits) != 0) return std::nullopt;
  std::vector<Operand> others{{1}};
  if (leaves.size() == 1) {
    others.clear();
    for (const uint64_t number : constants_near(cone)) others.push_back({{}, number});
  }
  const bool has_floats = std::ranges::any_of(cone.inner(), [](Value node) {
    return node->is(Op::float_less) || node->is(Op::float_equal);
  });
  for (const Op op :
       {Op::equal, Op::less_signed, Op::less_unsigned, Op::float_less, Op::float_equal}) {
    if (semantics::is_float(op) && (!has_floats || bits < 32)) continue;
    for (const Operand& other : others) {
      for (const auto& [a, b] : {std::pair(Operand{0}, other), {other, Operand{0}}}) {
        const std::optional<bool> negates = is_negation(ranges.samples(cone), op, bits, a, b);
        const auto value = [&](const Operand& it) {
          return it.leaf ? leaves[*it.leaf] : graph.constant(bits, it.constant);
        };
        if (negates) return Comparison{op, value(a), value(b), bits, *negates};
      }
    }
  }
  return std::nullopt;
}

std::optional<Comparison> Analysis::as_comparison(Value condition, unsigned bits) {
  const auto [known, is_new] = comparisons_.try_emplace({condition, bits});
  if (is_new) known->second = find_comparison(condition, bits);
  return known->second;
}

std::optional<Comparison> Analysis::as_comparison(Value condition) {
  std::optional<Comparison> found;
  for (const unsigned bits : {32, 64, 8, 16}) {
    const std::optional<Comparison> next = as_comparison(condition, bits);
    if (next && std::max(next->a->bits, next->b->bits) == bits) return next;
    if (!found) found = next;
  }
  return found;
}

Value Analysis::as_one_comparison(Value condition) {
  if (condition->is(Op::bit_not)) return graph.negation(as_one_comparison(condition->args[0]));
  if (!condition->is(Op::bit_or)) return condition;
  for (const Value less : condition->args) {
    if (less->is(Op::less_unsigned) || less->is(Op::less_signed))
      return graph.negation(graph.apply(less->op, less->args[1], less->args[0]));
  }
  return condition;
}

uint64_t Analysis::shape(Value value, unsigned depth) {
  if (value->is_resize()) return shape(value->args[0], depth);
  uint64_t hash = mix(static_cast<uint64_t>(value->op) << 8 | static_cast<uint64_t>(value->kind));
  if (loads.place_of(value) != nullptr) ++hash;
  for (size_t i = 0; depth > 1 && i < value->args.size(); ++i)
    hash += mix(shape(value->args[i], depth - 1) + (is_commutative(value->op) ? 1 : i + 1));
  return hash;
}

unsigned Analysis::height(Value value) {
  if (const auto known = heights_.find(value); known != heights_.end()) return known->second;
  unsigned most = 0;
  for (const Value arg : value->args)
    most = std::max(most, height(arg) + (value->is_resize() ? 0 : 1));
  return heights_[value] = most;
}

}  // namespace supo::dag
