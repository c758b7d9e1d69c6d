#pragma once

#include <sys/types.h>

#include <atomic>
#include <filesystem>
#include <functional>
#include <optional>

#include "support/process.hpp"

namespace supo::capture {

/// A thread that was running, and is now stopped.
struct Sample {
  pid_t thread = 0;
  uint64_t address = 0;
  std::optional<uint64_t> file_offset;  ///< If it is in the file.
};

/// Runs a shell command to its end, and stops each of its running threads about once a `period`.
/// Throws Error if ptrace is forbidden, or once `cancel` is true.
void sample(const std::string& command, const std::filesystem::path& file, Seconds period,
            const std::function<void(const Sample&)>& on_sample, const std::atomic<bool>* cancel);

}  // namespace supo::capture
