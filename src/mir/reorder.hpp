#pragma once

#include "mir/function.hpp"
#include "support/random.hpp"

namespace supo::mir {

/// Moves a random instruction of a block as far as a random distance and its dependences allow. A
/// chain of carries moves as a whole, or has others move through it. Stores keep their order with
/// other accesses unless `separates_bases`, and then those with another base register pass them.
void move_instruction(Block& block, Random& random, bool separates_bases);

}  // namespace supo::mir
