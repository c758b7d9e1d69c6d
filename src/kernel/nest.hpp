// The code of one loop nest: loops over the target's axes, around a block of it that stays in
// registers while the reduction runs.
#pragma once

#include "kernel/cursor.hpp"

namespace supo::kernel {

struct NestContext {
  const Plan& plan;
  mir::Builder& builder;
  Addresses& addresses;
  std::vector<int64_t> extents;  ///< By axis, of the current block and batch.
  mir::Mem scratch;              ///< Room for a register block.
};

/// The cursors are those of the operands in order, the target, and any scale.
void emit_nest(const NestContext& context, const Nest& nest, const std::vector<Cursor>& cursors);

}  // namespace supo::kernel
