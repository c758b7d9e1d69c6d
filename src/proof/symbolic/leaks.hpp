#pragma once

#include <span>
#include <vector>

#include "proof/symbolic/access.hpp"

namespace supo::proof {

/// Values on which the time that an instruction takes may depend.
struct Leak {
  enum class Channel : uint8_t {
    branch,   ///< The condition.
    address,  ///< Without its constant part.
    access,   ///< The address, indices and mask of a masked access, a gather or a scatter.
    operands,
  };

  Channel channel = Channel::branch;
  x86::Mnemonic mnemonic = ZYDIS_MNEMONIC_INVALID;  ///< For the last two channels.
  Lanes values;

  bool operator==(const Leak&) const = default;
};
using Leaks = std::vector<Event<Leak>>;

/// `values` are those of the block's nodes, up to any branch.
void note_leaks(const Step& step, const semantics::Block& block, std::span<const Lanes> values,
                Leaks& leaks);

/// explore(), which also lists the leaks unless `leaks` is null.
Run explore(const x86::Program& program, Inputs& inputs, const RunOptions& options, Leaks* leaks);

}  // namespace supo::proof
