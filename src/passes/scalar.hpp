#pragma once

#include "dag/analysis.hpp"
#include "mir/builder.hpp"
#include "passes/target.hpp"

namespace supo::passes {

/// Selects instructions on general registers, for each value once. A copy of it shares what has
/// been computed so far. All but the static members throw Unsupported.
class ScalarEmitter {
 public:
  ScalarEmitter(const Target& target, dag::Analysis& analysis, mir::Builder& builder)
      : target_(&target), analysis_(&analysis), builder_(&builder) {}

  /// Whether it has instructions for this one node.
  static bool supports(dag::Value node);

  /// A copy that has computed only the values that pass the test.
  [[nodiscard]] ScalarEmitter only(const std::function<bool(dag::Value)>& test) const {
    ScalarEmitter copy = *this;
    std::erase_if(copy.registers_, [&](const auto& known) { return !test(known.first); });
    return copy;
  }
  void bind(dag::Value value, mir::Reg reg) { registers_[value] = reg; }
  /// The register has at least 32 bits, of which those above the value's are arbitrary.
  mir::Reg get(dag::Value value);
  /// To 32 or 64 bits.
  mir::Reg extended(dag::Value value, unsigned bits, bool is_signed = false);
  /// Sets the flags, and gives the condition code that then holds if the condition does.
  std::string test(dag::Value condition);
  mir::Mem address(dag::Place place);
  /// Computes the selects among the parts of `roots` in the order of their making, so that those
  /// with one condition share its comparison.
  void prepare_selects(std::span<const dag::Value> roots);

  /// Whether pext and pdep make the value from one word, with fewer instructions than it has.
  bool is_bit_move(dag::Value value);

 private:
  struct BitMove {
    dag::Value word = nullptr;
    uint64_t from = 0;
    uint64_t to = 0;
  };

  mir::Reg compute(dag::Value value);
  mir::Reg operation(dag::Value value);
  mir::Reg addition(dag::Value value);
  mir::Reg shift(dag::Value value);
  mir::Reg high_product(dag::Value value);
  mir::Reg load(const mir::Mem& memory, unsigned bits);
  mir::Reg binary(std::string_view name, dag::Value a, dag::Value b);
  std::optional<mir::Reg> rotation(dag::Value value);
  std::optional<BitMove> as_bit_move(dag::Value value);
  void emit_selects(std::span<const dag::Value> selects);

  const Target* target_;
  dag::Analysis* analysis_;
  mir::Builder* builder_;
  std::unordered_map<dag::Value, mir::Reg> registers_;
  std::set<dag::Value> cleared_;  ///< Their registers have only zeros above them.
};

}  // namespace supo::passes
