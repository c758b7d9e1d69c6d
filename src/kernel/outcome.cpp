#include "kernel/outcome.hpp"

#include <algorithm>

#include "kernel/native.hpp"
#include "support/error.hpp"
#include "tensor_proof/code.hpp"

namespace supo::kernel {
namespace {

constexpr int64_t kUsualLength = 1024;
constexpr double kFinalTiming = 0.2;

}  // namespace

int64_t timed_length(const tensor::Spec& spec, const Job& job) {
  int64_t length = spec.length.empty() ? 1 : kUsualLength;
  for (const auto& [name, size] : job.sizes) {
    if (name != spec.length || size < 1)
      fail("--size {}={} is no length of {}", name, size, spec.name);
    length = size;
  }
  return length;
}

std::vector<std::string> features_of(const x86::MachineCode& code) {
  return x86::required_features(tensor_proof::Code(code).program.code).names();
}

Record record_of(const Outcome& outcome, const x86::MachineCode& code, const Job& job) {
  return {outcome.spec,
          code,
          job.cpu.name,
          outcome.features,
          outcome.judgement.assumptions,
          outcome.judgement.stack_bytes,
          {},
          version()};
}

std::optional<std::vector<double>> race(const tensor::Spec& spec,
                                        const std::vector<x86::MachineCode>& kernels,
                                        int64_t length) {
  if (!std::ranges::all_of(kernels, can_run)) return std::nullopt;
  return time_kernels(spec, random_inputs(spec, length, 1, 0), kernels, length, kFinalTiming);
}

std::optional<Timing> measure(const Outcome& outcome, const x86::MachineCode& code,
                              const Job& job) {
  const int64_t length = timed_length(outcome.spec, job);
  const auto times = race(outcome.spec, {code}, length);
  if (!times) return std::nullopt;
  const bool is_wide = std::ranges::count(outcome.features, "avx512f") != 0;
  const bool has_peak = x86::host_cpu().features.contains({x86::Feature::avx2, x86::Feature::fma});
  return Timing{
      length, times->front(), time_numpy(job.file, outcome.spec.name, length),
      has_peak ? measure_roofline(outcome.spec, length, is_wide ? 512 : 256) : std::nullopt};
}

std::string plot_of(const std::optional<Timing>& timing) {
  if (!timing || !timing->roofline) return "";
  return plot(*timing->roofline, {{"supo", timing->seconds}, {"numpy", timing->numpy.seconds}});
}

}  // namespace supo::kernel
