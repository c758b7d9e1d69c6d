// How a build compiles a file, from its compile_commands.json.
#pragma once

#include <filesystem>
#include <optional>

#include "source/compiler.hpp"

namespace supo::source {

struct CompileCommand {
  std::string compiler;  ///< Such as "clang-19"; empty unless it is a gcc or a clang.
  Words flags;           ///< Those that shape the code, with absolute paths.
};

/// `database` is the file or its folder, or "none". If it is empty, one is looked for beside
/// `source`, in `build/` there, and so on in each folder above. Throws Error if a database cannot
/// be read, or if one that was named lacks the source.
std::optional<CompileCommand> find_compile_command(const std::filesystem::path& source,
                                                   const std::filesystem::path& database);

}  // namespace supo::source
