#include "search/region_timer.hpp"

#include "sandbox/execute.hpp"
#include "support/error.hpp"

namespace supo::search {
namespace {

/// A part of a function has no arguments, so there a size is just a length.
sandbox::InputSize size_for(const region::Region& region, sandbox::InputSize size) {
  std::erase_if(size.values, [&](const auto& named) {
    const auto& [name, value] = named;
    if (!region.is_whole()) size.length = std::max(size.length.value_or(0), value);
    return !region.is_whole() ||
           (!x86::parse_register(name) &&
            std::ranges::count(region.contract.parameters, name, &contract::Parameter::name) == 0);
  });
  return size;
}

}  // namespace

std::optional<std::string> RegionTimer::why_untimed() const {
  if (options_.is_repeatable && options_.engine == EngineChoice::emulated)
    return "a repeatable search in the emulator times nothing";
  if (!cost::can_run_natively(region_.body.program)) return "this host cannot run the target";
  if (has_no_input_) return "no input was found on which the target runs natively";
  return std::nullopt;
}

bool RegionTimer::steers() const {
  return !options_.is_repeatable && options_.objective != cost::Objective::size &&
         options_.preset == Preset::supo && !why_untimed() &&
         (options_.is_generic() || options_.cpu.name == x86::host_cpu().name) &&
         x86::host_cpu().features.contains(options_.cpu.features);
}

void RegionTimer::generate() try {
  constexpr uint32_t kShortRounds = 128;
  const x86::Program& target = region_.body.program;
  generated_ =
      sandbox::generate_timing_inputs(target, region_.contract, size_for(region_, options_.size))
          .testcases;
  is_long_ = !generated_.empty() &&
             sandbox::execute(target, generated_[0], {.max_backward_jumps = kShortRounds}).ending ==
                 sandbox::Ending::out_of_fuel;
} catch (const Error& error) {
  if (!options_.size.values.empty()) fail<Unsupported>("{}", error.what());
}

std::span<const sandbox::Testcase> RegionTimer::inputs() {
  // A branch predictor would learn fewer than these.
  constexpr size_t kFewestReal = 16;
  if (options_.given_testcases.size() >= kFewestReal) return options_.given_testcases;
  std::call_once(is_generated_, [this] { generate(); });
  return generated_;
}

std::span<const sandbox::Testcase> RegionTimer::long_inputs() {
  constexpr size_t kFew = 2;
  if (!region_.has_loop()) return {};
  std::call_once(is_generated_, [this] { generate(); });
  return std::span(generated_).first(is_long_ ? std::min(kFew, generated_.size()) : 0);
}

void RegionTimer::measure(std::span<Candidate> candidates, const x86::Program& reference,
                          std::span<const sandbox::Testcase> spare,
                          const cost::TimingLimits& limits) {
  std::vector<x86::Program> programs;
  std::vector<unsigned> jumps;
  for (const Candidate& candidate : candidates) {
    programs.push_back(candidate.program);
    jumps.push_back(candidate.cost.is_behind_jump ? region_.placement.jumps() : 0);
  }
  if (std::ranges::none_of(programs, [&](const auto& it) { return can_time(it); })) return;
  const std::scoped_lock lock(mutex_);
  const auto start = std::chrono::steady_clock::now();
  const auto is_late = [&] {
    return (limits.cancel != nullptr && *limits.cancel) ||
           std::chrono::steady_clock::now() - start > limits.time / 2;
  };
  for (const std::span<const sandbox::Testcase> tried : {inputs(), spare}) {
    if (tried.empty()) continue;
    const auto timings = cost::measure(reference, programs, region_.contract, tried, limits, jumps);
    bool has_any = false;
    for (size_t i = 0; i < candidates.size(); ++i) {
      if (const auto& timing = timings[i])
        candidates[i].cost.timing = timing->of(options_.objective);
      has_any |= timings[i].has_value();
    }
    has_worked_ |= has_any;
    if (has_any || is_late()) return;
  }
  has_no_input_ = !has_worked_;
}

}  // namespace supo::search
