#include "search/virtual_code.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "binary/assembler.hpp"
#include "binary/file.hpp"
#include "semantics/lift.hpp"
#include "support/error.hpp"

namespace supo::search {

/// One pass forwards. When it runs out of registers, it spills the value that is needed last.
class VirtualCode::Allocator {
 public:
  Allocator(const VirtualCode& code, uint32_t usable) : code_(code), usable_(usable) {
    for (Value reg = 0; reg < kFirstStep; ++reg) holds_[reg] = reg;
  }

  std::string run() && {
    for (; now_ < code_.steps_.size(); ++now_) place(code_.steps_[now_]);
    for (const auto& [reg, value] : code_.outputs_) deliver(reg, value);
    return std::move(text_) + "ret\n";
  }

 private:
  static constexpr size_t kNever = SIZE_MAX;

  static std::string name(unsigned reg, unsigned bits = 64) {
    return x86::name(x86::gpr(reg, bits));
  }

  [[nodiscard]] size_t next_use(Value value, size_t from) const {
    for (size_t i = from; i < code_.steps_.size(); ++i) {
      const Step& step = code_.steps_[i];
      if (step.start == value || std::ranges::count(step.sources, value) != 0) return i;
    }
    const auto is_it = [&](const auto& output) { return output.second == value; };
    return std::ranges::any_of(code_.outputs_, is_it) ? code_.steps_.size() : kNever;
  }

  void place(const Step& step) {
    busy_ = 0;
    std::vector<unsigned> registers{0};
    for (const Value source : step.sources) registers.push_back(fetch(source));
    if (step.start) {
      const unsigned from = fetch(*step.start);
      const bool dies = next_use(*step.start, now_ + 1) == kNever && (usable_ >> from & 1) != 0;
      registers[0] = dies ? from : take_register();
      if (!dies) text_ += fmt::format("mov {}, {}\n", name(registers[0]), name(from));
    } else if (step.text.find("%0") != std::string::npos) {
      registers[0] = take_register();
    } else {
      return write(step.text, registers);
    }
    holds_[registers[0]] = kFirstStep + now_;
    write(step.text, registers);
  }

  void write(std::string_view pattern, const std::vector<unsigned>& registers) {
    for (size_t at = 0; (at = pattern.find('%')) != std::string_view::npos;
         pattern.remove_prefix(at + 3)) {
      text_ += pattern.substr(0, at);
      text_ += name(registers[pattern[at + 1] - '0'],
                    8U << std::string_view("bwdq").find(pattern[at + 2]));
    }
    text_ += fmt::format("{}\n", pattern);
  }

  void deliver(unsigned reg, Value value) {
    if (holds_[reg] != value) spill(reg);
    if (holds_[reg] != value) text_ += fmt::format("mov {}, {}\n", name(reg), home(value));
    holds_[reg] = value;
  }

  [[nodiscard]] std::string home(Value value) const {
    const auto* const held = std::ranges::find(holds_, value);
    return held != holds_.end() ? name(static_cast<unsigned>(held - holds_.begin()))
                                : slots_.at(value);
  }

  unsigned fetch(Value value) {
    auto reg = static_cast<unsigned>(std::ranges::find(holds_, value) - holds_.begin());
    if (reg == holds_.size()) {
      reg = take_register();
      text_ += fmt::format("mov {}, {}\n", name(reg), slots_.at(value));
      holds_[reg] = value;
    }
    busy_ |= 1U << reg;
    return reg;
  }

  unsigned take_register() {
    std::optional<unsigned> best;
    for_each_bit(usable_ & ~busy_, [&](unsigned reg) {
      if (!best || next_use(holds_[reg], now_) > next_use(holds_[*best], now_)) best = reg;
    });
    if (!best) fail<Unsupported>("it needs more registers");
    spill(*best);
    busy_ |= 1U << *best;
    return *best;
  }

  void spill(unsigned reg) {
    const Value value = holds_[reg];
    if (next_use(value, now_) == kNever || slots_.contains(value)) return;
    const size_t depth = 8 * (slots_.size() + 1);
    if (depth > x86::abi::kRedZone) fail<Unsupported>("it needs more stack");
    slots_[value] = fmt::format("qword ptr [rsp-{}]", depth);
    text_ += fmt::format("mov {}, {}\n", slots_[value], name(reg));
  }

  const VirtualCode& code_;
  uint32_t usable_;
  uint32_t busy_ = 0;  ///< In the current step.
  size_t now_ = 0;
  std::array<Value, kFirstStep> holds_{};
  std::map<Value, std::string> slots_;
  std::string text_ = ".intel_syntax noprefix\n.globl f\n.type f, @function\nf:\n";
};

VirtualCode::Value VirtualCode::add(Step step) {
  steps_.push_back(std::move(step));
  return kFirstStep + steps_.size() - 1;
}

x86::Program VirtualCode::finish(uint32_t usable) const {
  const std::string text = Allocator(*this, usable).run() + ".size f, .-f\n";
  const binary::File file = binary::File::from_bytes("a seed", binary::assemble(text, "a seed"));
  return semantics::decode_modelled(file.code(file.find("f")));
}

}  // namespace supo::search
