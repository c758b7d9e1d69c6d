#include "kernel/ranks.hpp"

#include <chrono>

#include "kernel/tune.hpp"
#include "support/error.hpp"

namespace supo::kernel {

std::string answer_request(const std::string& text) {
  constexpr std::chrono::seconds kTuningTime{3};
  constexpr double kTimingOfFinalists = 0.05;
  const TuningRequest request = read_request(text);
  const auto end = std::chrono::steady_clock::now() + kTuningTime;
  const Graph graph(request.from.spec);
  const x86::Cpu cpu = x86::find_cpu(request.cpu);
  Tuner tuner(graph, cpu, request.space, request.seed);
  tuner.offer(request.from.schedule);
  while (std::chrono::steady_clock::now() < end) tuner.step();
  return to_text(tuner.finalists(kTimingOfFinalists).front());
}

}  // namespace supo::kernel
