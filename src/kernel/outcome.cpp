#include "kernel/outcome.hpp"

#include <algorithm>

#include "kernel/native.hpp"
#include "kernel/wrapper.hpp"
#include "support/error.hpp"
#include "tensor_proof/code.hpp"
#include "tensor_proof/prove.hpp"

namespace supo::kernel {
namespace {

constexpr int64_t kUsualLength = 1024;
constexpr double kFinalTiming = 0.2;

}  // namespace

int64_t timed_length(const tensor::Spec& spec, const Job& job) {
  int64_t length = spec.length.empty() ? 1 : kUsualLength;
  for (const auto& [name, size] : job.sizes) {
    if ((name != spec.length && !(spec.rows && name == spec.rows->name)) || size < 1)
      fail("--size {}={} is no length of {}", name, size, spec.name);
    if (name == spec.length) length = size;
  }
  return length;
}

x86::Features required_features(const x86::MachineCode& code,
                                const std::optional<x86::MachineCode>& fallback) {
  const x86::Features own = x86::required_features(tensor_proof::Code(code).program.code);
  return fallback ? own | required_features(*fallback, {}) : own;
}

std::vector<std::string> features_of(const x86::MachineCode& code,
                                     const std::optional<x86::MachineCode>& fallback) {
  return required_features(code, fallback).names();
}

void account_for_wrapper(Judgement& judgement, const tensor::Spec& spec,
                         const x86::MachineCode& code, bool is_guarded) {
  judgement.assumptions = tensor_proof::assumptions(spec, code, is_guarded);
  judgement.stack_bytes += wrapper_stack_bytes(spec);
}

Record record_of(const Outcome& outcome, const x86::MachineCode& code, const Job& job) {
  return {outcome.spec,
          code,
          job.cpu.name,
          outcome.features,
          outcome.judgement.assumptions,
          outcome.judgement.stack_bytes,
          {},
          version(),
          job.c ? std::optional(job.c->code) : std::nullopt};
}

std::optional<std::vector<double>> race(const tensor::Spec& spec,
                                        const std::vector<x86::MachineCode>& kernels,
                                        int64_t length) {
  if (!std::ranges::all_of(kernels, can_run)) return std::nullopt;
  return time_kernels(spec, random_inputs(spec, length, 1, 0), kernels, length, kFinalTiming);
}

std::optional<Timing> measure(const Outcome& outcome, const x86::MachineCode& code,
                              const Job& job) {
  const tensor::Spec& spec = outcome.spec;
  Timing timing{timed_length(spec, job)};
  if (spec.rows)
    timing.rows =
        job.sizes.contains(spec.rows->name) ? job.sizes.at(spec.rows->name) : kUsualLength;
  std::vector timed{code};
  if (job.c) timed.push_back(can_run(job.c->as_built) ? job.c->as_built : job.c->code);
  if (!std::ranges::all_of(timed, can_run)) return std::nullopt;
  const auto times = time_kernels(spec, random_inputs(spec, timing.length, 1, 0), timed,
                                  timing.length, kFinalTiming, timing.rows);
  if (!times) return std::nullopt;
  timing.seconds = times->front();
  timing.baseline = job.c ? Baseline{"the target", times->back()}
                          : time_numpy(job.file, spec.name, timing.length, timing.rows);
  const bool is_wide = std::ranges::count(outcome.features, "avx512f") != 0;
  if (x86::host_cpu().features.contains({x86::Feature::avx2, x86::Feature::fma}))
    timing.roofline = measure_roofline(spec, timing.length, std::max<int64_t>(timing.rows, 1),
                                       is_wide ? 512 : 256);
  return timing;
}

std::string plot_of(const std::optional<Timing>& timing) {
  if (!timing || !timing->roofline) return "";
  return plot(*timing->roofline,
              {{"supo", timing->seconds}, {timing->baseline.name, timing->baseline.seconds}});
}

}  // namespace supo::kernel
