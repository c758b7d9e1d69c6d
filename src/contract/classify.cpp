// System V splits a value of up to 16 bytes into eightbytes. One that holds only floating-point
// data travels in a vector register, and any other in a general register:
//
//   struct { float x, y; int n; }     x and y in xmm0:64, n in edi
//
// A larger value, or one for which too few registers are left, goes whole on the stack.

#include "contract/classify.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "contract/preconditions.hpp"
#include "contract/signature.hpp"
#include "support/bits.hpp"
#include "support/error.hpp"

namespace supo::contract {
namespace {

using binary::CType;
using x86::RegisterFile;
using Kind = CType::Kind;

/// One register's share of a value.
struct Piece {
  RegisterFile file = RegisterFile::gpr;
  uint32_t bytes = 0;
};

/// Empty for a value that is passed in memory.
using Pieces = std::vector<Piece>;

std::optional<Piece> classify_eightbyte(const CType& aggregate, uint32_t start) {
  const uint32_t end = std::min(start + 8, aggregate.size);
  uint64_t used_bytes = 0;
  bool has_integer = false;
  for (const CType& member : aggregate.inner) {
    const uint32_t from = std::max(member.offset, start);
    const uint32_t to = std::min(member.offset + member.size, end);
    if (from >= to) continue;
    used_bytes |= low_bits(to - from) << (from - start);
    has_integer |= member.kind != Kind::floating;
  }
  if (has_integer)
    return Piece{RegisterFile::gpr, static_cast<uint32_t>(std::bit_width(used_bytes))};
  // A hole may be an unnamed bit-field, which DWARF leaves out, and which makes it an integer.
  if (used_bytes != low_bits(end - start)) return std::nullopt;
  return Piece{RegisterFile::vector, end - start};
}

std::optional<Pieces> classify(const CType& type);

std::optional<Pieces> classify_aggregate(const CType& type) {
  if (type.passed_in_memory) return Pieces{};
  if (std::ranges::any_of(type.inner, [](const CType& in) { return in.kind == Kind::vector; })) {
    if (type.inner.size() != 1 || type.inner[0].size != type.size) return std::nullopt;
    return classify(type.inner[0]);
  }
  if (type.size == 0) return std::nullopt;
  Pieces pieces;
  for (uint32_t start = 0; start < type.size; start += 8) {
    const std::optional<Piece> piece = classify_eightbyte(type, start);
    if (!piece) return std::nullopt;
    pieces.push_back(*piece);
  }
  return pieces;
}

std::optional<Pieces> classify(const CType& type) {
  switch (type.kind) {
    case Kind::boolean:
    case Kind::integer:
    case Kind::pointer:
      if (type.size == 16) return Pieces{{RegisterFile::gpr, 8}, {RegisterFile::gpr, 8}};
      return Pieces{{RegisterFile::gpr, type.size}};
    case Kind::floating:
    case Kind::vector: return Pieces{{RegisterFile::vector, type.size}};
    case Kind::aggregate: return classify_aggregate(type);
    default: return std::nullopt;
  }
}

/// Hands out the registers of a convention in order.
class Registers {
 public:
  Registers(std::span<const x86::Gpr> gprs, unsigned vectors) : gprs_(gprs), vectors_(vectors) {}

  [[nodiscard]] bool can_hold(const Pieces& pieces) const {
    const size_t integers = std::ranges::count(pieces, RegisterFile::gpr, &Piece::file);
    return !pieces.empty() && integers <= gprs_.size() &&
           next_vector_ + pieces.size() - integers <= vectors_;
  }

  x86::Register take(Piece piece) {
    const unsigned bits = 8 * std::bit_ceil(piece.bytes);
    if (piece.file == RegisterFile::vector) return x86::vector(next_vector_++, std::max(bits, 32U));
    const x86::Gpr index = gprs_.front();
    gprs_ = gprs_.subspan(1);
    return x86::gpr(index, bits);
  }

 private:
  std::span<const x86::Gpr> gprs_;
  unsigned vectors_;
  unsigned next_vector_ = 0;
};

Element element_of(const CType& type) {
  using enum Element::Kind;
  const auto bytes = static_cast<uint8_t>(std::min(type.size, 8U));
  switch (type.kind) {
    case Kind::boolean: return {boolean, bytes};
    case Kind::integer: return {type.is_signed ? signed_integer : unsigned_integer, bytes};
    case Kind::floating: return {floating, bytes};
    case Kind::vector: return element_of(type.inner.front());
    default: return {};
  }
}

std::string size_text(const CType& pointer) {
  if (pointer.declared_length.empty() || pointer.inner.front().size == 0) return "";
  const uint32_t each = pointer.inner.front().size;
  return each == 1 ? pointer.declared_length
                   : fmt::format("{} * {}", each, as_factor(pointer.declared_length));
}

/// A length that names something other than an argument, such as a macro, promises nothing.
std::vector<Parameter> with_sizes(std::vector<Parameter> parameters) {
  for (Parameter& parameter : parameters) {
    Formula& size = parameter.declared_size;
    try {
      if (!size.text.empty()) size = parse_size(size.text, parameters);
    } catch (const Error&) {
      size = {};
    }
  }
  return parameters;
}

Parameter unplaced(std::string name, const CType& type) {
  const bool is_pointer = type.kind == Kind::pointer;
  return {.name = std::move(name),
          .bytes = type.size,
          .element = element_of(is_pointer ? type.inner.front() : type),
          .is_pointer = is_pointer,
          .is_restrict = is_pointer && type.is_restrict,
          .points_to_const = is_pointer && type.inner.front().is_const,
          .declared_bytes = type.declared_bytes,
          .declared_size = {size_text(type)}};
}

class Arguments {
 public:
  /// False if its place is not certain.
  bool add(Parameter parameter, const CType& type) {
    const std::optional<Pieces> pieces = classify(type);
    if (!pieces) return false;
    if (registers_.can_hold(*pieces)) {
      add_in_registers(parameter, *pieces);
      return true;
    }
    // gcc and clang disagree on where an __int128 goes once the registers have run out.
    if (type.kind == Kind::integer && type.size == 16) return false;
    // DWARF does not say whether a struct is packed, and so how far it is aligned.
    if (type.kind == Kind::aggregate && type.alignment > 8) return false;
    stack_bytes_ = align_up(stack_bytes_, std::max(type.alignment, 8U));
    parameter.stack_offset = static_cast<uint32_t>(kReturnAddressBytes + stack_bytes_);
    stack_bytes_ += type.size;
    placed_.push_back(std::move(parameter));
    return stack_bytes_ <= INT32_MAX;
  }

  [[nodiscard]] const std::vector<Parameter>& placed() const { return placed_; }

 private:
  static constexpr uint64_t kReturnAddressBytes = 8;

  void add_in_registers(const Parameter& whole, const Pieces& pieces) {
    for (const Piece& piece : pieces) {
      Parameter& share = placed_.emplace_back(whole);
      if (pieces.size() > 1) share.name += &piece == pieces.data() ? ".low" : ".high";
      share.reg = registers_.take(piece);
      share.bytes = share.reg->bits / 8U;
    }
  }

  Registers registers_{x86::abi::kIntegerArguments, x86::abi::kVectorArguments};
  uint64_t stack_bytes_ = 0;
  std::vector<Parameter> placed_;
};

}  // namespace

std::optional<std::vector<x86::Register>> place_result(const CType& result) {
  std::vector<x86::Register> outputs;
  if (result.kind == Kind::none) return outputs;
  const std::optional<Pieces> pieces = classify(result);
  if (!pieces) return std::nullopt;
  if (pieces->empty()) return std::vector{x86::gpr(x86::rax)};

  static constexpr std::array kGprs{x86::rax, x86::rdx};
  Registers registers(kGprs, 2);
  for (const Piece& piece : *pieces) outputs.push_back(registers.take(piece));
  return outputs;
}

std::optional<std::vector<Parameter>> place_parameters(const binary::Prototype& prototype) {
  if (!place_result(prototype.result)) return std::nullopt;
  Arguments arguments;
  if (prototype.result.passed_in_memory) {
    const CType address{.kind = Kind::pointer, .size = 8, .inner = {prototype.result}};
    arguments.add(unplaced("return", address), address);
  }
  unsigned number = 0;
  for (const auto& [name, type] : prototype.parameters) {
    ++number;
    const Parameter parameter = unplaced(name.empty() ? fmt::format("arg{}", number) : name, type);
    if (!arguments.add(parameter, type)) return std::nullopt;
  }
  return with_sizes(arguments.placed());
}

}  // namespace supo::contract
