#include "workload/rewrites.hpp"

#include <algorithm>
#include <ranges>

#include "cfg/graph.hpp"
#include "passes/passes.hpp"
#include "patch/plan.hpp"
#include "support/parallel.hpp"
#include "workload/places.hpp"

namespace supo::workload {
namespace {

constexpr double kLeastMisprediction = 0.03;
/// A misprediction takes as long as this many instructions.
constexpr double kInstructionsLost = 50;
constexpr double kLeastShare = 0.0005;
constexpr double kLeastLoopShare = 0.005;
constexpr unsigned kLongestLoop = 400;
constexpr unsigned kBranchEffort = 3;
constexpr unsigned kLoopEffort = 20;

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

void require_time(const std::atomic<bool>* cancel) {
  if (cancel != nullptr && *cancel) fail<Unsupported>("the time ran out; give a longer --time");
}

struct Proposal {
  region::Region region;
  x86::Program rewrite;
  double share = 0;
};

passes::Target target_of(const region::Region& region, const x86::Cpu& cpu,
                         const search::Options& settings) {
  return {region.body.program, region.contract, cpu,
          [&](x86::Mnemonic mnemonic) { return settings.allows(mnemonic); }};
}

Candidate prove(const binary::File& file, const Proposal& proposal, const search::Options& settings,
                const proof::Limits& options) {
  const region::Region& region = proposal.region;
  require_time(options.cancel);
  for (const x86::Instruction& instruction : proposal.rewrite.code) {
    if (!settings.allows(instruction.mnemonic()) &&
        std::ranges::count(region.body.program.code, instruction.mnemonic(),
                           &x86::Instruction::mnemonic) == 0)
      fail<Unsupported>("--allow or --deny forbids {}", x86::name(instruction.mnemonic()));
  }
  Candidate candidate{.share = proposal.share};
  try {
    candidate.artifact = output::make_artifact(region, proposal.rewrite, settings.cpu, options);
  } catch (const Unsupported&) {
    require_time(options.cancel);
    fail<Unsupported>("it was not proved{}", region.contract.keeps_accesses_by_default()
                                                 ? ", but may be with --no-keep-accesses"
                                                 : "");
  }
  candidate.splice = patch::try_out(file, candidate.artifact.record);
  return candidate;
}

void prove_all(const binary::File& file, std::span<const Proposal> proposals,
               const search::Options& settings, const proof::Limits& options,
               std::string_view origin, Rewrites& result) {
  std::vector<std::optional<Candidate>> candidates(proposals.size());
  std::vector<std::string> obstacles(proposals.size());
  parallel_for(proposals.size(), settings.threads, [&](size_t i) {
    try {
      candidates[i].emplace(prove(file, proposals[i], settings, options)).origin = origin;
    } catch (const Unsupported& unsupported) {
      obstacles[i] = unsupported.what();
    }
  });
  for (size_t i = 0; i < proposals.size(); ++i) {
    if (std::optional<Candidate>& candidate = candidates[i])
      result.candidates.push_back(std::move(*candidate));
    if (!obstacles[i].empty()) ++result.obstacles[obstacles[i]];
  }
}

/// A loop has several proposals, so an obstacle counts only if it stops them all.
Rewrites prove_loops(const binary::File& file, std::vector<Proposal> proposals,
                     const search::Options& settings, const std::atomic<bool>* cancel,
                     std::string_view origin, Rewrites result) {
  std::ranges::stable_sort(proposals, std::greater(), &Proposal::share);
  Rewrites proved;
  prove_all(file, proposals, settings, {.effort = kLoopEffort, .cancel = cancel}, origin, proved);
  result.candidates = std::move(proved.candidates);
  if (result.candidates.empty() && !proved.obstacles.empty())
    result.obstacles[proved.obstacles.begin()->first] = result.tried;
  return result;
}

double share_of(const binary::Function& function, const contract::Place& place,
                const binary::Profile& profile) {
  const auto samples_in = [&](contract::Span span) {
    const uint64_t begin = function.address + span.offset;
    return profile.samples_in({function.section, begin, begin + span.size});
  };
  uint64_t samples = samples_in(place.own());
  for (const contract::Span span : place.copies) samples += samples_in(span);
  return static_cast<double>(samples) / static_cast<double>(profile.total);
}

}  // namespace

Rewrites convert_branches(const HotFunction& hot, const Observation& observation,
                          const search::Options& settings, const std::atomic<bool>* cancel) {
  const contract::Outline outline = contract::outline_of(hot.file, hot.function);
  // It uses no extension, as a test of the processor would cost much of the gain.
  const x86::Cpu& cpu = x86::find_cpu("x86-64");
  Rewrites result;
  std::vector<Proposal> proposals;
  for (const Branch& branch : costly_branches(outline.steps, observation, hot.share)) {
    ++result.tried;
    try {
      const auto place = place_of_arms(hot.function, outline.steps, branch.index);
      if (!place) fail<Unsupported>("its arms are long, or do not meet");
      region::Region region = region::load(hot.file, hot.function, {.options = hot.options}, place);
      x86::Program rewrite = passes::convert_branch(target_of(region, cpu, settings)).at(0);
      proposals.push_back({std::move(region), std::move(rewrite), branch.share});
    } catch (const Unsupported& unsupported) {
      ++result.obstacles[unsupported.what()];
    }
  }
  prove_all(hot.file, proposals, settings, {.effort = kBranchEffort, .cancel = cancel},
            "if-conversion", result);
  return result;
}

Rewrites vectorise_loops(const HotFunction& hot, const binary::Profile& profile,
                         const search::Options& settings, const std::atomic<bool>* cancel) {
  Rewrites result;
  std::vector<Proposal> proposals;
  for (const region::Region& loop : region::cut_loops(
           hot.file, hot.function, {.options = hot.options}, contract::Preheader::constants)) {
    const double share =
        static_cast<double>(profile.samples_in(loop.extent())) / static_cast<double>(profile.total);
    if (share < kLeastLoopShare || loop.instructions() > kLongestLoop ||
        cfg::graph_of(loop.body.program.code).loops().size() != 1)
      continue;
    ++result.tried;
    try {
      require_time(cancel);
      const passes::Programs programs =
          passes::vectorise_loops(target_of(loop, settings.cpu, settings));
      if (programs.empty()) fail<Unsupported>("its rounds could not be put side by side");
      // The widest go first.
      for (const x86::Program& program : std::views::reverse(programs))
        proposals.push_back({loop, program, share});
    } catch (const Unsupported& unsupported) {
      ++result.obstacles[unsupported.what()];
    }
  }
  return prove_loops(hot.file, std::move(proposals), settings, cancel, "loop vectorisation",
                     std::move(result));
}

Rewrites widen_copies(const HotFunction& hot, const binary::Profile& profile,
                      const search::Options& settings, const std::atomic<bool>* cancel) {
  const contract::Outline outline = contract::outline_of(hot.file, hot.function);
  std::vector<Proposal> proposals;
  unsigned copies = 0;
  for (const auto& [alone, with_tail] : inner_loops(hot.function, outline.steps)) {
    for (const contract::Place& place : {with_tail.value_or(alone), alone}) {
      const double share = share_of(hot.function, place, profile);
      if (share < kLeastLoopShare) break;
      try {
        const region::Region region =
            region::load(hot.file, hot.function, {.options = hot.options}, place);
        for (x86::Program& program : passes::widen_copy(target_of(region, settings.cpu, settings)))
          proposals.push_back({region, std::move(program), share});
        ++copies;
        break;
      } catch (const Unsupported&) {
        if (!with_tail) break;
      }
    }
  }
  return prove_loops(hot.file, std::move(proposals), settings, cancel, "a wide copy",
                     {.tried = copies});
}

}  // namespace supo::workload
