// Starts a command under ptrace, and finds a file in its processes.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace supo::capture {

/// A shell, with its standard output sent to standard error. All that it starts is traced too, and
/// dies with the calling thread. Throws Error, naming `option`, if ptrace is forbidden.
pid_t start_traced(const std::string& command, std::string_view option);

struct Mapping {
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t file_offset = 0;
};

/// Those that are private and executable.
std::vector<Mapping> code_mappings(pid_t thread, const std::filesystem::path& file);

}  // namespace supo::capture
