// Stretches of a function that lie apart, as one piece of code. Every jump becomes a long one:
//
//   10:  cmp eax, ecx             cmp eax, ecx
//   12:  jae 90                   jae 1f
//   14:  mov eax, ecx             mov eax, ecx
//        ...                      jmp (to 16)
//   90:  sub eax, ecx         1:  sub eax, ecx
//   92:  jmp 16                   jmp (to 16)
#pragma once

#include <map>

#include "binary/functions.hpp"
#include "contract/outline.hpp"

namespace supo::contract {

struct Joined {
  binary::BoundCode bound;
  /// Where each jump out leads, by the offset of its four-byte field, which has no relocation yet.
  std::map<uint32_t, uint64_t> ways_out;
  std::map<uint32_t, uint64_t> origins;  ///< The address of each instruction, by its offset.
};

/// Unless it `keeps_loops`, a jump backwards in the new order is a way out. Throws Unsupported.
Joined join_stretches(const binary::Object& object, std::span<const Stretch> stretches,
                      bool keeps_loops);

}  // namespace supo::contract
