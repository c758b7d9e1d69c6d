#include "baseline/compilers.hpp"

#include <algorithm>
#include <numeric>

#include "source/march.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace supo::baseline {
namespace {

using source::Compiler;
using source::Words;

/// The plainest first, since equal code goes by the first name.
Words flags_to_try(const x86::Cpu& cpu) {
  const std::string plain(kPlainFlags);
  const std::string fast(kFastMathFlags);
  const std::string unrolled = " -funroll-loops";
  std::string wide;
  if (cpu.features.contains({x86::Feature::avx})) wide = " -mprefer-vector-width=256";
  if (cpu.features.contains({x86::Feature::avx512f})) wide = " -mprefer-vector-width=512";
  Words all{"-O2",
            plain,
            "-O2 -fno-tree-vectorize -fno-tree-slp-vectorize",
            "-Os",
            plain + unrolled,
            fast,
            fast + unrolled + wide};
  if (!wide.empty()) all.insert(all.begin() + 5, plain + wide);
  return all;
}

/// Two compilations may give one name, such as ".LC0", to different constants.
x86::Program with_own_constants(x86::Program program, const x86::Program& target) {
  for (x86::Symbol& symbol : program.symbols) {
    const auto namesake = std::ranges::find(target.symbols, symbol.name, &x86::Symbol::name);
    if (symbol.kind == x86::Symbol::Kind::constant && namesake != target.symbols.end() &&
        *namesake != symbol) {
      symbol.name += ".seed";
    }
  }
  return program;
}

}  // namespace

Compilers::Compilers(const source::Source& source, const contract::Numerics& numerics,
                     const std::atomic<bool>* cancel)
    : features_(source.compiler.cpu.features) {
  // If --cpu gives the search more than the target's -march, the compilers get as much.
  const bool is_denied = !source::cpu_of_flags(source.compiler, false).features.contains(features_);
  const Compiler base = is_denied ? source.compiler.without_march() : source.compiler;
  std::vector<std::pair<Compiler, std::string>> jobs;
  for (const Words& program : source::installed_compilers(source.compiler.program)) {
    for (const std::string& flags : flags_to_try(source.compiler.cpu)) {
      Compiler compiler = base.with(split(flags, " ")).with({"-g0"});
      compiler.program = program;
      compiler.may_fuse = !numerics.is_exact() || flags.starts_with(kFastMathFlags);
      compiler.cancel = cancel;
      jobs.emplace_back(std::move(compiler), flags);
    }
  }
  std::vector<std::optional<binary::File>> files(jobs.size());
  // If time is short, the usual setting of each compiler matters most.
  std::vector<size_t> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](size_t i) { return jobs[i].second == kPlainFlags; });
  parallel_for(jobs.size(), usable_cores(), [&](size_t turn) {
    const size_t i = order[turn];
    if (cancel != nullptr && *cancel) return;
    try {
      const std::string image = jobs[i].first.compile(source.path, source.epilogue());
      files[i] = binary::File::from_bytes(source.path, {image.begin(), image.end()});
    } catch (const Error&) {
      return;
    }
  });
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (const auto& file = files[i])
      objects_.push_back({{jobs[i].first.name(), jobs[i].second}, *file});
  }
}

std::vector<std::string> Compilers::names() const {
  std::vector<std::string> all;
  for (const auto& [setting, file] : objects_) {
    if (std::ranges::count(all, setting.compiler) == 0) all.push_back(setting.compiler);
  }
  return all;
}

std::vector<Build> Compilers::builds_of(const region::Region& function) const {
  const x86::Program& target = function.body.program;
  const x86::Features allowed = features_ | x86::required_features(target.code);
  std::vector<Build> builds{{target}};
  for (const auto& [setting, file] : objects_) {
    const binary::Function* const namesake = region::function_named(file, function.function.name);
    if (namesake == nullptr) continue;
    try {
      x86::Program program = with_own_constants(region::load_body(file, *namesake).program, target);
      if (!allowed.contains(x86::required_features(program.code))) continue;
      auto same = std::ranges::find_if(builds, [&](const Build& build) {
        return build.program.code == program.code && build.program.symbols == program.symbols;
      });
      if (same == builds.end()) same = builds.insert(same, {std::move(program)});
      same->settings.push_back(setting);
    } catch (const Error&) {
      continue;
    }
  }
  return builds;
}

std::vector<search::Proposal> Compilers::seeds_for(const region::Region& function) const {
  const std::vector<Build> builds = builds_of(function);
  std::vector<search::Proposal> seeds;
  for (const auto& [program, settings] : std::span(builds).subspan(1))
    seeds.push_back({program, {search::Provenance::Kind::compiler, settings.front().name()}});
  return seeds;
}

}  // namespace supo::baseline
