#pragma once

#include "dag/trace.hpp"
#include "passes/vector/emitter.hpp"
#include "passes/vector/packer.hpp"

namespace supo::passes {

/// One store of a vector, or else of a scalar.
struct Store {
  dag::Place place;
  unsigned size = 0;
  const Step* vector = nullptr;
  const Step* mask = nullptr;
  unsigned width = 0;  ///< Of the lanes that the mask governs.
  Value scalar = nullptr;
};

/// Covers neighbouring bytes with the widest vectors that the packer can build, and retains those.
/// With no packer, all are scalar. A scalar store that has a condition writes back the old value
/// where that fails.
std::vector<Store> plan_stores(const dag::Stores& stores, dag::Analysis& analysis,
                               ScalarEmitter& scalars, Packer* packer, Retained& retained);

/// Unless the stores are `apart` from all loads, every value is computed before any is stored.
void emit_stores(std::span<const Store> stores, bool apart, mir::Builder& builder,
                 ScalarEmitter& scalars, StepEmitter& vectors);

}  // namespace supo::passes
