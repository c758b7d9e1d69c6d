#include <algorithm>

#include "kernel/files.hpp"
#include "kernel/generate.hpp"
#include "kernel/model.hpp"
#include "kernel/outcome.hpp"
#include "kernel/proof_cost.hpp"
#include "kernel/reorder.hpp"
#include "kernel/tune.hpp"
#include "kernel/wrapper.hpp"
#include "support/error.hpp"

namespace supo::kernel {
namespace {

constexpr double kLongestProof = 45;
constexpr double kAfterProof = 2;
constexpr double kTimingOfFinalists = 0.2;
constexpr double kShareOfReordering = 0.1;
/// For a search that has no time limit.
constexpr unsigned kMostRepliesAwaited = 8;

struct Kernel {
  Assembled assembled;
  std::optional<Schedule> schedule;  ///< A model's kernel has none.
  Judgement judgement;
};

class Search {
 public:
  explicit Search(const Job& job)
      : job_(job),
        outcome_{specification_of(job)},
        files_(job.out, spec_.name, job.c ? job.c->files : Paths{job.file}) {}

  Outcome run() && {
    offer_earlier_schedules();
    tune();
    std::optional<Kernel> kernel = choose();
    if (kernel) {
      write(*kernel);
      std::filesystem::remove(files_.checkpoint().path());
    }
    if (!kernel && is_cancelled()) outcome_.judgement.reason += "; --resume carries on";
    outcome_.schedules = tuner_.tried();
    outcome_.seconds = elapsed();
    return std::move(outcome_);
  }

 private:
  [[nodiscard]] double elapsed() const {
    return Seconds(std::chrono::steady_clock::now() - start_).count();
  }
  [[nodiscard]] bool is_cancelled() const { return job_.cancel != nullptr && *job_.cancel; }
  /// Before the best schedule's proof must begin.
  [[nodiscard]] double spare_seconds() const {
    constexpr double kNoLimit = 3600;
    return job_.time
               ? job_.time->count() - elapsed() - proof_.seconds(tuner_.best().block) - kAfterProof
               : kNoLimit;
  }
  [[nodiscard]] Assembled build(const Schedule& schedule) const {
    return assemble(spec_, generate(make_plan(graph_, schedule), job_.cpu));
  }

  void offer_earlier_schedules() {
    std::optional<Schedule> schedule;
    if (const std::optional<Record> earlier = files_.earlier(); earlier && earlier->spec == spec_) {
      schedule = earlier->schedule;
      if (earlier->cpu == job_.cpu.name) earlier_ = schedule;
    }
    if (const std::filesystem::path& path = files_.checkpoint().path();
        job_.resumes && std::filesystem::exists(path)) {
      const Checkpoint checkpoint = read_checkpoint(path);
      if (checkpoint.spec != spec_)
        fail("{} is for another specification; leave out --resume", path.string());
      schedule = checkpoint.schedule;
    }
    try {
      if (schedule) tuner_.offer(*schedule);
    } catch (const Unsupported&) {
      return;  // It was for another processor, or for a longer search.
    }
  }

  void tune() {
    std::optional<ModelProposer> model;
    if (job_.model != nullptr)
      model
          .emplace(*job_.model, spec_, job_.cpu,
                   request_for(spec_, job_.cpu, space_.timed_length, job_.hint))
          .ask(best_so_far());
    double saved = elapsed();
    const double reserved =
        job_.time && tuner_.is_measured() ? kShareOfReordering * spare_seconds() : 0;
    for (uint64_t step = 0;
         step != job_.iterations && !is_cancelled() && spare_seconds() > reserved; ++step) {
      tuner_.step();
      if (job_.leader != nullptr) hear_ranks();
      if (model && job_.time) hear(*model, {});
      job_.on_progress(fmt::format(
          "{}: {:.0f} s, {} schedules{}", spec_.name, elapsed(), tuner_.tried(),
          tuner_.is_measured() ? fmt::format(", the best {:.3g} µs", tuner_.least_cost() * 1e6)
                               : ""));
      if (elapsed() - saved < job_.checkpoint_interval.count()) continue;
      files_.checkpoint().write(to_text(Checkpoint{spec_, tuner_.best()}));
      saved = elapsed();
    }
    files_.checkpoint().write(to_text(Checkpoint{spec_, tuner_.best()}));
    while (model && !job_.time && model->is_waiting() && replies_ < kMostRepliesAwaited &&
           !is_cancelled())
      hear(*model, std::chrono::milliseconds(100));
  }

  void hear_ranks() {
    const auto next = [&] {
      return to_text(TuningRequest{
          {spec_, tuner_.best()}, job_.cpu.name, space_, mix(job_.seed + ++requests_)});
    };
    for (const std::string& answer : job_.leader->exchange(next)) {
      tuner_.offer(read_schedule(answer));
      ++outcome_.from_ranks;
    }
  }

  [[nodiscard]] std::string best_so_far() const {
    return fmt::format("The best schedule so far{} is\n\n```json\n{}```\n\nDo better.",
                       tuner_.is_measured()
                           ? fmt::format(", at {:.4g} microseconds,", tuner_.least_cost() * 1e6)
                           : "",
                       to_text(tuner_.best()));
  }

  void hear(ModelProposer& model, std::chrono::milliseconds patience) {
    std::string feedback;
    try {
      const std::optional<Proposal> proposal = model.take(patience);
      if (!proposal) return;
      const double seconds = proposal->program
                                 ? admit(*proposal->program)
                                 : tuner_.offer(proposal->schedule.value_or(Schedule()));
      feedback = tuner_.is_measured()
                     ? fmt::format("That takes {:.4g} microseconds.", seconds * 1e6)
                     : "That works.";
    } catch (const Error& error) {
      feedback = fmt::format("That cannot be used: {}.", error.what());
    }
    if (++replies_ < kMostRepliesAwaited || job_.time) model.ask(feedback + " " + best_so_far());
  }

  /// Gives the seconds of a model's kernel, which is run only once it is proved. Throws Error.
  double admit(const x86::Program& program) {
    if (!job_.cpu.features.contains(x86::required_features(program.code)))
      fail("it needs more than {} has", job_.cpu.name);
    Kernel kernel{assemble(spec_, program)};
    const x86::MachineCode& code = kernel.assembled.code;
    kernel.judgement = judge(
        spec_, code,
        {Seconds(std::max(spare_seconds(), 0.01)), job_.threads, job_.cancel, Tests::after_proof});
    if (!kernel.judgement.is_proved()) fail("{}", kernel.judgement.reason);
    const auto times =
        race(spec_, {code, proposed_ ? proposed_->assembled.code : code}, space_.timed_length);
    if (!times) fail("this host cannot time it");
    if (!proposed_ || times->front() < times->back()) proposed_ = std::move(kernel);
    return times->front();
  }

  [[nodiscard]] bool is_faster(const Assembled& a, const Assembled& b) const {
    const auto times = race(spec_, {a.code, b.code}, space_.timed_length);
    return times && times->front() < times->back();
  }

  /// The best schedule, with its instructions reordered in the time that is left.
  Kernel finish() {
    const Schedule schedule = tuner_.finalists(kTimingOfFinalists).front();
    const auto goes_on = [&] {
      job_.on_progress(fmt::format("{}: {:.0f} s, ordering instructions", spec_.name, elapsed()));
      return job_.time && !job_.iterations && tuner_.is_measured() && !is_cancelled() &&
             spare_seconds() > 0;
    };
    return {assemble(spec_, reorder(spec_, generate(make_plan(graph_, schedule), job_.cpu),
                                    space_.timed_length, job_.seed, goes_on)),
            schedule};
  }

  /// The fastest kernel that is proved. A proof may take longer than was planned.
  std::optional<Kernel> choose() {
    constexpr Seconds kLongestWait{300};
    const Schedule plain = first_schedules(graph_, {space_.widest_vectors, 8}).front();
    std::vector kernels{finish()};
    if (earlier_ && earlier_ != kernels[0].schedule &&
        is_faster(build(*earlier_), kernels[0].assembled))
      kernels.insert(kernels.begin(), {build(*earlier_), earlier_});
    for (size_t i = 0; i <= kernels.size(); ++i) {
      Kernel kernel = i < kernels.size() ? kernels[i] : Kernel{build(plain), plain};
      if (proposed_ && (is_cancelled() || is_faster(proposed_->assembled, kernel.assembled))) break;
      job_.on_progress(fmt::format("{}: {:.0f} s, proving", spec_.name, elapsed()));
      kernel.judgement =
          judge(spec_, kernel.assembled.code, {kLongestWait, job_.threads, job_.cancel});
      if (kernel.judgement.is_proved()) return kernel;
      if (outcome_.judgement.reason.empty()) outcome_.judgement = kernel.judgement;
      if (is_cancelled()) break;
    }
    return proposed_;
  }

  void write(const Kernel& kernel) {
    const x86::MachineCode& code = kernel.assembled.code;
    outcome_.judgement = kernel.judgement;
    const auto target = job_.c ? std::optional(job_.c->code) : std::nullopt;
    const Assembled whole = assemble(spec_, wrap(spec_, code, target));
    account_for_wrapper(outcome_.judgement, spec_, code, target.has_value());
    outcome_.features = features_of(code, target);
    outcome_.keeps_earlier = earlier_ && kernel.schedule == earlier_;
    outcome_.schedule = kernel.schedule
                            ? describe(make_plan(graph_, *kernel.schedule))
                            : std::vector<std::string>{"none: the kernel is model-written"};
    outcome_.timing = measure(outcome_, whole.code, job_);
    outcome_.is_slower =
        target && outcome_.timing && outcome_.timing->seconds >= outcome_.timing->baseline.seconds;
    if (outcome_.is_slower) return;
    Record record = record_of(outcome_, code, job_);
    record.schedule = kernel.schedule;
    record.is_guarded = target.has_value();
    outcome_.set_aside = files_.write(record, whole, plot_of(outcome_.timing));
    outcome_.files = files_.paths();
  }

  const Job& job_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Outcome outcome_;
  const tensor::Spec& spec_ = outcome_.spec;
  Graph graph_{spec_};
  Files files_;
  ProofCost proof_{spec_, job_.threads};
  ScheduleSpace space_{
      widest_vectors(job_.cpu),
      job_.time ? proof_.longest_block(std::min(job_.time->count() / 2, kLongestProof)) : 16,
      timed_length(spec_, job_)};
  Tuner tuner_{graph_, job_.cpu, space_, job_.seed};
  std::optional<Schedule> earlier_;  ///< Of the result in the folder.
  std::optional<Kernel> proposed_;   ///< The model's best.
  unsigned replies_ = 0;
  uint64_t requests_ = 0;
};

}  // namespace

Outcome search(const Job& job) { return Search(job).run(); }

}  // namespace supo::kernel
