// Software breakpoints under ptrace. A breakpoint is an int3 in a process's private copy of the
// code. When a thread meets one, the original byte goes back, the thread takes one step, and the
// int3 returns. Other threads may pass it meanwhile, which only loses a sample. Until a process has
// loaded the file, its system calls are watched for the mmap that does so.
#include "capture/tracer.hpp"

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <future>
#include <set>

#include "capture/process.hpp"
#include "capture/thread.hpp"
#include "support/error.hpp"

namespace supo::capture {
namespace {

constexpr uint8_t kInt3 = 0xcc;
constexpr int kSystemCallTrap = SIGTRAP | 0x80;

/// Nothing is done about a failure, which means that the thread has been killed.
void put_byte(pid_t thread, uint64_t address, uint8_t byte) {
  constexpr uint64_t kWord = 8;
  const uint64_t word_address = address / kWord * kWord;
  errno = 0;
  auto word = std::bit_cast<std::array<uint8_t, kWord>>(
      ptrace(PTRACE_PEEKTEXT, thread, word_address, nullptr));
  if (errno != 0) return;
  word[address % kWord] = byte;
  ptrace(PTRACE_POKETEXT, thread, word_address, std::bit_cast<uint64_t>(word));
}

class Tracer {
 public:
  explicit Tracer(Breakpoints breakpoints) : breakpoints_(std::move(breakpoints)) {}

  int run(const std::string& command, const std::atomic<bool>* cancel) {
    const pid_t shell = start_traced(command, "--capture");
    int exit_status = 0;
    for (;;) {
      int status = 0;
      const pid_t thread = waitpid(-1, &status, __WALL | __WNOTHREAD);
      if (cancel != nullptr && *cancel) fail("the capture was interrupted");
      if (thread < 0 && errno == EINTR) continue;
      if (thread < 0) return exit_status;
      if (WIFSTOPPED(status)) {
        handle(thread, WSTOPSIG(status), status >> 16);
        continue;
      }
      threads_.erase(thread);
      if (thread != shell) continue;
      exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
  }

 private:
  struct Thread {
    std::map<uint64_t, uint64_t> offsets;  ///< Of the breakpoints, by address.
    std::optional<uint64_t> stepping_over;
  };

  void handle(pid_t id, int signal, int event) {
    if (event == PTRACE_EVENT_EXEC) threads_.erase(id);
    Thread& thread = threads_[id];
    const std::optional<uint64_t> stepped = std::exchange(thread.stepping_over, std::nullopt);
    if (stepped) put_byte(id, *stepped, kInt3);

    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
      ptrace(PTRACE_LISTEN, id, nullptr, nullptr);  // Job control has stopped it.
    } else if (event != 0 || signal == kSystemCallTrap) {
      if (thread.offsets.empty() && (event != 0 || is_mapping_code(id))) arm(id);
      resume(id, 0);
    } else if (signal != SIGTRAP || !handle_trap(id, stepped.has_value())) {
      resume(id, signal);
    }
  }

  /// False if the trap is the program's own.
  bool handle_trap(pid_t id, bool was_stepping) {
    siginfo_t info{};
    ptrace(PTRACE_GETSIGINFO, id, nullptr, &info);
    if (info.si_code == TRAP_TRACE || (was_stepping && info.si_code == TRAP_BRKPT)) {
      resume(id, 0);
      return true;
    }
    if (info.si_code != SI_KERNEL) return false;
    user_regs_struct registers = general_registers(id);
    const uint64_t address = --registers.rip;
    Thread& thread = threads_[id];
    if (!thread.offsets.contains(address)) thread.offsets = locate(id);
    if (!thread.offsets.contains(address)) return false;

    const uint64_t offset = thread.offsets[address];
    ptrace(PTRACE_SETREGS, id, nullptr, &registers);
    put_byte(id, address, breakpoints_.originals.at(offset));
    if (!finished_.contains(offset) && breakpoints_.on_stop({id, offset, address})) {
      thread.stepping_over = address;
      ptrace(PTRACE_SINGLESTEP, id, nullptr, nullptr);
    } else {
      finished_.insert(offset);
      resume(id, 0);
    }
    return true;
  }

  void resume(pid_t id, uintptr_t signal) {
    const bool awaits_file =
        threads_[id].offsets.empty() && finished_.size() < breakpoints_.originals.size();
    ptrace(awaits_file ? PTRACE_SYSCALL : PTRACE_CONT, id, nullptr, signal);
  }

  static bool is_mapping_code(pid_t id) {
    const user_regs_struct registers = general_registers(id);
    return registers.orig_rax == SYS_mmap && (registers.rdx & PROT_EXEC) != 0;
  }

  void arm(pid_t id) {
    for (const auto& [address, offset] : threads_[id].offsets = locate(id)) {
      if (!finished_.contains(offset)) put_byte(id, address, kInt3);
    }
  }

  /// Only private mappings count, so the file itself never changes.
  [[nodiscard]] std::map<uint64_t, uint64_t> locate(pid_t id) const {
    std::map<uint64_t, uint64_t> offsets;
    for (const auto& [address, size, offset] : code_mappings(id, breakpoints_.file)) {
      for (const auto& [breakpoint, original] : breakpoints_.originals) {
        if (breakpoint - offset < size) offsets[address + breakpoint - offset] = breakpoint;
      }
    }
    return offsets;
  }

  Breakpoints breakpoints_;
  std::set<uint64_t> finished_;  ///< Breakpoints that are no longer wanted.
  std::map<pid_t, Thread> threads_;
};

}  // namespace

int trace(const std::string& command, Breakpoints breakpoints, const std::atomic<bool>* cancel) {
  // A thread of its own waits for no other child of this process, and takes the command with it
  // if it throws.
  Tracer tracer(std::move(breakpoints));
  return std::async(std::launch::async, [&] { return tracer.run(command, cancel); }).get();
}

}  // namespace supo::capture
