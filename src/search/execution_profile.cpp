#include "search/execution_profile.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "sandbox/execute.hpp"

namespace supo::search {
namespace {

/// Less than the true penalty, since real inputs are more regular than testcases.
constexpr float kMispredictionCycles = 10;
constexpr size_t kEnoughSteps = 50'000;

bool jumps_back(std::span<const x86::Instruction> code, size_t position) {
  return code[position].jumps_within() && static_cast<size_t>(code[position].immediate) <= position;
}

}  // namespace

void guess_visits(std::span<const x86::Instruction> code, float backward_jumps,
                  std::vector<float>& visits) {
  visits.assign(code.size() + 1, 0);
  visits[0] = 1;
  float loops = 0;
  for (size_t i = 0; i < code.size(); ++i) {
    const x86::Flow flow = code[i].form().flow;
    float onward = flow == x86::Flow::next || flow == x86::Flow::branch ? visits[i] : 0;
    if (jumps_back(code, i)) {
      ++loops;
    } else if (code[i].jumps_within()) {
      onward /= 2;
      visits[code[i].immediate] += visits[i] - onward;
    }
    visits[i + 1] += onward;
  }
  visits.pop_back();
  for (size_t i = 0; i < code.size(); ++i) {
    if (!jumps_back(code, i)) continue;
    for (auto body = static_cast<size_t>(code[i].immediate); body <= i; ++body) {
      visits[body] += backward_jumps / loops;
    }
  }
}

cost::Cycles ExecutionProfile::stalled(cost::Cycles cycles) const {
  const float lost = kMispredictionCycles * mispredictions;
  return {cycles.latency + lost, cycles.throughput + lost};
}

ExecutionProfile profile_execution(const x86::Program& program,
                                   std::span<const sandbox::Testcase> testcases) {
  const auto is_branch = [](const auto& each) { return each.form().flow == x86::Flow::branch; };
  ExecutionProfile profile;
  if (testcases.empty() || std::ranges::none_of(program.code, is_branch)) {
    guess_visits(program.code, 0, profile.visits);
    return profile;
  }
  profile.visits.resize(program.code.size());
  // For each visit to a branch, how many testcases go on, and how many jump.
  std::map<std::pair<uint32_t, uint32_t>, std::array<unsigned, 2>> ways;
  size_t runs = 0;
  for (size_t steps = 0; runs < testcases.size() && steps < kEnoughSteps; ++runs) {
    std::vector<uint32_t> rounds(program.code.size());
    std::optional<uint32_t> branch;
    const auto on_step = [&](uint32_t index, const sandbox::Registers& /*registers*/) {
      if (branch) ++ways[{*branch, rounds[*branch]++}][index == *branch + 1 ? 0 : 1];
      if (index >= program.code.size()) return;
      branch = is_branch(program.code[index]) ? std::optional(index) : std::nullopt;
      ++profile.visits[index];
      ++steps;
    };
    sandbox::execute(program, testcases[runs], {.on_step = on_step});
  }
  const float share = 1 / static_cast<float>(runs);
  for (float& visits : profile.visits) visits *= share;
  for (const auto& [visit, counts] : ways) {
    profile.mispredictions += share * static_cast<float>(std::ranges::min(counts));
  }
  return profile;
}

}  // namespace supo::search
