#include "capture/sampler.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <future>
#include <map>
#include <thread>

#include "capture/process.hpp"
#include "capture/thread.hpp"
#include "support/error.hpp"

namespace supo::capture {
namespace {

bool is_running(pid_t thread) {
  std::string status;
  std::getline(std::ifstream(fmt::format("/proc/{0}/task/{0}/stat", thread)), status);
  const size_t name_end = status.rfind(')');
  return name_end != std::string::npos && status.compare(name_end, 3, ") R") == 0;
}

Sample sample_of(pid_t thread, const std::filesystem::path& file) {
  Sample sample{thread, general_registers(thread).rip};
  for (const auto& [address, size, file_offset] : code_mappings(thread, file)) {
    if (sample.address - address < size)
      sample.file_offset = sample.address - address + file_offset;
  }
  return sample;
}

}  // namespace

void sample(const std::string& command, const std::filesystem::path& file, Seconds period,
            const std::function<void(const Sample&)>& on_sample, const std::atomic<bool>* cancel) {
  const auto run = [&] {
    std::map<pid_t, bool> is_asked{{start_traced(command, "--workload"), false}};
    while (cancel == nullptr || !*cancel) {
      int status = 0;
      const bool awaits_stop =
          std::ranges::any_of(is_asked, [](const auto& it) { return it.second; });
      const pid_t thread = waitpid(-1, &status, __WALL | __WNOTHREAD | WNOHANG);
      if (thread < 0 && errno != EINTR) return;
      if (thread <= 0) {
        std::this_thread::sleep_for(awaits_stop ? period / 8 : period);
        for (auto& [each, asked] : is_asked) {
          if (!asked && !awaits_stop && is_running(each))
            asked = ptrace(PTRACE_INTERRUPT, each, nullptr, nullptr) == 0;
        }
        std::erase_if(is_asked,
                      [](const auto& it) { return kill(it.first, 0) != 0 && errno == ESRCH; });
      } else if (!WIFSTOPPED(status)) {
        is_asked.erase(thread);
      } else {
        const int event = status >> 16;
        const bool is_trap = WSTOPSIG(status) == SIGTRAP;
        if (std::exchange(is_asked[thread], false) && event == PTRACE_EVENT_STOP && is_trap)
          on_sample(sample_of(thread, file));
        const uintptr_t signal = event == 0 ? WSTOPSIG(status) : 0;
        ptrace(event == PTRACE_EVENT_STOP && !is_trap ? PTRACE_LISTEN : PTRACE_CONT, thread,
               nullptr, signal);
      }
    }
    fail("the search was interrupted");
  };
  std::async(std::launch::async, run).get();
}

}  // namespace supo::capture
