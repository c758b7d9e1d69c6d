#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace supo {

using Seconds = std::chrono::duration<double>;

struct ProcessLimits {
  std::optional<Seconds> time;
  std::optional<size_t> memory_bytes;         ///< On top of what the child has when it starts.
  const std::atomic<bool>* cancel = nullptr;  ///< The child is killed once this is true.
  size_t output_bytes = size_t{256} << 20;    ///< With more, it counts as out of memory.
};

struct ProcessResult {
  enum class Status : uint8_t { succeeded, failed, crashed, out_of_memory, timed_out, cancelled };
  Status status = Status::failed;
  std::string output;
  std::string note;  ///< The last that an isolated job gave to leave_note().

  [[nodiscard]] bool succeeded() const { return status == Status::succeeded; }
};

/// Runs a program from PATH with no shell and no input, in the C locale, and collects its standard
/// output and error together. Throws Error if the program is not installed.
ProcessResult run_program(const std::vector<std::string>& command, const ProcessLimits& limits = {},
                          const std::filesystem::path& folder = {});

/// Runs a user's shell command in an empty folder, with `input` as its standard input. The output
/// is its standard output, and the note is the end of its standard error.
ProcessResult run_filter(const std::string& command, std::string_view input,
                         const ProcessLimits& limits);

/// Runs `job` in a forked copy of this process, where it can be killed and can crash without harm.
/// The output is what it returned or, if it threw, the exception's message. The child ignores
/// Ctrl-C, and dies with the thread that started it.
ProcessResult run_isolated(const std::function<std::string()>& job, const ProcessLimits& limits);

/// For an isolated job: a short text that its parent gets even if the job is killed.
void leave_note(std::string_view text);

}  // namespace supo
