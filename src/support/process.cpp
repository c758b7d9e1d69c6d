#include "support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <memory>
#include <new>
#include <system_error>

#include "support/descriptor.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace supo {
namespace {

using Status = ProcessResult::Status;

constexpr int kExitOutOfMemory = 125;
constexpr int kExitNotFound = 127;
constexpr int kPollMilliseconds = 5;
/// Where a child finds its end of the pipe.
constexpr int kChildOutput = 3;

/// Sanitizers reserve terabytes of address space, so under them there is no cap.
void limit_memory([[maybe_unused]] size_t bytes) {
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  const rlimit limit{bytes, bytes};
  setrlimit(RLIMIT_AS, &limit);
#endif
}

/// The program's children inherit these limits, which hold even if supo dies first. The limit on
/// memory is also that on the size of a file.
void limit_program(const ProcessLimits& limits) {
  if (limits.memory_bytes) {
    limit_memory(*limits.memory_bytes);
    const rlimit size{*limits.memory_bytes, *limits.memory_bytes};
    setrlimit(RLIMIT_FSIZE, &size);
  }
  if (limits.time) {
    const rlim_t seconds = static_cast<rlim_t>(limits.time->count()) + 1;
    const rlimit processor{seconds, seconds};
    setrlimit(RLIMIT_CPU, &processor);
  }
}

size_t mapped_bytes() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * static_cast<size_t>(getpagesize());
}

/// Closes all the child's descriptors but its own pipe. If it kept the pipe of another thread's
/// child open, that thread would never see the end of its input.
void detach_child(int output, pid_t parent) {
  setpgid(0, 0);  // Out of the reach of Ctrl-C, and killable with all that it starts.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);  // The parent died before prctl took effect.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(output, kChildOutput);
  closefrom(kChildOutput + 1);
}

/// Reads until the child closes the pipe; returns why it had to stop early, if it did.
std::optional<Status> collect(const Descriptor& pipe, const ProcessLimits& limits,
                              std::string& output) {
  const auto start = std::chrono::steady_clock::now();
  std::array<char, 16384> buffer{};
  while (output.size() <= limits.output_bytes) {
    pollfd request{pipe.get(), POLLIN, 0};
    if (poll(&request, 1, kPollMilliseconds) > 0) {
      const ssize_t count = read(pipe.get(), buffer.data(), buffer.size());
      if (count == 0) return std::nullopt;
      if (count > 0) output.append(buffer.data(), static_cast<size_t>(count));
    }
    if (limits.cancel != nullptr && *limits.cancel) return Status::cancelled;
    if (limits.time && std::chrono::steady_clock::now() - start > *limits.time) {
      return Status::timed_out;
    }
  }
  return Status::out_of_memory;
}

/// `child` writes to kChildOutput and returns the exit status.
ProcessResult supervise(const std::function<int()>& child, const ProcessLimits& limits,
                        int& exit_status) {
  std::array<int, 2> ends{};
  const bool piped = pipe2(ends.data(), O_CLOEXEC) == 0;
  const Descriptor input(piped ? ends[0] : -1);
  Descriptor output(piped ? ends[1] : -1);
  const pid_t parent = getpid();
  const pid_t pid = piped ? fork() : -1;
  if (pid < 0) fail("cannot start a process: {}", std::generic_category().message(errno));
  if (pid == 0) {
    detach_child(output.get(), parent);
    _exit(child());
  }
  output = Descriptor();

  ProcessResult result;
  const std::optional<Status> interruption = collect(input, limits, result.output);
  if (interruption) {
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);
  }
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  result.status = interruption.value_or(exit_status == 0  ? Status::succeeded
                                        : exit_status < 0 ? Status::crashed
                                                          : Status::failed);
  return result;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

/// The environment without the SUPO_ variables.
std::vector<std::string> child_environment() {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("SUPO_")) variables.emplace_back(*entry);
  }
  return variables;
}

/// Text that ends with a zero, in memory that is shared with a child.
using Note = std::array<char, 1024>;
Note* own_note = nullptr;

std::shared_ptr<Note> share_note() {
  void* const memory =
      mmap(nullptr, sizeof(Note), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return {new (memory) Note(), [](Note* note) { munmap(note, sizeof(Note)); }};
}

}  // namespace

void leave_note(std::string_view text) {
  if (own_note != nullptr) own_note->at(text.copy(own_note->data(), own_note->size() - 1)) = 0;
}

ProcessResult run_program(const std::vector<std::string>& command, const ProcessLimits& limits,
                          const std::filesystem::path& folder) {
  std::vector<std::string> words = command;
  std::vector<std::string> variables = child_environment();
  std::erase_if(variables, [](const std::string& it) { return it.starts_with("LC_ALL="); });
  variables.emplace_back("LC_ALL=C");
  const std::vector<char*> arguments = pointers_to(words);
  const std::vector<char*> environment = pointers_to(variables);
  const auto child = [&] {
    dup2(kChildOutput, STDOUT_FILENO);
    dup2(kChildOutput, STDERR_FILENO);
    close(kChildOutput);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    limit_program(limits);
    if (!folder.empty() && chdir(folder.c_str()) != 0) return 1;
    execvpe(arguments[0], arguments.data(), environment.data());
    return kExitNotFound;
  };
  int exit_status = 0;
  ProcessResult result = supervise(child, limits, exit_status);
  if (exit_status == kExitNotFound && result.output.empty()) {
    fail("cannot run '{}'; install it, or add its folder to PATH", command[0]);
  }
  return result;
}

ProcessResult run_filter(const std::string& command, std::string_view input,
                         const ProcessLimits& limits) {
  const TemporaryFolder folder;
  const TemporaryFolder streams;
  const std::filesystem::path input_file = streams.path() / "input";
  const std::filesystem::path error_file = streams.path() / "errors";
  write_file(input_file, input);
  write_file(error_file, "");
  std::vector<std::string> words{"/bin/sh", "-c", command};
  std::vector<std::string> variables = child_environment();
  const std::vector<char*> arguments = pointers_to(words);
  const std::vector<char*> environment = pointers_to(variables);
  const auto child = [&] {
    dup2(kChildOutput, STDOUT_FILENO);
    close(kChildOutput);
    dup2(open(input_file.c_str(), O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(open(error_file.c_str(), O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    if (chdir(folder.path().c_str()) == 0)
      execve(arguments[0], arguments.data(), environment.data());
    return kExitNotFound;
  };
  int exit_status = 0;
  ProcessResult result = supervise(child, limits, exit_status);
  const std::string errors = read_file(error_file);
  result.note = errors.substr(errors.size() - std::min(errors.size(), sizeof(Note)));
  return result;
}

ProcessResult run_isolated(const std::function<std::string()>& job, const ProcessLimits& limits) {
  const std::shared_ptr<Note> note = share_note();
  const auto child = [&] {
    own_note = note.get();
    drop_api_key();
    if (limits.memory_bytes) limit_memory(mapped_bytes() + *limits.memory_bytes);
    const Descriptor output(kChildOutput);
    try {
      return output.write_all(job()) ? 0 : 1;
    } catch (const std::bad_alloc&) {
      return kExitOutOfMemory;
    } catch (const std::exception& error) {
      return output.write_all(error.what()) ? 1 : 2;
    }
  };
  int exit_status = 0;
  ProcessResult result = supervise(child, limits, exit_status);
  if (exit_status == kExitOutOfMemory) result.status = Status::out_of_memory;
  result.note = note->data();
  return result;
}

}  // namespace supo
