#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace supo::x86 {

enum class RegisterFile : uint8_t { gpr, vector, mask };
inline constexpr std::array kRegisterFiles{RegisterFile::gpr, RegisterFile::vector,
                                           RegisterFile::mask};

/// In encoding order.
enum Gpr : uint8_t { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15 };
inline constexpr uint8_t kNoRegister = 0xff;

enum class Flag : uint8_t { cf, pf, af, zf, sf, of, df };
inline constexpr unsigned kFlagCount = 7;

constexpr unsigned register_count(RegisterFile file) {
  return file == RegisterFile::gpr ? 16 : file == RegisterFile::vector ? 32 : 8;
}

constexpr unsigned register_bits(RegisterFile file) {
  return file == RegisterFile::vector ? 512 : 64;
}

/// The low `bits` of a register, such as eax or ymm3; or one of ah, ch, dh and bh.
struct Register {
  RegisterFile file = RegisterFile::gpr;
  uint8_t index = 0;
  uint16_t bits = 64;
  bool high_byte = false;

  bool operator==(const Register&) const = default;
};

constexpr Register make_register(RegisterFile file, unsigned index, unsigned bits) {
  return {file, static_cast<uint8_t>(index), static_cast<uint16_t>(bits)};
}
constexpr Register whole_register(RegisterFile file, unsigned index) {
  return make_register(file, index, register_bits(file));
}
constexpr Register gpr(unsigned index, unsigned bits = 64) {
  return make_register(RegisterFile::gpr, index, bits);
}
constexpr Register vector(unsigned index, unsigned bits = 512) {
  return make_register(RegisterFile::vector, index, bits);
}
constexpr Register mask(unsigned index) { return whole_register(RegisterFile::mask, index); }

/// The assembler's name. The low 32 or 64 bits of a vector register are "xmm0:32" and "xmm0:64".
std::string name(Register reg);
std::string_view name(Flag flag);
/// The inverse of name(); also accepts upper case and a leading '%'.
std::optional<Register> parse_register(std::string_view text);

/// A set of flags and of the parts of registers that can be written separately: a general register
/// has four (al, ah, bits 16 to 31, bits 32 to 63), and a vector register two (xmm and the rest).
class RegisterSet {
 public:
  constexpr RegisterSet() = default;
  /// Every part that `reg` overlaps.
  constexpr RegisterSet(Register reg) {  // NOLINT(*-explicit-*)
    if (reg.file == RegisterFile::gpr) {
      const uint64_t parts = reg.high_byte    ? 0x1'0000
                             : reg.bits <= 8  ? 0x1
                             : reg.bits <= 16 ? 0x1'0001
                             : reg.bits <= 32 ? 0x1'0001'0001
                                              : kGprParts;
      gprs_ = parts << reg.index;
    } else if (reg.file == RegisterFile::vector) {
      vectors_ = (reg.bits > 128 ? kVectorParts : 1) << reg.index;
    } else {
      rest_ = uint64_t{1} << reg.index;
    }
  }
  constexpr RegisterSet(Flag flag)  // NOLINT(*-explicit-*)
      : rest_(uint64_t{0x100} << static_cast<unsigned>(flag)) {}

  /// The whole registers of one file whose indices are the bits of `indices`.
  static constexpr RegisterSet of(RegisterFile file, uint64_t indices) {
    if (file == RegisterFile::gpr) return {indices * kGprParts, 0, 0};
    if (file == RegisterFile::vector) return {0, indices * kVectorParts, 0};
    return {0, 0, indices};
  }
  static constexpr RegisterSet of(std::initializer_list<Gpr> gprs) {
    RegisterSet set;
    for (const Gpr index : gprs) set |= gpr(index);
    return set;
  }
  static constexpr RegisterSet all(RegisterFile file) {
    return of(file, (uint64_t{1} << register_count(file)) - 1);
  }
  /// Every flag but DF.
  static constexpr RegisterSet status_flags() { return {0, 0, 0x3f00}; }
  static constexpr RegisterSet everything() { return {~uint64_t{0}, ~uint64_t{0}, 0x7fff}; }

  /// One bit for each register of `file` that has any part in the set.
  [[nodiscard]] constexpr uint32_t indices(RegisterFile file) const {
    if (file == RegisterFile::vector) return static_cast<uint32_t>(vectors_ | vectors_ >> 32);
    if (file == RegisterFile::mask) return rest_ & 0xff;
    const uint64_t halves = gprs_ | gprs_ >> 32;
    return (halves | halves >> 16) & 0xffff;
  }
  /// One bit for each Flag in the set.
  [[nodiscard]] constexpr uint32_t flags() const { return static_cast<uint32_t>(rest_ >> 8); }
  /// The set with every register that it touches made whole.
  [[nodiscard]] constexpr RegisterSet widened() const {
    return {indices(RegisterFile::gpr) * kGprParts, indices(RegisterFile::vector) * kVectorParts,
            rest_};
  }

  /// For a set of parts of the register with index `from`, the same parts of register `to`.
  [[nodiscard]] constexpr RegisterSet renamed(unsigned from, unsigned to) const {
    return {gprs_ >> from << to, vectors_ >> from << to, rest_ >> from << to};
  }

  [[nodiscard]] constexpr bool empty() const { return (gprs_ | vectors_ | rest_) == 0; }
  [[nodiscard]] constexpr bool overlaps(RegisterSet other) const {
    return !(*this & other).empty();
  }
  [[nodiscard]] constexpr bool contains(RegisterSet other) const { return (other - *this).empty(); }

  friend constexpr RegisterSet operator|(RegisterSet a, RegisterSet b) {
    return {a.gprs_ | b.gprs_, a.vectors_ | b.vectors_, a.rest_ | b.rest_};
  }
  friend constexpr RegisterSet operator&(RegisterSet a, RegisterSet b) {
    return {a.gprs_ & b.gprs_, a.vectors_ & b.vectors_, a.rest_ & b.rest_};
  }
  friend constexpr RegisterSet operator-(RegisterSet a, RegisterSet b) {
    return {a.gprs_ & ~b.gprs_, a.vectors_ & ~b.vectors_, a.rest_ & ~b.rest_};
  }
  constexpr RegisterSet& operator|=(RegisterSet other) { return *this = *this | other; }
  constexpr RegisterSet& operator&=(RegisterSet other) { return *this = *this & other; }
  constexpr RegisterSet& operator-=(RegisterSet other) { return *this = *this - other; }
  constexpr auto operator<=>(const RegisterSet&) const = default;

 private:
  static constexpr uint64_t kGprParts = 0x1'0001'0001'0001;
  static constexpr uint64_t kVectorParts = 0x1'0000'0001;

  constexpr RegisterSet(uint64_t gprs, uint64_t vectors, uint64_t rest)
      : gprs_(gprs), vectors_(vectors), rest_(rest) {}

  uint64_t gprs_ = 0;
  uint64_t vectors_ = 0;
  uint64_t rest_ = 0;  ///< Mask registers, then flags.
};

/// Such as "rax rcx zmm0-zmm15 k1 cf zf". A register that is partly in the set is named whole.
std::string to_string(RegisterSet set);

/// The System V calling convention.
namespace abi {
inline constexpr std::array kIntegerArguments{rdi, rsi, rdx, rcx, r8, r9};
inline constexpr unsigned kVectorArguments = 8;
inline constexpr int kRedZone = 128;
inline constexpr int kCanaryOffset = 0x28;  ///< From the base of fs.
inline constexpr RegisterSet kCalleeSaved =
    RegisterSet::of({rbx, rsp, rbp, r12, r13, r14, r15}) | RegisterSet(Flag::df);
inline constexpr RegisterSet kCallerSaved = RegisterSet::everything() - kCalleeSaved;
/// What a function with the attribute `ms_abi` keeps besides.
inline constexpr RegisterSet kMicrosoftCalleeSaved =
    RegisterSet::of({rsi, rdi}) | RegisterSet::of(RegisterFile::vector, 0xffc0);

/// What a call may pass: al counts a variadic call's vectors, and r10 is the static chain.
inline constexpr RegisterSet kArguments = RegisterSet::of({rdi, rsi, rdx, rcx, r8, r9, rax, r10}) |
                                          RegisterSet::of(RegisterFile::vector, 0xff);
inline constexpr RegisterSet kResults =
    RegisterSet::of({rax, rdx}) | RegisterSet::of(RegisterFile::vector, 0b11);
/// Under -mfunction-return=thunk, a jump to this stands for `ret`.
inline constexpr std::string_view kReturnThunk = "__x86_return_thunk";
}  // namespace abi

}  // namespace supo::x86
