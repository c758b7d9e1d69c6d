#include "passes/scalar.hpp"

#include <algorithm>

#include "dag/execute.hpp"
#include "support/error.hpp"

namespace supo::passes {
namespace {

using dag::Op;
using dag::Value;
using mir::Reg;

unsigned register_bits(Value value) { return std::max(value->bits, 32U); }

std::optional<int64_t> as_immediate(Value value) {
  const int64_t number = value->bits == 1 ? static_cast<int64_t>(value->immediate)
                                          : sign_extend(value->immediate, value->bits);
  return value->is_constant() && number == static_cast<int32_t>(number) ? std::optional(number)
                                                                        : std::nullopt;
}

/// `value` as an index and its scale.
std::pair<Value, unsigned> as_scaled(Value value) {
  const bool is_scaled = value->is(Op::mul) || value->is(Op::shift_left);
  for (unsigned shift = 1; is_scaled && shift <= 3; ++shift) {
    if (value->args[1]->equals(value->is(Op::mul) ? 1U << shift : shift))
      return {value->args[0], 1U << shift};
  }
  return {value, 1};
}

}  // namespace

bool ScalarEmitter::supports(Value node) {
  if (const std::optional<dag::Input> input = dag::Input::of(node)) {
    return input->kind == dag::Input::Kind::symbol ||
           (input->kind == dag::Input::Kind::reg && input->file == x86::RegisterFile::gpr);
  }
  return node->kind != dag::Node::Kind::operation || node->op <= Op::mul_high_signed ||
         (node->op >= Op::bit_and && node->op <= Op::extract_bits);
}

Reg ScalarEmitter::get(Value value) {
  if (const auto known = registers_.find(value); known != registers_.end()) return known->second;
  if (!supports(value)) fail<Unsupported>("it has an operation that is not on general registers");
  const Reg reg = compute(value).as(register_bits(value));
  return registers_[value] = reg;
}

Reg ScalarEmitter::extended(Value value, unsigned bits, bool is_signed) {
  const Reg reg = get(value);
  if (value->bits >= bits || (!is_signed && cleared_.contains(value))) return reg.as(bits);
  if (value->bits == 1) {
    const Reg bit = builder_->op("and", reg, 1).as(bits);
    return is_signed ? builder_->op("neg", bit) : bit;
  }
  if (!std::has_single_bit(value->bits) || value->bits < 8) {
    const int64_t spare = bits - value->bits;
    return builder_->op(is_signed ? "sar" : "shr", builder_->op("shl", reg.as(bits), spare), spare);
  }
  const Reg result = builder_->gpr();
  if (is_signed)
    return builder_->emit(value->bits == 32 ? "movsxd" : "movsx", result.as(bits),
                          reg.as(value->bits));
  return builder_->emit(value->bits == 32 ? "mov" : "movzx", result.as(32), reg.as(value->bits))
      .as(bits);
}

Reg ScalarEmitter::load(const mir::Mem& memory, unsigned bits) {
  return builder_->emit(bits < 32 ? "movzx" : "mov", builder_->gpr().as(std::max(bits, 32U)),
                        memory.sized(bits));
}

Reg ScalarEmitter::compute(Value value) {
  dag::Graph& graph = analysis_->graph;
  const Reg result = builder_->gpr();
  if (value->is_constant()) {
    const unsigned bits = value->immediate >> 32 == 0 ? 32 : 64;
    cleared_.insert(value);
    return builder_->emit("mov", result.as(bits), sign_extend(value->immediate, bits));
  }
  if (const dag::Place* const place = analysis_->loads.place_of(value)) {
    cleared_.insert(value);
    return load(address(*place), value->bits);
  }
  if (const std::optional<dag::Input> input = dag::Input::of(value)) {
    return input->kind == dag::Input::Kind::reg
               ? builder_->input(x86::gpr(input->index))
               : builder_->emit("lea", result,
                                builder_->symbol(target_->program.symbols[input->index]));
  }
  if (value->is_variable()) fail<Unsupported>("a value is not in a general register");
  if (value->kind == dag::Node::Kind::lookup) {
    const auto [index, scale] = as_scaled(value->args[0]);
    cleared_.insert(value);
    return load(builder_->constant(graph.table(*value)).indexed(get(index), scale), value->bits);
  }
  if (const std::optional<Reg> rotated = rotation(value)) return *rotated;
  if (const std::optional<BitMove> move = as_bit_move(value)) {
    Reg bits = get(move->word).as(64);
    const bool is_low = std::has_single_bit(move->from + 1) || move->from == ~uint64_t{0};
    if (!is_low) bits = builder_->op("pext", bits, get(graph.constant(64, move->from)));
    if (move->to == ~uint64_t{0} || (!is_low && std::has_single_bit(move->to + 1))) return bits;
    return builder_->op("pdep", bits, get(graph.constant(64, move->to)));
  }
  if (value->kind == dag::Node::Kind::concat) {
    Value whole = graph.constant(register_bits(value), 0);
    unsigned low = 0;
    for (const Value piece : value->args) {
      whole = graph.apply(Op::bit_or, whole,
                          graph.apply(Op::shift_left, graph.resize(piece, whole->bits), low));
      low += piece->bits;
    }
    return get(whole);
  }
  return operation(value);
}

Reg ScalarEmitter::binary(std::string_view name, Value a, Value b) {
  const Reg first = get(a);
  const std::optional<int64_t> immediate = as_immediate(b);
  const Reg result = builder_->gpr().as(first.bits);
  return immediate ? builder_->emit(name, result, first, *immediate)
                   : builder_->emit(name, result, first, get(b));
}

Reg ScalarEmitter::operation(Value value) {
  const Value a = value->args[0];
  const Value b = value->args.back();
  const unsigned bits = register_bits(value);
  if (value->bits == 1 && (analysis_->as_comparison(value) || a->bits > 1) && !value->is_resize()) {
    const Reg byte = builder_->emit("set" + test(value), builder_->gpr(8));
    cleared_.insert(value);
    return builder_->emit("movzx", builder_->gpr().as(32), byte);
  }
  if (value->bits == 32 && !value->is(Op::truncate)) cleared_.insert(value);
  switch (value->op) {
    case Op::add: return addition(value);
    case Op::sub: return a->equals(0) ? builder_->op("neg", get(b)) : binary("sub", a, b);
    case Op::mul:
      if (!b->is_constant() || !std::has_single_bit(b->immediate)) return binary("imul", a, b);
      return builder_->op("shl", get(a), std::countr_zero(b->immediate));
    case Op::mul_high_signed:
    case Op::mul_high_unsigned: return high_product(value);
    case Op::bit_and: return binary("and", a, b);
    case Op::bit_or: return binary("or", a, b);
    case Op::bit_xor: return binary("xor", a, b);
    case Op::bit_not: return builder_->op("not", get(a));
    case Op::select: emit_selects({&value, 1}); return registers_[value];
    case Op::zero_extend: cleared_.insert(value); return extended(a, 64);
    case Op::sign_extend: return extended(a, bits, true);
    case Op::truncate: return get(a);
    case Op::count_ones: return builder_->op("popcnt", extended(a, bits));
    case Op::leading_zeros: return builder_->op("lzcnt", get(a).as(a->bits));
    case Op::trailing_zeros: return builder_->op("tzcnt", get(a).as(a->bits));
    case Op::deposit_bits: return builder_->op("pdep", get(a), get(b));
    case Op::extract_bits: return builder_->op("pext", get(a), get(b));
    default: return shift(value);
  }
}

Reg ScalarEmitter::addition(Value value) {
  Value a = value->args[0];
  Value b = value->args[1];
  const Reg result = builder_->gpr().as(register_bits(value));
  if (const std::optional<int64_t> immediate = as_immediate(b))
    return builder_->emit("lea", result, mir::ptr(get(a), *immediate));
  if (as_scaled(a).second > 1) std::swap(a, b);
  const auto [index, scale] = as_scaled(b);
  if (scale == 1) return binary("add", a, b);
  const Reg base = get(a);
  return builder_->emit("lea", result, mir::ptr(base).indexed(get(index), scale));
}

Reg ScalarEmitter::shift(Value value) {
  const bool is_signed = value->is(Op::shift_right_signed);
  const std::string name = value->is(Op::shift_left) ? "shl" : is_signed ? "sar" : "shr";
  const Value count = value->args[1];
  const unsigned bits = register_bits(value);
  const Reg source =
      value->is(Op::shift_left) ? get(value->args[0]) : extended(value->args[0], bits, is_signed);
  if (count->is_constant())
    return builder_->op(name, source,
                        static_cast<int64_t>(std::min<uint64_t>(count->immediate, bits - 1)));
  const Reg by = get(count);
  return builder_->op(builder_->has(name + "x", source, source, by) ? name + "x" : name, source,
                      by);
}

Reg ScalarEmitter::high_product(Value value) {
  dag::Graph& graph = analysis_->graph;
  const bool is_signed = value->is(Op::mul_high_signed);
  const auto wide = [&](size_t i) { return graph.resize(value->args[i], 64, is_signed); };
  if (value->bits < 64) {
    cleared_.erase(value);
    return get(graph.apply(Op::shift_right, graph.apply(Op::mul, wide(0), wide(1)), value->bits));
  }
  const Reg high = builder_->gpr();
  const Reg first = get(wide(0));
  builder_->emit(is_signed ? "imul" : "mul", builder_->gpr(), high, get(wide(1)), first);
  return high;
}

std::optional<Reg> ScalarEmitter::rotation(Value value) {
  if (!value->is(Op::bit_or) || value->bits < 32) return std::nullopt;
  for (const auto& [left, right] :
       {std::pair(value->args[0], value->args[1]), {value->args[1], value->args[0]}}) {
    if (left->is(Op::shift_left) && right->is(Op::shift_right) && left->args[0] == right->args[0] &&
        left->args[1]->is_constant() &&
        right->args[1]->equals(value->bits - left->args[1]->immediate)) {
      return builder_->op("rol", get(left->args[0]),
                          static_cast<int64_t>(left->args[1]->immediate));
    }
  }
  return std::nullopt;
}

bool ScalarEmitter::is_bit_move(Value value) { return as_bit_move(value).has_value(); }

std::optional<ScalarEmitter::BitMove> ScalarEmitter::as_bit_move(Value value) {
  constexpr unsigned kLeastHeight = 4;
  const std::vector<dag::Bit>& bits = analysis_->bit_sources.of(value);
  const auto first = std::ranges::find_if(bits, &dag::Bit::source);
  if (first == bits.end() || first->source == value || !target_->allows(ZYDIS_MNEMONIC_PDEP) ||
      !target_->cpu.features.contains({x86::Feature::bmi2}) ||
      (analysis_->height(value) - analysis_->height(first->source) < kLeastHeight &&
       value->args.size() < kLeastHeight)) {
    return std::nullopt;
  }
  dag::Loads& loads = analysis_->loads;
  BitMove move{first->source};
  std::optional<dag::Place> start;
  if (const dag::Place* const place = loads.place_of(first->source)) {
    for (int64_t back = 8; back-- > 0;) {
      if (loads.are_allowed(*place + -back, 8)) start = *place + -back;
    }
    if (!start) return std::nullopt;
    move.word = loads.at(*start, 64);
  }
  for (unsigned i = 0; i < 64; ++i) {
    if (bits[i] == dag::Bit()) continue;
    const dag::Place* const place = loads.place_of(bits[i].source);
    if (start ? place == nullptr || place->base != start->base : bits[i].source != move.word)
      return std::nullopt;
    const uint64_t position = bits[i].index + (start ? 8 * (place->offset - start->offset) : 0);
    if (position >= 64 || move.from >> position != 0) return std::nullopt;
    move.from |= uint64_t{1} << position;
    move.to |= uint64_t{1} << i;
  }
  return move;
}

std::string ScalarEmitter::test(Value condition) {
  const Value plain = condition->is(Op::bit_not) ? condition->args[0] : condition;
  const bool is_plain = plain->args.size() == 2 && plain->args[0]->bits > 1;
  std::optional<dag::Comparison> comparison = analysis_->as_comparison(condition);
  if (is_plain && (!comparison || comparison->bits > plain->args[0]->bits))
    comparison = {plain->op, plain->args[0], plain->args[1], plain->args[0]->bits,
                  plain != condition};
  if (!comparison) {
    builder_->emit("test", get(condition), 1);
    return "nz";
  }
  auto [op, a, b, bits, is_negated] = *comparison;
  if (semantics::is_float(op)) fail<Unsupported>("it compares floats");
  const bool is_swapped = a->is_constant();
  if (is_swapped) std::swap(a, b);
  const auto operand = [&](Value it) {
    return (it->bits < bits ? extended(it, std::max(bits, 32U)) : get(it)).as(bits);
  };
  const Reg first = operand(a);
  if (const std::optional<int64_t> immediate = as_immediate(b)) {
    builder_->emit("cmp", first, *immediate);
  } else {
    builder_->emit("cmp", first, operand(b));
  }
  // Zydis has no "g" or "a": they are "nle" and "nbe".
  const std::string less = op == Op::less_signed ? "l" : "b";
  if (op == Op::equal) return is_negated ? "nz" : "z";
  return (is_negated != is_swapped ? "n" : "") + less + (is_swapped ? "e" : "");
}

void ScalarEmitter::emit_selects(std::span<const Value> selects) {
  for (const Value select : selects) {
    get(select->args[1]);
    get(select->args[2]);
  }
  const std::string code = test(selects[0]->args[0]);
  for (const Value select : selects) {
    registers_[select] = builder_->emit("cmov" + code, builder_->gpr().as(register_bits(select)),
                                        get(select->args[2]), get(select->args[1]));
    if (select->bits == 32) cleared_.insert(select);
  }
}

void ScalarEmitter::prepare_selects(std::span<const Value> roots) {
  std::vector<Value> selects = dag::parts_of(roots);
  std::erase_if(selects, [](Value part) { return !part->is(Op::select) || part->bits == 1; });
  for (auto first = selects.begin(); first != selects.end();) {
    const auto end = std::find_if(first + 1, selects.end(), [&](Value next) {
      return next->args[0] != (*first)->args[0] ||
             std::max(next->args[1]->id, next->args[2]->id) >= (*first)->id;
    });
    if (!registers_.contains(*first)) emit_selects({first, end});
    first = end;
  }
}

mir::Mem ScalarEmitter::address(dag::Place place) {
  const dag::Sum& sum = analysis_->sums.of(place.base, 64);
  mir::Mem memory;
  for (const auto& [term, multiple] : sum.terms) {
    const bool is_base = multiple == 1 && memory.base.id == mir::kNoReg;
    const bool is_index = memory.index.id == mir::kNoReg && multiple <= 8 &&
                          std::has_single_bit(static_cast<uint64_t>(multiple)) && multiple > 0;
    if (!is_base && !is_index) return mir::ptr(get(place.base), place.offset);
    if (is_base) memory.base = get(term);
    if (!is_base) memory = memory.indexed(get(term), static_cast<unsigned>(multiple));
  }
  return memory + (place.offset + sum.constant);
}

}  // namespace supo::passes
