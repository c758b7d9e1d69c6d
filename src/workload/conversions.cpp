#include "workload/conversions.hpp"

#include <algorithm>

#include "passes/passes.hpp"
#include "patch/plan.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "workload/branches.hpp"
#include "x86/print.hpp"

namespace supo::workload {
namespace {

constexpr double kLeastMisprediction = 0.03;
/// A misprediction takes as long as this many instructions.
constexpr double kInstructionsLost = 50;
constexpr double kLeastShare = 0.0005;
constexpr unsigned kEffort = 3;

struct Branch {
  size_t index = 0;
  double share = 0;  ///< Of the program's time, that its mispredictions are estimated to take.
};

std::vector<Branch> costly_branches(contract::Stretch steps, const Observation& observation,
                                    double share) {
  double work = 0;
  std::vector<Branch> branches;
  for (size_t i = 0; i < steps.size(); ++i) {
    const Counts counts = observation.at(steps[i].code.start());
    const double lost = kInstructionsLost * static_cast<double>(counts.mispredicted);
    work += static_cast<double>(counts.runs) + lost;
    if (counts.misprediction() >= kLeastMisprediction) branches.push_back({i, lost});
  }
  for (Branch& branch : branches) branch.share *= share / work;
  std::erase_if(branches, [](const Branch& it) { return it.share < kLeastShare; });
  std::ranges::stable_sort(branches, std::greater(), &Branch::share);
  return branches;
}

/// It uses no extension, as a test of the processor would cost much of the gain.
Candidate convert(const binary::File& file, const region::Region& region,
                  const search::Options& settings, const std::atomic<bool>* cancel) {
  const x86::Cpu& cpu = x86::find_cpu("x86-64");
  const auto allows = [&](x86::Mnemonic mnemonic) { return settings.allows(mnemonic); };
  const x86::Program rewrite =
      passes::convert_branch({region.body.program, region.contract, cpu, allows}).at(0);
  for (const x86::Instruction& instruction : rewrite.code) {
    if (!allows(instruction.mnemonic()) &&
        std::ranges::count(region.body.program.code, instruction.mnemonic(),
                           &x86::Instruction::mnemonic) == 0)
      fail<Unsupported>("--allow or --deny forbids {}", x86::name(instruction.mnemonic()));
  }
  Candidate candidate{.origin = "if-conversion"};
  try {
    candidate.artifact =
        output::make_artifact(region, rewrite, settings.cpu, {.effort = kEffort, .cancel = cancel});
  } catch (const Unsupported& unsupported) {
    if (getenv("SUPO_DEBUG"))
      fmt::print(stderr, "{:x}: {}\n{}\n--\n{}\n", region.place->offset, unsupported.what(),
                 join(x86::listing(region.body.program), "; "), join(x86::listing(rewrite), "; "));
    fail<Unsupported>("it was not proved{}", region.contract.keeps_accesses_by_default()
                                                 ? ", but may be with --no-keep-accesses"
                                                 : "");
  }
  if (getenv("SUPO_DEBUG"))
    fmt::print(stderr, "OK {:x}: {}\n--\n{}\n", region.place->offset,
               join(x86::listing(region.body.program), "; "), join(x86::listing(rewrite), "; "));
  candidate.splice = patch::try_out(file, candidate.artifact.record);
  return candidate;
}

}  // namespace

Conversions convert_branches(const HotFunction& hot, const Observation& observation,
                             const search::Options& settings, const std::atomic<bool>* cancel) {
  const contract::Outline outline = contract::outline_of(hot.file, hot.function);
  const std::vector<Branch> branches = costly_branches(outline.steps, observation, hot.share);
  std::vector<std::optional<Candidate>> candidates(branches.size());
  std::vector<std::string> obstacles(branches.size());
  parallel_for(branches.size(), settings.threads, [&](size_t i) {
    try {
      if (cancel != nullptr && *cancel) fail<Unsupported>("the time ran out; give a longer --time");
      const auto place = place_of_arms(hot.function, outline.steps, branches[i].index);
      if (!place) fail<Unsupported>("its arms are long, or do not meet");
      const region::Region region =
          region::load(hot.file, hot.function, {.options = hot.options}, place);
      candidates[i].emplace(convert(hot.file, region, settings, cancel)).share = branches[i].share;
    } catch (const Unsupported& unsupported) {
      obstacles[i] = unsupported.what();
    }
    if (getenv("SUPO_DEBUG"))
      fmt::print(stderr, "branch {:x} share {:.3f} miss {:.2f}: {}\n",
                 hot.file.object().virtual_address(outline.steps[branches[i].index].code.start()),
                 branches[i].share,
                 observation.at(outline.steps[branches[i].index].code.start()).misprediction(),
                 obstacles[i]);
  });
  Conversions result{.branches = static_cast<unsigned>(branches.size())};
  for (size_t i = 0; i < branches.size(); ++i) {
    if (std::optional<Candidate>& candidate = candidates[i])
      result.candidates.push_back(std::move(*candidate));
    if (!obstacles[i].empty()) ++result.obstacles[obstacles[i]];
  }
  return result;
}

}  // namespace supo::workload
