#pragma once

#include <filesystem>
#include <string>

#include "driver/source/compiler.hpp"
#include "driver/source/unit.hpp"

namespace supo::driver {

/// A C file, and how it is made into the target.
struct Source {
  std::filesystem::path path;
  Compiler compiler;
  Unit unit;
  /// Internal functions that are wanted. Their addresses are taken, so each is emitted, and follows
  /// the ABI.
  Words kept;

  /// The C text that takes those addresses.
  [[nodiscard]] std::string epilogue() const;
};

}  // namespace supo::driver
