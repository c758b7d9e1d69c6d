#include "capture/process.hpp"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <fstream>
#include <sstream>
#include <system_error>

#include "support/descriptor.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"

namespace supo::capture {
namespace {

constexpr int kNotFound = 127;

[[noreturn]] void fail_to(std::string_view what, int error) {
  fail("cannot {}: {}", what, std::generic_category().message(error));
}

}  // namespace

/// The child waits until it is traced.
pid_t start_traced(const std::string& command, std::string_view option) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to("make a pipe", errno);
  const Descriptor wait_end(ends[0]);
  const Descriptor go_end(ends[1]);
  const pid_t child = fork();
  if (child < 0) fail_to("start a process", errno);
  if (child == 0) {
    close(go_end.get());
    drop_api_key();
    char go = 0;
    if (read(wait_end.get(), &go, 1) == 1 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0) {
      execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
    }
    _exit(kNotFound);
  }
  constexpr uintptr_t kOptions = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                                 PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL;
  if (ptrace(PTRACE_SEIZE, child, nullptr, kOptions) != 0 || !go_end.write_all("!")) {
    const int error = errno;
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    fail(
        "{} needs ptrace, which is forbidden here ({}); capture on another machine with "
        "--save-testcases, and use --load-testcases",
        option, std::generic_category().message(error));
  }
  return child;
}

std::vector<Mapping> code_mappings(pid_t thread, const std::filesystem::path& file) {
  std::vector<Mapping> mappings;
  std::ifstream maps(fmt::format("/proc/{}/maps", thread));
  for (std::string line; std::getline(maps, line);) {
    uint64_t begin = 0;
    uint64_t end = 0;
    uint64_t offset = 0;
    char dash = 0;
    std::string permissions;
    std::istringstream(line) >> std::hex >> begin >> dash >> end >> permissions >> offset;
    const size_t path = line.find('/');
    std::error_code ignored;
    if (permissions.ends_with("xp") && path != std::string::npos &&
        std::filesystem::equivalent(line.substr(path), file, ignored))
      mappings.push_back({begin, end - begin, offset});
  }
  return mappings;
}

}  // namespace supo::capture
