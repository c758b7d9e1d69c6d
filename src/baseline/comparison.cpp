#include "baseline/comparison.hpp"

#include <algorithm>

#include "search/polish.hpp"

namespace supo::baseline {
namespace {

using search::Candidate;
using search::Provenance;

/// One for each build, the best first.
std::vector<std::pair<Baseline, const Build*>> rank_builds(std::span<const Build> builds,
                                                           search::Verifier& verifier,
                                                           const Candidate& result,
                                                           const std::atomic<bool>* cancel) {
  std::vector<Candidate> codes;
  for (const Build& build : builds)
    codes.push_back({build.program, verifier.estimate(build.program)});
  for (Candidate& code : codes) code.cost.is_behind_jump = false;
  verifier.measure(codes, result.program, {.cancel = cancel, .usual_time = Seconds(0.2)});
  const search::Ranking ranking{verifier.options().objective, result.cost};
  std::vector<std::pair<Baseline, const Build*>> ranked;
  for (size_t i = 0; i < builds.size(); ++i) {
    Candidate& code = codes[i];
    if (code.cost.timing && search::is_same_code(code.program, result.program))
      code.cost.timing->speedup = 1;
    const std::string name =
        builds[i].settings.empty() ? "the target" : builds[i].settings[0].name();
    code.provenance = {Provenance::Kind::compiler, name};
    const bool passes = !verifier.test(code.program);
    ranked.push_back({{name, code, passes || i == 0, 1 / ranking.speedup(code.cost)}, &builds[i]});
  }
  std::ranges::stable_sort(ranked, [&](const auto& a, const auto& b) {
    return ranking.is_better(a.first.code.cost, b.first.code.cost);
  });
  return ranked;
}

/// The search does not prove a seed that has no chance of winning, so this makes a short attempt.
bool is_refuted(const x86::Program& program, const search::Verifier& verifier,
                const std::atomic<bool>* cancel) {
  proof::Limits limits{.effort = 1, .cancel = cancel};
  if (!verifier.options().is_repeatable) limits.timeout = Seconds(0.3);
  const std::optional<search::Rejection> rejection = verifier.prove(program, limits);
  return rejection && rejection->kind == search::Rejection::Kind::refuted;
}

Provenance provenance_of(const Candidate& result, std::span<const Build> builds,
                         const contract::Contract& contract) {
  Provenance provenance = result.provenance;
  for (const auto& [program, settings] : builds) {
    if (settings.empty()) continue;
    if (search::is_same_code(program, result.program) ||
        search::is_same_code(search::polish(program, contract), result.program)) {
      return {Provenance::Kind::compiler, settings[0].name(), true};
    }
    // A checkpoint keeps only the name of a seed.
    if (provenance.name == settings[0].name()) provenance.kind = Provenance::Kind::compiler;
  }
  return provenance;
}

}  // namespace

Comparison compare(const Compilers& compilers, search::Verifier& verifier, const Candidate& result,
                   const std::atomic<bool>* cancel) {
  const std::vector<Build> builds = compilers.builds_of(verifier.region());
  Comparison comparison{.compilers = compilers.names(),
                        .programs = builds.size(),
                        .provenance = provenance_of(result, builds, verifier.region().contract)};
  bool has_best = false;
  for (auto& [baseline, build] : rank_builds(builds, verifier, result, cancel)) {
    if (!has_best && baseline.is_valid) {
      const bool is_known =
          build == builds.data() || search::is_same_code(build->program, result.program);
      has_best = baseline.is_valid = is_known || !is_refuted(build->program, verifier, cancel);
      comparison.best = baseline;
    }
    if (const auto& timing = baseline.code.cost.timing; timing && !comparison.nanoseconds) {
      comparison.nanoseconds = timing->target_nanoseconds;
    }
    for (const Setting& setting : build->settings) {
      baseline.name = setting.name();
      if (!comparison.plain && setting.flags == kPlainFlags) comparison.plain = baseline;
      if (!comparison.fast_math && setting.flags == kFastMathFlags) comparison.fast_math = baseline;
    }
  }
  return comparison;
}

}  // namespace supo::baseline
