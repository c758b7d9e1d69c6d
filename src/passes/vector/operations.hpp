// The vector instructions that compute each lane by one function of a few lanes, as read from the
// semantics. `vpackuswb` becomes "clamp 16 bits to 8", with the lane that each result comes from.
#pragma once

#include "dag/analysis.hpp"
#include "x86/form.hpp"

namespace supo::passes {

struct Operation {
  /// One instruction that does it.
  struct Form {
    struct Source {
      uint8_t operand = 0;
      uint8_t lane = 0;
    };

    std::string name;
    unsigned bits = 0;
    std::vector<unsigned> operand_bits;
    /// By lane of the result, and then by argument of the function.
    std::vector<std::vector<Source>> layout;
  };

  dag::Evaluator function;
  unsigned in = 0;  ///< The width of the operands' lanes.
  unsigned out = 0;
  std::optional<int64_t> immediate;
  bool is_float = false;
  std::vector<Form> forms;

  [[nodiscard]] size_t arity() const { return function.leaves().size(); }
  uint64_t operator()(uint64_t a, uint64_t b = 0) const { return function(std::array{a, b, b}); }
};

struct Match {
  const Operation* operation = nullptr;
  std::array<dag::Value, 3> args{};
};

/// Finds the operations that give a value from others, by comparing samples of each small cone. So
/// it does not matter how a compiler has spelt a minimum or a saturating sum, or at what width.
class Matcher {
 public:
  Matcher(dag::Analysis& analysis, x86::Features features);

  /// For the low `width` bits of the value, the simplest first. Each argument is a low_part().
  const std::vector<Match>& of(dag::Value value, unsigned width);

 private:
  /// An argument is a leaf of the cone, by its position, or else the constant.
  struct Pattern {
    const Operation* operation = nullptr;
    std::array<int, 3> leaves{-1, -1, -1};
    uint64_t constant = 0;
  };

  void derive(const x86::Form& form);
  void add(Operation operation);
  const std::vector<Pattern>& patterns(const dag::Cone& cone, unsigned width);

  dag::Analysis& analysis_;
  dag::Graph graph_;  ///< For the operations' functions.
  std::vector<Operation> operations_;
  std::map<std::pair<uint64_t, unsigned>, std::vector<Pattern>> patterns_;
  std::map<std::pair<dag::Value, unsigned>, std::vector<Match>> matches_;
};

/// The modelled VEX and EVEX forms on nothing but vector registers and an immediate, where the
/// processor has them or an SSE form of that name. Those for integers come first.
std::vector<const x86::Form*> vector_forms(x86::Features features);

}  // namespace supo::passes
