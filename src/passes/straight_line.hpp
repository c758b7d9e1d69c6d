#pragma once

#include "dag/trace.hpp"
#include "mir/builder.hpp"
#include "passes/target.hpp"

namespace supo::passes {

/// All that a target does, as values of its inputs.
struct StraightLine {
  /// A general register has one value, and a vector register one for each lane.
  struct Result {
    x86::Register reg;
    std::vector<dag::Value> values;
  };

  /// Throws Unsupported if the code cannot be unrolled, has several exits, or leaves flags that
  /// matter.
  StraightLine(const Target& target, dag::Analysis& analysis);

  /// Every value that is stored or left in a register, with the stores' conditions.
  [[nodiscard]] std::vector<dag::Value> roots() const;
  /// Replaces the keys by their values throughout.
  void substitute(dag::Graph& graph, std::unordered_map<dag::Value, dag::Value> replacements);
  /// Whether no store can change what a load reads.
  [[nodiscard]] bool are_stores_apart(const Target& target, const dag::Loads& loads) const;

  /// A function with the target's markers, to build a rewrite in.
  static mir::Function empty_function(const Target& target);
  /// Ends it with the target's exit, and allocates its registers.
  [[nodiscard]] x86::Program finish(const Target& target, mir::Function& function,
                                    mir::Builder& builder,
                                    const std::vector<mir::Output>& outputs) const;

  dag::Stores stores;  ///< Without those to the function's own frame.
  std::vector<Result> results;
  x86::Instruction exit;
  size_t instructions = 0;    ///< How many the target runs, on all its paths together.
  bool had_branches = false;  ///< That data decides.
};

}  // namespace supo::passes
