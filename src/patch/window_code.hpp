// Reads what lies in the place of a window, whether a compiler or `supo replace` put it there.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "binary/file.hpp"
#include "binary/object.hpp"
#include "contract/place.hpp"
#include "patch/dispatch.hpp"

namespace supo::patch {

/// Part of the name of any code that did not fit its place.
inline constexpr std::string_view kMovedMark = ".supo";

/// Where each exit leads, by its symbol.
using Destinations = std::map<std::string, binary::Place>;

struct WindowCode {
  /// What one of the symbols stands for: in an object, `offset` bytes from an ELF symbol or, if
  /// that is 0, from the start of the code's own section.
  struct Origin {
    uint32_t elf_symbol = 0;
    int64_t offset = 0;
    std::optional<binary::Place> exit;  ///< Where it leads, if it is an exit.
  };

  /// In the form of a window's code, but for the names of the exits.
  binary::BoundCode bound;
  std::vector<Origin> origins;          ///< By SymbolId.
  std::optional<binary::Extent> moved;  ///< Where the code is, if the place holds a jump to it.
  std::optional<FoundDispatch> dispatch;
  std::vector<binary::Extent> added;  ///< The moved code, with any dispatch and its fallback.

  /// Under these names. Any other exit keeps a name that no contract has.
  [[nodiscard]] x86::MachineCode with_exits(const Destinations& destinations) const;
};

/// In a loop, a jump back to the start is no exit. Throws Unsupported.
WindowCode read_window(const binary::File& file, const binary::Extent& window, bool is_loop);

/// The same for a window with copies, which has not been patched.
WindowCode read_joined(const binary::File& file, const binary::Function& function,
                       const contract::Place& place);

/// The same for the old code that a dispatch falls back on.
WindowCode read_fallback(const binary::File& file, const binary::Extent& window, bool is_loop,
                         const FoundDispatch& dispatch);

}  // namespace supo::patch
