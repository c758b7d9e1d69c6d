#include "search/vectoriser/vector_code.hpp"

#include <algorithm>
#include <bit>

#include "proof/real/shapes.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::search {

/// One pass forwards. Each result takes the lowest register that is free.
class VectorCode::Allocator {
 public:
  Allocator(const VectorCode& code, uint32_t usable)
      : code_(code),
        usable_(usable & low_bits(kRegisters)),
        last_use_(kRegisters + code.steps_.size()),
        registers_(last_use_.size()) {
    for (size_t i = 0; i < code.steps_.size(); ++i) {
      for (const Value& operand : code.steps_[i].operands) {
        if (operand.id) last_use_[*operand.id] = kRegisters + i;
      }
      if (const auto start = code.steps_[i].start) last_use_[*start] = kRegisters + i;
    }
    if (code.returned_) last_use_[code.returned_->second] = last_use_.size();
    for (unsigned reg = 0; reg < kRegisters; ++reg) hold(reg, reg);
  }

  std::string run() && {
    for (size_t i = 0; i < code_.steps_.size(); ++i) place(code_.steps_[i], kRegisters + i);
    if (const auto& returned = code_.returned_) copy(returned->first, returned->second, 16);
    return std::move(text_);
  }

 private:
  static std::string name(unsigned reg, unsigned width) {
    return x86::name(x86::vector(reg, 8 * std::max(width, 16U)));
  }

  void hold(unsigned reg, size_t value) {
    registers_[value] = reg;
    busy_until_[reg] = last_use_[value];
  }

  void copy(unsigned reg, size_t value, unsigned width) {
    if (registers_[value] == reg) return;
    text_ += fmt::format("{} {}, {}\n", code_.encoded("movaps"), name(reg, width),
                         name(registers_[value], width));
  }

  [[nodiscard]] bool is_free_after(unsigned reg, size_t step) const {
    return (usable_ >> reg & 1) != 0 && busy_until_[reg] <= step;
  }

  [[nodiscard]] unsigned choose(const Step& step, size_t now) const {
    if (step.start && is_free_after(registers_[*step.start], now)) return registers_[*step.start];
    for (unsigned reg = 0; reg < kRegisters; ++reg) {
      if (is_free_after(reg, step.start ? now - 1 : now)) return reg;
    }
    fail<Unsupported>("it needs more registers");
  }

  void place(const Step& step, size_t now) {
    if (step.operands[0].id == now) {
      const unsigned reg = choose(step, now);
      if (step.start) copy(reg, *step.start, step.operands[0].width);
      hold(reg, now);
    }
    std::vector<std::string> operands;
    operands.reserve(step.operands.size());
    for (const auto& [id, text, width] : step.operands) {
      operands.push_back(id ? name(registers_[*id], width) : text);
    }
    text_ += fmt::format("{} {}\n", step.mnemonic, join(operands, ", "));
  }

  const VectorCode& code_;
  uint64_t usable_;
  std::vector<size_t> last_use_;  ///< By value, as is the next.
  std::vector<unsigned> registers_;
  std::array<size_t, kRegisters> busy_until_{};
  std::string text_;
};

std::string VectorCode::suffix(unsigned width) const {
  return {width == number_bytes_ ? 's' : 'p', number_bytes_ == 4 ? 's' : 'd'};
}

std::string VectorCode::encoded(const std::string& mnemonic) const {
  return has_avx() ? "v" + mnemonic : mnemonic;
}

std::string VectorCode::move(unsigned width) const {
  return encoded((width == number_bytes_ ? "mov" : "movu") + suffix(width));
}

VectorCode::Value VectorCode::add(std::string mnemonic, unsigned width, std::vector<Value> sources,
                                  std::optional<size_t> start) {
  Value result{.id = kRegisters + steps_.size(), .width = width};
  sources.insert(sources.begin(), result);
  steps_.push_back({std::move(mnemonic), std::move(sources), start});
  return result;
}

/// SSE overwrites its first source, and wants vectors in memory aligned.
VectorCode::Value VectorCode::combine(const std::string& mnemonic, const Value& a, const Value& b,
                                      const std::string& immediate) {
  const Value first{.id = in_register(a).id, .width = b.width};
  std::vector sources{has_avx() || b.width == number_bytes_ ? b : in_register(b)};
  if (!immediate.empty()) sources.push_back({.text = immediate});
  if (!has_avx()) return add(mnemonic, b.width, sources, first.id);
  sources.insert(sources.begin(), first);
  return add(encoded(mnemonic), b.width, sources);
}

VectorCode::Value VectorCode::at(Place place, unsigned width) {
  if (!place.is_memory) return {.id = place.reg, .width = width};
  return {.text = fmt::format("[{}{:+}]", x86::name(x86::gpr(place.reg)), place.offset),
          .width = width};
}

VectorCode::Value VectorCode::in_register(const Value& value) {
  return value.id ? value : add(move(value.width), value.width, {value});
}

VectorCode::Value VectorCode::broadcast(const Value& number, unsigned width) {
  if (width == number_bytes_) return number;
  if (width > 16 || (has_avx() && !number.id)) {
    const bool is_pair = width == 2 * number_bytes_;
    return add(is_pair ? "vmovddup" : "vbroadcast" + suffix(number_bytes_), width, {number});
  }
  const Value held{.id = in_register(number).id, .width = width};
  return combine("shuf" + suffix(width), held, held, "0");
}

bool VectorCode::can_hold(double number) const {
  const unsigned bits = 8 * number_bytes_;
  return proof::real::decode(proof::real::encode(number, bits), bits) == number;
}

VectorCode::Value VectorCode::constant(double number) {
  if (!can_hold(number)) fail<Unsupported>("a coefficient would have to be rounded");
  const Value scratch{.text = number_bytes_ == 4 ? "eax" : "rax"};
  const Value bits{.text = fmt::format("{:#x}", proof::real::encode(number, 8 * number_bytes_))};
  steps_.push_back({"mov", {scratch, bits}});
  return add(encoded(number_bytes_ == 4 ? "movd" : "movq"), number_bytes_, {scratch});
}

VectorCode::Value VectorCode::zero(unsigned width) {
  const Value itself{.id = kRegisters + steps_.size(), .width = 16};
  return {.id = add(encoded("xorps"), 16, std::vector(has_avx() ? 2 : 1, itself)).id,
          .width = width};
}

VectorCode::Value VectorCode::apply(const std::string& stem, const Value& a, const Value& b) {
  return combine(stem + suffix(b.width), a, b);
}

VectorCode::Value VectorCode::multiply_add(const Value& sum, const Value& a, const Value& b,
                                           bool subtracts) {
  if (!features_.contains({x86::Feature::fma})) {
    return apply(subtracts ? "sub" : "add", sum, apply("mul", a, b));
  }
  return add((subtracts ? "vfnmadd231" : "vfmadd231") + suffix(b.width), b.width,
             {in_register(a), b}, sum.id);
}

VectorCode::Value VectorCode::pair_halves(const Value& a, const Value& b, bool upper) {
  return combine(upper ? "unpckhpd" : "unpcklpd", a, b);
}

VectorCode::Value VectorCode::upper_half(const Value& value) {
  const unsigned half = value.width / 2;
  if (half >= 16) {
    return add(half == 16 ? "vextractf128" : "vextractf64x4", half, {value, {.text = "1"}});
  }
  const Value upper =
      half == 8 ? pair_halves(value, value, true) : combine("shufps", value, value, "1");
  return {.id = upper.id, .width = half};
}

void VectorCode::put(Place place, const Value& value) {
  const Value held = in_register(value);
  if (place.is_memory) {
    steps_.push_back({move(held.width), {at(place, held.width), held}});
  } else {
    returned_.emplace(place.reg, held.id.value_or(0));
  }
}

std::string VectorCode::finish(uint32_t usable) const { return Allocator(*this, usable).run(); }

}  // namespace supo::search
