#pragma once

#include <string>

#include "proof/comparison.hpp"
#include "proof/induction/relation.hpp"

namespace supo::proof {

enum class Pace : uint8_t {
  lockstep,  ///< Each node has one case, in which all paths are merged. It suits loops of one
             ///< shape.
  concolic,  ///< There is a case for each path that the lengths and pointers can choose.
};

/// A relation that fits all that was tried. Only check_relation() can tell whether it holds.
/// `effort` is for running the code, beside the solver's. Throws Unsupported if there is none.
Relation guess_relation(Comparison& comparison, Pace pace, double effort,
                        std::span<const std::string> hints = {});

}  // namespace supo::proof
