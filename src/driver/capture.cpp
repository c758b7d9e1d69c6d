

#include <algorithm>

#include "capture/snapshot.hpp"
#include "capture/tracer.hpp"
#include "driver/plan.hpp"
#include "support/error.hpp"

namespace supo::driver {
namespace {

constexpr size_t kMostFunctions = 64;
constexpr size_t kMostWindows = 32;
constexpr unsigned kSamples = 16;

/// Samples the visits to one site at growing intervals, as the first few are seldom typical.
struct Probe {
  region::Key key;
  capture::Site site;
  unsigned visits = 0;
  unsigned next_sample = 1;
  unsigned samples = 0;
  std::vector<sandbox::Testcase> testcases;

  /// Whether the site needs more samples.
  bool visit(const capture::Stop& stop) {
    if (++visits == next_sample && samples < kSamples) {
      ++samples;
      next_sample += 1 + next_sample / 3;
      const auto testcase = capture::snapshot(stop.thread, site, stop.address);
      if (testcase && std::ranges::count(testcases, *testcase) == 0) testcases.push_back(*testcase);
    }
    return samples < kSamples;
  }
};

std::optional<uint64_t> address_of(const binary::BoundCode& bound, const x86::Symbol& symbol) {
  const std::vector<x86::Symbol>& symbols = bound.code.symbols;
  const auto found = std::ranges::find_if(symbols, [&](const x86::Symbol& each) {
    return each.name == symbol.name && each.kind == symbol.kind;
  });
  return found == symbols.end() ? std::nullopt : bound.addresses[found - symbols.begin()];
}

void add_probes(const SearchInputs& inputs, const binary::Function& function,
                std::vector<Probe>& probes) {
  const binary::Object& object = inputs.input.file.object();
  const binary::BoundCode bound = inputs.input.file.bound_code(function);
  const auto add = [&](const region::Region& region) {
    const binary::Place entry = region.extent().start();
    capture::Site site{region.body.program, region.contract, object.file_offset(entry),
                       object.virtual_address(entry)};
    for (const x86::Symbol& symbol : region.body.program.symbols) {
      site.symbol_addresses.push_back(address_of(bound, symbol));
    }
    probes.push_back({region.key(), std::move(site)});
  };
  const Plan plan = make_plan(inputs, function);
  if (plan.whole && !plan.whole->needs_seeds) add(plan.whole->region);
  if (!plan.has_parts) return;
  const std::vector<RankedRegion> parts = choose_parts(inputs, function, plan.contract).ranked;
  for (size_t i = 0; i < std::min(parts.size(), kMostWindows); ++i) add(parts[i].region);
}

bool is_workload(const SearchInputs& inputs) { return !inputs.job.testcases.captured_file.empty(); }

std::vector<Probe> make_probes(const SearchInputs& inputs) {
  std::vector<Probe> probes;
  std::string reason = "no window is worth a search";
  for (size_t i = 0; i < std::min(inputs.functions.size(), kMostFunctions); ++i) {
    try {
      add_probes(inputs, inputs.functions[i], probes);
    } catch (const Unsupported& unsupported) {
      reason = unsupported.what();
    }
  }
  if (probes.empty() && !is_workload(inputs))
    fail("there is nothing to capture inputs for: {}", reason);
  return probes;
}

int run_command(const SearchInputs& inputs, std::vector<Probe>& probes) {
  capture::Breakpoints breakpoints{.file = is_workload(inputs) ? inputs.job.testcases.captured_file
                                                               : inputs.job.target.file};
  for (const Probe& probe : probes) {
    breakpoints.originals[probe.site.file_offset] =
        inputs.input.file.bytes()[probe.site.file_offset];
  }
  breakpoints.on_stop = [&](const capture::Stop& stop) {
    bool wants_more = false;
    for (Probe& probe : probes) {
      if (probe.site.file_offset == stop.breakpoint) wants_more |= probe.visit(stop);
    }
    return wants_more;
  };
  return capture::trace(inputs.job.testcases.capture, std::move(breakpoints), inputs.job.cancel);
}

}  // namespace

void capture_testcases(SearchInputs& inputs, Warnings& warnings) {
  const std::vector<binary::Function>& functions = inputs.functions;
  const std::string target = inputs.job.target.file;
  if (!inputs.input.file.object().is_linked()) {
    fail("--capture needs the executable or the shared library that runs, and {} is neither",
         target);
  }
  std::vector<Probe> probes = make_probes(inputs);
  const int status = run_command(inputs, probes);
  if (std::ranges::none_of(probes, &Probe::visits) && !is_workload(inputs)) {
    fail(
        "the command ended with status {} and never reached {} in {}; check that it uses that "
        "very file, and that the code is not inlined elsewhere",
        status, functions.size() == 1 ? functions[0].demangled : "the hot code", target);
  }

  if (status != 0) warnings.add(fmt::format("the captured command ended with status {}", status));
  for (Probe& probe : probes) {
    if (!probe.testcases.empty()) {
      std::ranges::move(probe.testcases, std::back_inserter(inputs.testcases[probe.key]));
    } else if (probe.visits > 0 && !probe.key.offset && !is_workload(inputs)) {
      warnings.add(
          fmt::format("no captured call of {} is short enough for a testcase", probe.key.function));
    }
  }
}

}  // namespace supo::driver
