#include "decompiler/expressions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/error.hpp"

namespace supo::decompiler {
namespace {

using dag::Op;
using dag::Value;

// A register of the region is a load from a symbol such as supo.in.rdi, or a store to supo.out.rax.
constexpr std::string_view kPrelude = R"c(#include <stdint.h>
#pragma GCC visibility push(hidden)
#define SUPO_AT(type, a) (((struct __attribute__((packed, may_alias)) { type it; } *)(a))->it)
#define MEM8(a) SUPO_AT(uint8_t, a)
#define MEM16(a) SUPO_AT(uint16_t, a)
#define MEM32(a) SUPO_AT(uint32_t, a)
#define MEM64(a) SUPO_AT(uint64_t, a)
#define F32(x) (((union { uint32_t u; float f; }){.u = (x)}).f)
#define F64(x) (((union { uint64_t u; double f; }){.u = (x)}).f)
#define BITS32(x) (((union { uint32_t u; float f; }){.f = (x)}).u)
#define BITS64(x) (((union { uint64_t u; double f; }){.f = (x)}).u)
#define VECTOR(type, bytes) type __attribute__((vector_size(bytes)))
#define INPUT(reg) __extension__({ uint64_t supo_it; \
  __asm__ volatile("mov supo.in." #reg "(%%rip), %0" : "=r"(supo_it)); supo_it; })
#define OUTPUT(reg, x) __asm__ volatile("mov %0, supo.out." #reg "(%%rip)" : : "r"((uint64_t)(x)))
#ifdef __AVX__
#define SUPO_MOVE "vmovups"
#else
#define SUPO_MOVE "movups"
#endif
#define INPUT_VECTOR(reg, type) __extension__({ type supo_it; \
  __asm__ volatile(SUPO_MOVE " supo.in." #reg "(%%rip), %0" : "=v"(supo_it)); supo_it; })
#define OUTPUT_VECTOR(reg, ...) \
  __asm__ volatile(SUPO_MOVE " %0, supo.out." #reg "(%%rip)" : : "v"(__VA_ARGS__))
#define EXIT(n) do { __asm__ volatile("jmp exit" #n : : : "memory"); __builtin_unreachable(); } while (0)
)c";

unsigned storage_bits(unsigned bits) { return std::max(std::bit_ceil(bits), 8U); }

/// Gives the result of arithmetic on promoted operands its own width again.
std::string wrapped(const std::string& text, unsigned bits) {
  if (bits == 32 || bits == 64) return text;
  if (bits == storage_bits(bits)) return fmt::format("({})({})", type_name(bits), text);
  return fmt::format("({}) & {:#x}", text, low_bits(bits));
}

std::string_view symbol_of(Op op) {
  switch (op) {
    case Op::add:
    case Op::float_add: return "+";
    case Op::sub:
    case Op::float_sub: return "-";
    case Op::mul:
    case Op::float_mul: return "*";
    case Op::float_div: return "/";
    case Op::bit_and: return "&";
    case Op::bit_or: return "|";
    case Op::bit_xor: return "^";
    case Op::equal:
    case Op::float_equal: return "==";
    default: return "<";
  }
}

/// Whether a space lies outside all parentheses.
bool needs_parentheses(std::string_view text) {
  int depth = 0;
  for (const char letter : text) {
    depth += static_cast<int>(letter == '(') - static_cast<int>(letter == ')');
    if (letter == ' ' && depth == 0) return true;
  }
  return false;
}

std::string enclosed(const std::string& text) {
  return needs_parentheses(text) ? "(" + text + ")" : text;
}

}  // namespace

std::string_view prelude() { return kPrelude; }

std::string type_name(unsigned bits) { return fmt::format("uint{}_t", storage_bits(bits)); }

std::string ExpressionWriter::operator()(Value value) const {
  return value->is(Op::zero_extend) && !is_named(value) ? exact(value->args[0]) : exact(value);
}

std::string ExpressionWriter::exact(Value value) const {
  if (const auto named = names_.find(value); named != names_.end()) return named->second;
  if (value->is_constant()) {
    const std::string_view suffix = value->bits > 32 ? "ul" : value->bits == 32 ? "u" : "";
    return value->immediate < 1024 ? fmt::format("{}{}", value->immediate, suffix)
                                   : fmt::format("{:#x}{}", value->immediate, suffix);
  }
  if (value->kind == dag::Node::Kind::operation) return operation(*value);
  std::vector<std::string> pieces;
  unsigned low = 0;
  for (const Value piece : value->args) {
    pieces.push_back(fmt::format("({}){}{}", type_name(std::max(value->bits, 32U)), operand(piece),
                                 low == 0 ? "" : fmt::format(" << {}", low)));
    low += piece->bits;
  }
  return fmt::format("{}", fmt::join(pieces, " | "));
}

std::string ExpressionWriter::operand(Value value) const { return enclosed(exact(value)); }

std::string ExpressionWriter::as_signed(Value value) const {
  if (value->is_constant()) {
    const int64_t number = sign_extend(value->immediate, value->bits);
    if (number == static_cast<int16_t>(number)) return enclosed(std::to_string(number));
  }
  if (value->bits == 1) return fmt::format("(-(int){})", operand(value));
  return fmt::format("(int{}_t){}", value->bits, operand(value));
}

std::string ExpressionWriter::as_float(Value value) const {
  const std::string text = exact(value);
  const std::string cast = fmt::format("BITS{}", value->bits);
  if (text.starts_with(cast) && !needs_parentheses(text)) return text.substr(cast.size());
  return fmt::format("F{}({})", value->bits, text);
}

std::string ExpressionWriter::operation(const dag::Node& node) const {
  if (semantics::is_float(node.op)) return float_operation(node);
  const Value a = node.args[0];
  const Value b = node.args.back();
  const std::string type = type_name(node.bits);
  const std::string_view wide = node.bits == 64 ? "ll" : "";
  const auto binary = [&](std::string_view symbol) {
    return fmt::format("{} {} {}", operand(a), symbol, operand(b));
  };
  switch (node.op) {
    case Op::add:
      if (b->is_constant() && sign_extend(b->immediate, node.bits) < 0 && node.bits >= 32)
        return fmt::format("{} - {}u", operand(a), -b->immediate & low_bits(node.bits));
      [[fallthrough]];
    case Op::sub: return wrapped(binary(symbol_of(node.op)), node.bits);
    case Op::mul: return wrapped((node.bits < 32 ? "1u * " : "") + binary("*"), node.bits);
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::equal:
    case Op::less_unsigned: return binary(symbol_of(node.op));
    case Op::less_signed: return fmt::format("{} < {}", as_signed(a), as_signed(b));
    case Op::bit_not:
      if (node.bits != 1) return wrapped("~" + operand(a), node.bits);
      if (is_named(a) || !a->is(Op::equal)) return "!" + operand(a);
      return fmt::format("{} != {}", operand(a->args[0]), operand(a->args[1]));
    case Op::mul_high_unsigned:
      return fmt::format("({})(({}){} * {} >> {})", type,
                         node.bits == 64 ? "__uint128_t" : "uint64_t", operand(a), operand(b),
                         node.bits);
    case Op::mul_high_signed:
      return fmt::format("({})(({}){} * {} >> {})", type,
                         node.bits == 64 ? "__int128_t" : "int64_t", as_signed(a), as_signed(b),
                         node.bits);
    case Op::shift_left:
    case Op::shift_right:
    case Op::shift_right_signed: return shift(node);
    case Op::select:
      return fmt::format("{} ? {} : {}", operand(a), operand(node.args[1]), operand(b));
    case Op::zero_extend: return fmt::format("({}){}", type, operand(a));
    case Op::sign_extend: return fmt::format("({}){}", type, as_signed(a));
    case Op::truncate:
      if (node.bits == storage_bits(node.bits)) return fmt::format("({}){}", type, operand(a));
      return fmt::format("({})({} & {:#x})", type, operand(a), low_bits(node.bits));
    case Op::count_ones: return fmt::format("({})__builtin_popcount{}({})", type, wide, exact(a));
    case Op::leading_zeros:
      return fmt::format("({0})({1} ? __builtin_clz{2}({1}) - {3} : {4})", type, operand(a), wide,
                         std::max(node.bits, 32U) - node.bits, node.bits);
    case Op::trailing_zeros:
      return fmt::format("({0})({1} ? __builtin_ctz{2}({1}) : {3})", type, operand(a), wide,
                         node.bits);
    case Op::deposit_bits:
    case Op::extract_bits:
      return fmt::format("__builtin_ia32_{}_{}i({}, {})",
                         node.is(Op::deposit_bits) ? "pdep" : "pext", node.bits == 64 ? 'd' : 's',
                         exact(a), exact(b));
    case Op::div_unsigned:
    case Op::rem_unsigned:
    case Op::div_signed:
    case Op::rem_signed: return division(node);
    default: fail<Unsupported>("it has an operation that C lacks");
  }
}

std::string ExpressionWriter::shift(const dag::Node& node) const {
  const Value count = node.args[1];
  const bool is_signed = node.is(Op::shift_right_signed);
  const auto by = [&](const std::string& places) {
    if (is_signed)
      return fmt::format("({})({} >> {})", type_name(node.bits), as_signed(node.args[0]), places);
    if (node.is(Op::shift_right)) return fmt::format("{} >> {}", operand(node.args[0]), places);
    return wrapped(fmt::format("{} << {}", operand(node.args[0]), places), node.bits);
  };
  if (count->is_constant())
    return by(std::to_string(std::min<uint64_t>(count->immediate, node.bits - 1)));
  const bool is_masked = count->is(Op::bit_and) && count->args[1]->is_constant() &&
                         count->args[1]->immediate < node.bits;
  if (is_masked) return by(operand(count));
  return fmt::format("{} < {} ? {} : {}", operand(count), node.bits, by(operand(count)),
                     is_signed ? by(std::to_string(node.bits - 1)) : "0");
}

/// The dividend has twice the width, but compilers only ever extend it.
std::string ExpressionWriter::division(const dag::Node& node) const {
  const Value high = node.args[0];
  const Value low = node.args[1];
  const bool is_signed = node.is(Op::div_signed) || node.is(Op::rem_signed);
  const char symbol = node.is(Op::div_signed) || node.is(Op::div_unsigned) ? '/' : '%';
  const bool is_extended =
      is_signed ? std::ranges::count(dag::parts_of({&high, 1}), low) != 0 : high->equals(0);
  if (!is_extended) fail<Unsupported>("it divides a number of twice the width");
  const auto side = [&](Value value) { return is_signed ? as_signed(value) : operand(value); };
  return fmt::format("({})({} {} {})", type_name(node.bits), side(low), symbol, side(node.args[2]));
}

std::string ExpressionWriter::float_operation(const dag::Node& node) const {
  using namespace semantics;
  const Value a = node.args[0];
  const std::string_view suffix = node.bits == 32 ? "f" : "";
  const auto result = [&](const std::string& text) {
    return fmt::format("BITS{}({})", node.bits, text);
  };
  const auto binary = [&] {
    return fmt::format("{} {} {}", as_float(a), symbol_of(node.op), as_float(node.args[1]));
  };
  const std::string cast = node.bits == 32 ? "(float)" : "(double)";
  const uint64_t rounding = node.immediate & kRoundingMask;
  if (node.is(Op::float_to_signed) && rounding == kRoundToZero)
    return fmt::format("({})(int{}_t){}", type_name(node.bits), node.bits, as_float(a));
  if (rounding != kRoundNearest) fail<Unsupported>("it rounds in a way that C lacks");
  switch (node.op) {
    case Op::float_add:
    case Op::float_sub:
    case Op::float_mul:
    case Op::float_div: return result(binary());
    case Op::float_equal:
    case Op::float_less: return binary();
    case Op::float_sqrt: return result(fmt::format("__builtin_sqrt{}({})", suffix, as_float(a)));
    case Op::float_fma:
      return result(fmt::format(
          "__builtin_fma{}({}{}, {}, {}{})", suffix,
          (node.immediate & kNegateProduct) != 0 ? "-" : "", as_float(a), as_float(node.args[1]),
          (node.immediate & kNegateAddend) != 0 ? "-" : "", as_float(node.args[2])));
    case Op::float_convert: return result(cast + as_float(a));
    case Op::float_from_signed: return result(cast + as_signed(a));
    case Op::float_from_unsigned: return result(cast + operand(a));
    default: fail<Unsupported>("it has an operation that C lacks");
  }
}

}  // namespace supo::decompiler
