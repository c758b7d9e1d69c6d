#pragma once

#include <deque>

#include "dag/analysis.hpp"
#include "mir/builder.hpp"
#include "passes/target.hpp"

namespace supo::passes {

using dag::Op;
using dag::Value;

/// One value of a vector program that is being planned. Equal steps are the same object.
struct Step {
  enum class Kind : uint8_t { instruction, constant, load, scalar, input };

  struct Operand {
    const Step* step = nullptr;
    unsigned bits = 0;  ///< How much of its register is read.
  };

  Kind kind = Kind::instruction;
  /// The file and the size of its register. Only an input has an id.
  mir::Reg reg;
  std::string name;
  std::vector<Operand> operands;
  std::optional<int64_t> immediate;
  const Step* mask = nullptr;
  Bytes bytes;        ///< Of a constant.
  dag::Place place;   ///< Of a load.
  unsigned size = 0;  ///< The bytes of a vector above this many are zero.
  Value scalar = nullptr;

  bool is_invariant = false;  ///< It can be computed before the loop.
  float cost = 0;
  size_t id = 0;
  mutable unsigned uses = 0;  ///< By steps that are in use, and by retain().
};

/// What varies in the loop that is being vectorised.
struct LoopScope {
  std::function<bool(Value)> is_invariant;
  /// Whether a variable is kept up to date in its general register.
  std::function<bool(Value)> is_scalar;
};

/// Makes steps, and counts their cost. Each maker gives null if an argument is null, or if the
/// processor has no such instruction.
class Steps {
 public:
  Steps(const Target& target, dag::Analysis& analysis, mir::Function& function,
        LoopScope loop = {});

  const Step* instruction(std::string_view name, mir::Reg result,
                          std::vector<Step::Operand> operands,
                          std::optional<int64_t> immediate = {}, const Step* mask = nullptr);
  /// On vectors of one size.
  const Step* op(std::string_view name, unsigned bits, std::initializer_list<const Step*> operands,
                 std::optional<int64_t> immediate = {});
  /// "and", "andn", "or" or "xor", on vectors.
  const Step* logic(std::string_view name, unsigned bits, const Step* a, const Step* b);
  const Step* constant(Bytes bytes);
  const Step* constant(unsigned width, std::span<const uint64_t> lanes);
  const Step* splat(unsigned bits, unsigned width, uint64_t number);
  const Step* load(dag::Place place, unsigned size);
  /// In the lowest lane, with zeros above its low `width` bits.
  const Step* from_scalar(Value value, unsigned width);
  /// The low 32 or 64 bits of a vector, in a general register.
  const Step* to_scalar(const Step* vector, unsigned bits);
  const Step* input(mir::Reg reg, bool is_invariant = false);
  /// The vector register that a variable of the entry state is a part of.
  const Step* entry_vector(Value variable);

  /// Marks a step as in use, with all that it needs, and gives the cost of those that were not.
  static float retain(const Step* step);
  static void release(const Step* step);
  /// What it would add to those that are in use.
  static float cost(const Step* step);
  /// Either may be null.
  static const Step* cheaper(const Step* a, const Step* b);
  [[nodiscard]] bool is_invariant(Value value) const {
    return loop_.is_invariant && loop_.is_invariant(value);
  }
  /// Of computing the values on general registers. Nothing if that cannot be done.
  [[nodiscard]] std::optional<float> scalar_cost(std::span<const Value> values) const;

 private:
  const Step* intern(Step step);
  std::optional<float> cost_of(const Step& step);

  const Target& target_;
  dag::Analysis& analysis_;
  mir::Function& function_;
  LoopScope loop_;
  std::deque<Step> steps_;
  std::unordered_map<std::string, const Step*> index_;
  std::unordered_map<std::string, std::optional<float>> costs_;
};

/// Keeps steps in use while it lives, so that what is planned beside them may share theirs.
class Retained {
 public:
  Retained() = default;
  Retained(const Retained&) = delete;
  Retained& operator=(const Retained&) = delete;
  ~Retained() {
    for (const Step* step : steps_) Steps::release(step);
  }

  const Step* operator()(const Step* step) {
    if (step != nullptr) cost_ += Steps::retain(steps_.emplace_back(step));
    return step;
  }
  [[nodiscard]] float cost() const { return cost_; }

 private:
  std::vector<const Step*> steps_;
  float cost_ = 0;
};

inline mir::Reg vector_of(unsigned bits) {
  return {mir::kNoReg, x86::RegisterFile::vector, static_cast<uint16_t>(std::max(bits, 128U))};
}
inline constexpr mir::Reg kMaskRegister{mir::kNoReg, x86::RegisterFile::mask, 64};

/// The mnemonic for lanes of that width: "vpadd" and 16 give "vpaddw".
inline std::string sized(std::string_view stem, unsigned width) {
  return std::string(stem) + "bwdq"[std::countr_zero(width / 8)];
}

}  // namespace supo::passes
