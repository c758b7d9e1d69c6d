#pragma once

#include "binary/file.hpp"
#include "x86/registers.hpp"

namespace supo::analysis {

/// What a function's own instructions show of the rules that it was compiled under. They need not
/// be modelled.
struct FunctionTraits {
  x86::RegisterSet inputs;  ///< What it may read before writing it, other than to save it.
  /// What it soon compares or extends, before writing it. No save looks like that.
  x86::RegisterSet used_at_entry;
  x86::RegisterSet written;  ///< On some way to a return, by itself or by what it calls.
  /// The caller-saved registers that it stores on the stack, and loads again only for its caller.
  x86::RegisterSet saved;
  x86::RegisterSet reloaded;  ///< Those, and any whose value at entry it only spills for a while.
  /// The caller-saved registers in which it leaves a constant that it never reads, and those from
  /// which it copies that constant.
  x86::RegisterSet wiped;
  /// What it may pass to a function that it calls or jumps to, beyond System V's arguments.
  x86::RegisterSet unusual_arguments;
  /// The lowest places on the stack whose addresses it takes, from rsp and from the frame pointer.
  std::array<int32_t, 2> lowest_escapes{INT32_MAX, INT32_MAX};
  /// It uses rsp other than to access memory, or to move it by a constant.
  bool takes_stack_address = false;
  unsigned widest_register_bytes = 0;
  bool uses_sse = false;  ///< In the encoding from before AVX.
  bool uses_avx = false;
  bool uses_red_zone = false;
  bool avoids_red_zone = false;  ///< It calls nothing, yet lowers rsp for a small frame.
  bool synchronises = false;     ///< It has a locked instruction, a fence or a pause.
};

/// `results` are the registers that its callers may read.
FunctionTraits traits_of(const binary::File& file, const binary::Function& function,
                         x86::RegisterSet results);

}  // namespace supo::analysis
