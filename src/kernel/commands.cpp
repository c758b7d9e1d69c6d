#include "kernel/commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "binary/file.hpp"
#include "kernel/files.hpp"
#include "kernel/generate.hpp"
#include "kernel/native.hpp"
#include "kernel/tune.hpp"
#include "output/purposes.hpp"
#include "supo/supo.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "tensor_proof/code.hpp"

namespace supo::kernel {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kUsualLength = 1024;
constexpr double kFinalTiming = 0.2;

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

/// Linking renames constants.
bool is_same_kernel(const x86::MachineCode& a, const x86::MachineCode& b) {
  const tensor_proof::Code first(a);
  const tensor_proof::Code second(b);
  const auto operand = [](const x86::Program& program, x86::Instruction& instruction) {
    const x86::Address address = instruction.address;
    if (address.symbol == x86::kNoSymbol) return Bytes();
    const x86::Symbol& symbol = program.symbols[address.symbol];
    instruction.address.symbol = 0;
    return symbol.kind == x86::Symbol::Kind::constant
               ? symbol.bytes
               : Bytes(symbol.name.begin(), symbol.name.end());
  };
  return first.fills == second.fills &&
         std::ranges::equal(
             first.program.code, second.program.code, [&](x86::Instruction x, x86::Instruction y) {
               return operand(first.program, x) == operand(second.program, y) && x == y;
             });
}

/// What a proof is expected to cost, which grows with the square of the block.
class ProofCost {
 public:
  ProofCost(const tensor::Spec& spec, unsigned threads)
      : fixed_(spec.operations(0)),
        per_index_(spec.operations(1) - fixed_),
        threads_(std::min(threads, 4U)) {
    for (const tensor::Node& node : spec.nodes) {
      if (node.op < tensor::Op::exp || node.op > tensor::Op::tanh) continue;
      ++functions_;
      per_index_ += kOperationsOfFunction *
                    static_cast<double>(spec.points(node.free, 1) - spec.points(node.free, 0));
    }
  }

  [[nodiscard]] double seconds(int64_t block) const {
    const auto size = static_cast<double>(block);
    return 1 + (kSecondsPerFunction * std::min(functions_, 3.0) +
                kSecondsPerOperation * size * (per_index_ * size + fixed_)) /
                   threads_;
  }

  [[nodiscard]] int64_t longest_block(double allowed) const {
    int64_t block = 4;
    for (const int64_t next : {8, 16, 32, 48, 64, 128, 256}) {
      if (seconds(next) <= allowed &&
          per_index_ * static_cast<double>(next) <= kMostOperationsPerBlock)
        block = next;
    }
    return block;
  }

 private:
  static constexpr double kSecondsPerOperation = 1.1e-6;
  static constexpr double kSecondsPerFunction = 8;
  static constexpr double kOperationsOfFunction = 8;
  static constexpr double kMostOperationsPerBlock = 2.5e6;

  double fixed_;
  double per_index_;
  double functions_ = 0;
  double threads_;
};

class Search {
 public:
  explicit Search(const Job& job)
      : job_(job),
        outcome_{trace(job.file, job.function)},
        files_(job.out, spec_.name, {job.file}) {}

  Outcome run() && {
    constexpr double kLongestProof = 45;
    const ProofCost proof(spec_, job_.threads);
    const ScheduleSpace space{
        widest_vectors(job_.cpu),
        job_.time ? proof.longest_block(std::min(job_.time->count() / 2, kLongestProof)) : 16,
        timed_length(spec_, job_)};
    std::optional<Record> earlier = files_.earlier();
    if (earlier && earlier->spec != spec_) earlier.reset();
    Tuner tuner(graph_, job_.cpu, space, job_.seed, first_schedule(earlier, space));
    tune(tuner, proof);
    outcome_.schedules = tuner.tried();
    std::vector<Schedule> finalists = tuner.finalists(kFinalTiming);
    // Should the best not be proved, the plainest may be.
    finalists.resize(1);
    finalists.push_back(first_schedules(graph_, {space.widest_vectors, 8}).front());
    for (const Schedule& schedule : finalists) {
      if (!outcome_.judgement.is_proved() && !is_cancelled_in_proof_) finish(schedule, earlier);
    }
    if (!outcome_.judgement.is_proved() && is_cancelled())
      outcome_.judgement.reason += "; --resume carries on";
    outcome_.seconds = elapsed();
    return std::move(outcome_);
  }

 private:
  [[nodiscard]] double elapsed() const { return Seconds(Clock::now() - start_).count(); }
  [[nodiscard]] bool is_cancelled() const { return job_.cancel != nullptr && *job_.cancel; }

  [[nodiscard]] std::optional<Schedule> first_schedule(const std::optional<Record>& earlier,
                                                       const ScheduleSpace& space) const {
    std::optional<Schedule> schedule = earlier ? earlier->schedule : std::nullopt;
    if (const std::filesystem::path& path = files_.checkpoint().path();
        job_.resumes && std::filesystem::exists(path)) {
      const Checkpoint checkpoint = read_checkpoint(path);
      if (checkpoint.spec != spec_)
        fail("{} is for another specification; leave out --resume", path.string());
      schedule = checkpoint.schedule;
    }
    if (!schedule || schedule->vector_bits > space.widest_vectors) return std::nullopt;
    const std::vector<tensor::Axis> axes = batch_axes(graph_);
    const std::optional<tensor::Axis> axis = schedule->batch_axis;
    if (axis &&
        (std::ranges::count(axes, *axis) == 0 || spec_.extents[*axis] % schedule->batch != 0))
      return std::nullopt;
    if (schedule->block > space.longest_block) {
      schedule->block = space.longest_block;
      schedule->short_block = 4;
    }
    return schedule;
  }

  void tune(Tuner& tuner, const ProofCost& proof) {
    constexpr double kAfterProof = 2;
    double saved = elapsed();
    for (uint64_t step = 0; step != job_.iterations && !is_cancelled(); ++step) {
      if (job_.time &&
          elapsed() + proof.seconds(tuner.best().block) + kAfterProof > job_.time->count())
        break;
      tuner.step();
      job_.on_progress(fmt::format(
          "{}: {:.0f} s, {} schedules{}", spec_.name, elapsed(), tuner.tried(),
          tuner.is_measured() ? fmt::format(", the best {:.3g} µs", tuner.least_cost() * 1e6)
                              : ""));
      if (elapsed() - saved < job_.checkpoint_interval.count()) continue;
      files_.checkpoint().write(to_text(Checkpoint{spec_, tuner.best()}));
      saved = elapsed();
    }
    files_.checkpoint().write(to_text(Checkpoint{spec_, tuner.best()}));
  }

  /// Nothing is worth more than a proof, so that may take longer than was planned.
  Judgement prove(const x86::MachineCode& code, bool runs_tests) {
    constexpr Seconds kLongestWait{300};
    job_.on_progress(fmt::format("{}: {:.0f} s, proving", spec_.name, elapsed()));
    const Judgement judgement =
        judge(spec_, code, {kLongestWait, job_.threads, job_.cancel, runs_tests});
    is_cancelled_in_proof_ = is_cancelled();
    return judgement;
  }

  /// Its code is made again from its schedule, since a record is not trusted.
  bool keep_earlier(const Record& earlier, const x86::MachineCode& code, const Schedule& schedule) {
    constexpr double kTie = 1.01;
    if (earlier.features != outcome_.features || !earlier.schedule ||
        *earlier.schedule == schedule || !can_run(code))
      return false;
    const Assembled again =
        assemble(spec_, generate(make_plan(graph_, *earlier.schedule), job_.cpu));
    const auto times = again.code == earlier.code
                           ? race(spec_, {code, again.code}, timed_length(spec_, job_))
                           : std::nullopt;
    return times && (*times)[1] < kTie * (*times)[0];
  }

  void finish(Schedule schedule, const std::optional<Record>& earlier) try {
    Assembled kernel = assemble(spec_, generate(make_plan(graph_, schedule), job_.cpu));
    outcome_.features = features_of(kernel.code);
    outcome_.keeps_earlier = earlier && outcome_.judgement.reason.empty() &&
                             keep_earlier(*earlier, kernel.code, schedule);
    if (outcome_.keeps_earlier) {
      schedule = earlier->schedule.value_or(schedule);
      kernel = assemble(spec_, generate(make_plan(graph_, schedule), job_.cpu));
    }
    const Judgement judgement = prove(kernel.code, true);
    if (judgement.is_proved() || outcome_.judgement.reason.empty()) outcome_.judgement = judgement;
    if (!judgement.is_proved()) return;
    outcome_.schedule = describe(make_plan(graph_, schedule));
    outcome_.timing = measure(outcome_, kernel.code, job_);
    Record record = record_of(outcome_, kernel.code, job_);
    record.schedule = schedule;
    outcome_.set_aside = files_.write(record, kernel, plot_of(outcome_.timing));
    outcome_.files = files_.paths();
    std::filesystem::remove(files_.checkpoint().path());
  } catch (const Unsupported& unsupported) {
    if (outcome_.judgement.reason.empty()) outcome_.judgement.reason = unsupported.what();
  }

  const Job& job_;
  Clock::time_point start_ = Clock::now();
  Outcome outcome_;
  const tensor::Spec& spec_ = outcome_.spec;
  Graph graph_{spec_};
  Files files_;
  bool is_cancelled_in_proof_ = false;
};

}  // namespace

Outcome search(const Job& job) { return Search(job).run(); }

Outcome verify(const Job& job, bool measures,
               const std::function<x86::MachineCode(const std::string&)>& load) {
  Outcome outcome{trace(job.file, job.function)};
  const x86::MachineCode code = load(outcome.spec.name);
  outcome.judgement = judge(outcome.spec, code, {job.time, job.threads, job.cancel});
  outcome.seconds = outcome.judgement.seconds;
  if (outcome.judgement.is_proved()) outcome.features = features_of(code);
  if (measures) outcome.timing = measure(outcome, code, job);
  if (job.out.empty() || !outcome.judgement.is_proved()) return outcome;
  // The kernel is the user's own file, so only the record is written.
  const OutputFile file(job.out / (outcome.spec.name + ".verified.proof.json"),
                        output::for_document(kRecordFormat), {job.file});
  file.write(to_text(record_of(outcome, code, job)));
  outcome.files = {file.path()};
  return outcome;
}

std::string check(const Record& record, const CheckOptions& options) {
  const Policy& policy = options.policy;
  if (policy.keep_accesses || policy.constant_time || policy.no_red_zone || !policy.deny.empty() ||
      (!policy.fp.empty() && policy.fp != "real"))
    fail("it is a kernel, which is proved only under --fp real and with no other rule");
  if (!policy.cpu.empty() &&
      !x86::find_cpu(policy.cpu)
           .features.contains(x86::required_features(tensor_proof::Code(record.code).program.code)))
    fail("it needs more than {} has", policy.cpu);
  if (!options.against.empty()) {
    const binary::File file = binary::File::open(options.against, record.spec.name);
    if (!is_same_kernel(file.code(file.find(record.spec.name)), record.code))
      fail("{} has other code under its name", options.against.string());
  }
  const Judgement judgement =
      judge(record.spec, record.code,
            {.threads = options.threads.value_or(usable_cores()), .runs_tests = false});
  if (!judgement.is_proved()) fail("{}: {}", judgement.name(), judgement.reason);
  if (record.features != features_of(record.code)) fail("the features are wrong");
  if (record.stack_bytes < judgement.stack_bytes)
    fail("it needs {} bytes of stack, which is more than the record says", judgement.stack_bytes);
  if (record.assumptions != judgement.assumptions)
    fail("the assumptions are not those of the proof");
  return options.against.empty()
             ? "proved"
             : fmt::format("proved; {} has the kernel", options.against.filename().string());
}

}  // namespace supo::kernel
