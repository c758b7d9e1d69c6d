#pragma once

#include "passes/scalar.hpp"
#include "passes/vector/steps.hpp"

namespace supo::passes {

/// Appends the instructions of steps that are in use, each once.
class StepEmitter {
 public:
  StepEmitter(mir::Builder& builder, ScalarEmitter& scalars)
      : builder_(builder), scalars_(scalars) {}

  mir::Reg get(const Step* step);
  /// Emits the invariant steps that `step` needs.
  void hoist(const Step* step);
  /// The low `size` bytes. `mask` is null, or has lanes of `width` bits.
  void store(dag::Place place, unsigned size, const Step* value, const Step* mask, unsigned width);

 private:
  mir::Reg compute(const Step& step);
  mir::Reg instruction(const Step& step);
  mir::Mem memory_of(const Step& step);

  mir::Builder& builder_;
  ScalarEmitter& scalars_;
  std::unordered_map<const Step*, mir::Reg> registers_;
  std::set<const Step*> visited_;
};

}  // namespace supo::passes
