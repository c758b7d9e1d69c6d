// Conditions and choices. A condition is a lane of all ones, or with 512 bits a bit of a mask
// register.
#include <algorithm>

#include "passes/vector/rules.hpp"

namespace supo::passes {
namespace {

/// Nothing unless all lanes make the same kind of comparison.
LaneMask by_comparison(Packer& packer, const Pack& conditions, bool in_mask_register) {
  dag::Analysis& analysis = packer.analysis;
  Steps& steps = packer.steps;
  const unsigned width = conditions.width;
  const unsigned bits = conditions.bits();
  const auto of = [&](Value lane) {
    return analysis.as_comparison(lane, width).value_or(dag::Comparison());
  };
  const dag::Comparison model = of(conditions.tallest(analysis));
  if (!conditions.all_of([&](Value lane) {
        return of(lane).a && of(lane).op == model.op && of(lane).is_negated == model.is_negated;
      }))
    return {};
  // Either side of an equation may come first.
  const auto side = [&](Value lane, bool is_first) {
    const dag::Comparison own = of(lane);
    const auto base = [&](Value it) {
      return analysis.loads.first_in(it) ? analysis.loads.first_in(it)->base : nullptr;
    };
    const bool is_swapped =
        own.op == Op::equal && base(own.a) != base(model.a) && base(own.b) == base(model.a);
    return is_first != is_swapped ? own.a : own.b;
  };
  Retained retained;
  const Step* const a =
      retained(packer.build(conditions.map([&](Value lane) { return side(lane, true); })));
  const Step* const b =
      retained(packer.build(conditions.map([&](Value lane) { return side(lane, false); })));
  const bool is_float = semantics::is_float(model.op);
  if (in_mask_register || is_float) {
    const int64_t predicate =
        (model.op == Op::equal || model.op == Op::float_equal ? 0 : 1) + (model.is_negated ? 4 : 0);
    const std::string name = is_float
                                 ? (width == 32 ? "vcmpps" : "vcmppd")
                                 : sized(model.op == Op::less_unsigned ? "vpcmpu" : "vpcmp", width);
    return {steps.instruction(name, in_mask_register ? kMaskRegister : vector_of(bits),
                              {{a, bits}, {b, bits}}, predicate)};
  }
  if (model.op == Op::equal)
    return {steps.op(sized("vpcmpeq", width), bits, {a, b}), model.is_negated};
  if (model.op == Op::less_signed)
    return {steps.op(sized("vpcmpgt", width), bits, {b, a}), model.is_negated};
  if (const Step* const greater = steps.op(sized("vpmaxu", width), bits, {a, b}))
    return {steps.op(sized("vpcmpeq", width), bits, {greater, a}), !model.is_negated};
  const Step* const sign = steps.splat(bits, width, uint64_t{1} << (width - 1));
  return {steps.op(sized("vpcmpgt", width), bits,
                   {steps.logic("xor", bits, b, sign), steps.logic("xor", bits, a, sign)}),
          model.is_negated};
}

LaneMask by_logic(Packer& packer, const Pack& conditions, bool in_mask_register) {
  const Value model = conditions.tallest(packer.analysis);
  if (model->kind != dag::Node::Kind::operation || model->op < Op::bit_and ||
      model->op > Op::bit_not ||
      !conditions.all_of([&](Value lane) { return lane->is(model->op); })) {
    return {};
  }
  const auto argument = [&](size_t i) {
    return conditions.map([&](Value lane) { return lane->args[i]; });
  };
  if (model->is(Op::bit_not)) {
    const LaneMask inner = build_mask(packer, argument(0), in_mask_register);
    return {inner.step, !inner.is_negated};
  }
  Retained retained;
  LaneMask a = build_mask(packer, argument(0), in_mask_register);
  retained(a.step);
  LaneMask b = build_mask(packer, argument(1), in_mask_register);
  // By De Morgan's laws, no negation has to be computed.
  const bool is_or = model->is(Op::bit_or);
  if (a.is_negated == is_or && b.is_negated != is_or) std::swap(a, b);
  const bool are_alike = a.is_negated == b.is_negated;
  const std::string name = model->is(Op::bit_xor)  ? "xor"
                           : !are_alike            ? "andn"
                           : is_or != a.is_negated ? "or"
                                                   : "and";
  const bool is_negated = model->is(Op::bit_xor) ? !are_alike : are_alike ? a.is_negated : is_or;
  if (!in_mask_register)
    return {packer.steps.logic(name, conditions.bits(), a.step, b.step), is_negated};
  return {packer.steps.instruction("k" + name + "q", kMaskRegister, {{a.step, 64}, {b.step, 64}}),
          is_negated};
}

LaneMask directly(Packer& packer, const Pack& conditions, bool in_mask_register) {
  const LaneMask compared = by_comparison(packer, conditions, in_mask_register);
  return compared.step != nullptr ? compared : by_logic(packer, conditions, in_mask_register);
}

/// As a choice, if it is one or is a condition that has been extended.
std::optional<std::array<Value, 3>> as_choice(dag::Graph& graph, Value value) {
  if (value->is(Op::select)) return std::array{value->args[0], value->args[1], value->args[2]};
  const Value inner = value->is_resize() ? value->args[0] : value;
  if (inner->bits == 1 && !inner->is_constant())
    return std::array{inner,
                      graph.resize(graph.constant(1, 1), value->bits, value->is(Op::sign_extend)),
                      graph.constant(64, 0)};
  if (!value->is_resize()) return std::nullopt;
  std::optional<std::array<Value, 3>> choice = as_choice(graph, inner);
  for (size_t i = 1; choice && i < 3; ++i)
    (*choice)[i] = graph.resize(graph.resize((*choice)[i], inner->bits), value->bits,
                                value->is(Op::sign_extend));
  return choice;
}

}  // namespace

LaneMask build_mask(Packer& packer, const Pack& conditions, bool in_mask_register) {
  const LaneMask mask = directly(packer, conditions, in_mask_register);
  if (mask.step != nullptr) return mask;
  // The comparison is of another width.
  const Step* const lanes = packer.build(
      conditions.map([&](Value lane) { return packer.analysis.graph.resize(lane, 64, true); }));
  if (!in_mask_register) return {lanes};
  return {packer.steps.instruction(sized("vpmov", conditions.width) + "2m", kMaskRegister,
                                   {{lanes, conditions.bits()}})};
}

const Step* build_plain_mask(Packer& packer, const Pack& conditions, bool in_mask_register) {
  const auto [step, is_negated] = build_mask(packer, conditions, in_mask_register);
  if (!is_negated) return step;
  if (in_mask_register) return packer.steps.instruction("knotq", kMaskRegister, {{step, 64}});
  return packer.steps.logic("xor", conditions.bits(), step,
                            packer.steps.splat(conditions.bits(), 8, 255));
}

const Step* mask_bits(Packer& packer, const Pack& conditions) {
  const unsigned bits = conditions.bits();
  const Step* const mask = build_plain_mask(packer, conditions, bits == 512);
  if (bits == 512) return packer.steps.instruction("kmovq", mir::Reg(), {{mask, 64}});
  const unsigned width = conditions.width;
  return packer.steps.instruction(width == 32   ? "vmovmskps"
                                  : width == 64 ? "vmovmskpd"
                                                : "vpmovmskb",
                                  mir::Reg().as(32), {{mask, bits}});
}

const Step* by_select(Packer& packer, const Pack& goal) {
  dag::Graph& graph = packer.analysis.graph;
  Steps& steps = packer.steps;
  if (!goal.all_of([&](Value lane) { return as_choice(graph, lane); })) return nullptr;
  const auto part = [&](size_t i) {
    return goal.map(
        [&](Value lane) { return as_choice(graph, lane).value_or(std::array<Value, 3>())[i]; });
  };
  const unsigned bits = goal.bits();
  const auto is = [&](size_t i, uint64_t number) {
    return part(i).all_of(
        [&](Value lane) { return packer.analysis.low_part(lane, goal.width)->equals(number); });
  };
  const bool is_mask = is(1, low_bits(goal.width)) && is(2, 0);
  const bool in_mask_register = bits == 512;
  Retained retained;
  const LaneMask mask = (is_mask ? directly : build_mask)(packer, part(0), in_mask_register);
  if (retained(mask.step) == nullptr) return nullptr;
  if (is_mask && !mask.is_negated)
    return in_mask_register
               ? steps.instruction(sized("vpmovm2", goal.width), vector_of(bits), {{mask.step, 64}})
               : mask.step;
  const size_t set = mask.is_negated ? 2 : 1;
  const Step* const where_set = retained(packer.build(part(set)));
  const Step* const elsewhere = packer.build(part(3 - set));
  if (in_mask_register)
    return steps.instruction(sized("vpblendm", goal.width), vector_of(bits),
                             {{elsewhere, bits}, {where_set, bits}}, {}, mask.step);
  const Step* const kept = steps.logic("and", bits, mask.step, where_set);
  const Step* const others = steps.logic("andn", bits, mask.step, elsewhere);
  if (is(1, 0) || is(2, 0)) return is(set, 0) ? others : kept;
  return Steps::cheaper(steps.op("vpblendvb", bits, {elsewhere, where_set, mask.step}),
                        steps.logic("or", bits, kept, others));
}

}  // namespace supo::passes
