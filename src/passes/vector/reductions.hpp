// Many values combined into one. They are dealt to the lanes of a vector, and the lanes are then
// combined with one another.
#pragma once

#include "passes/vector/packer.hpp"

namespace supo::passes {

/// Terms combined by an operation that commutes and associates, such as a maximum.
struct Fold {
  const Operation* operation = nullptr;
  std::vector<Value> terms;
};

/// The one with the most terms, at the least width that holds the value. It has none if the value
/// is no fold. Integer sums are left to dag::Sums.
Fold as_fold(VectorLibrary& library, Value value, bool may_reassociate);

/// A vector of `bits` whose lanes add up to the terms of `sum`.
const Step* partial_sums(Packer& packer, const dag::Sum& sum, unsigned width, unsigned bits);
/// Likewise for a fold.
const Step* partial_folds(Packer& packer, const Fold& fold, unsigned bits);
/// What a fold's spare lanes hold: one of its terms, or zero.
Value padding_of(dag::Graph& graph, const Operation& operation, Value term);

/// Combines all lanes into the lowest. With no operation, it adds them.
const Step* combine_lanes(Packer& packer, const Step* vector, unsigned bits, unsigned width,
                          const Operation* operation = nullptr);

}  // namespace supo::passes
