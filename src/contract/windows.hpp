// A window is a stretch of a function that has one entry and no call. It is
// searched and proved like a small function, under a contract that comes from liveness:
//
//   top:  mov  ecx, [rdi]            mov  ecx, [rdi]
//         add  rax, rcx              add  rax, rcx
//         add  rdi, 4                add  rdi, 4
//         cmp  rdi, rsi              cmp  rdi, rsi
//         jne  top                   jne  exit1       rax, rdi and rsi are live, and it repeats
//                                    jmp  exit0       rax is live
//
// That is one round. Taken as a loop, the same bytes keep `jne top`, and exit0 is their only exit.
// A window may also go on through copies of code that lies elsewhere in the function.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "binary/file.hpp"
#include "contract/contract.hpp"
#include "contract/place.hpp"

namespace supo::contract {

struct Window {
  Place place;
  /// Its bytes, with each jump out of them bound to an exit's symbol. If control can run off their
  /// end, a jump to "exit0" follows. Equal windows have equal code, wherever they lie.
  x86::MachineCode code;
  Contract contract;
  /// For each of the contract's exits, where it leads, from the start of the function.
  std::vector<int64_t> destinations;
  unsigned instructions = 0;
  unsigned loop_depth = 0;
  /// As in binary::BoundCode, for each of the code's symbols. An exit has none.
  std::vector<std::optional<uint64_t>> addresses;
};

/// Whether a loop takes in the code before it that gives it a constant or a table's address.
enum class Preheader : uint8_t { none, constants };

inline constexpr unsigned kMostInstructions = 40;

/// The longest windows of at most `most_instructions`, in order and without overlap. A loop body
/// that fits is one window. An instruction that is not modelled, or that changes how the caller's
/// frame is found, is in none.
std::vector<Window> cut_windows(const binary::File& file, const binary::Function& function,
                                const Options& options = {},
                                unsigned most_instructions = kMostInstructions);

/// Each loop that can be a window, with all its rounds, in order. Those of a nest overlap.
std::vector<Window> cut_loops(const binary::File& file, const binary::Function& function,
                              const Options& options = {}, Preheader preheader = Preheader::none);

/// The window with just these bounds. Throws Unsupported, with the reason, if they make none.
Window window_at(const binary::File& file, const binary::Function& function, const Place& place,
                 const Options& options = {});

}  // namespace supo::contract
