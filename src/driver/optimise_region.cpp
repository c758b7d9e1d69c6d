#include "baseline/lifted.hpp"
#include "checkpoint/resumable_search.hpp"
#include "driver/explain.hpp"
#include "driver/optimise.hpp"
#include "llm/proposer.hpp"
#include "patch/plan.hpp"
#include "search/scheduler.hpp"
#include "search/seeds.hpp"
#include "semantics/lift.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::driver {
namespace {

using search::Candidate;
using search::Provenance;

/// Compiling lifted code takes a few tenths of a second.
constexpr Seconds kLeastTimeToLift{1.5};
constexpr size_t kMostTimed = 6;

std::optional<TimePoint> end_of_set_up(const RegionTask& task) {
  constexpr Seconds kLeast{0.3};
  if (!task.budget || !task.budget->time) return std::nullopt;
  return after(TimePoint::clock::now(), std::max(*task.budget->time * 0.4, kLeast));
}

class RegionPipeline {
 public:
  RegionPipeline(const SearchInputs& inputs, const Services& services, const RegionTask& task,
                 output::ResultWriter& writer)
      : inputs_(inputs),
        job_(inputs.job),
        services_(services),
        task_(task),
        writer_(writer),
        hurry_(end_of_set_up(task), job_.cancel),
        overdue_(task.deadline, job_.cancel, Seconds(1.2)),
        verifier_(make_verifier(inputs, services, task.ranked.region, hurry_.flag())),
        region_(verifier_.region()) {}

  RegionOutcome run(record::Testcases& used) && {
    // Compilers make only whole functions. Only parts recur often enough to be worth a cache.
    const baseline::Compilers* const compilers = region_.is_whole() ? services_.compilers : nullptr;
    const bool uses_cache = !region_.is_whole() && !region_.has_loop() && task_.budget &&
                            !inputs_.starts.contains(region_.function.name);
    const bool has_begun =
        task_.ranked.weight > 0 && services_.checkpoints.has_begun(region_.key());

    const bool has_other_start = services_.model != nullptr || task_.earlier || has_begun;
    if (task_.ranked.needs_seeds && !has_other_start && seeds(compilers).empty())
      return std::move(outcome_);
    outcome_.target = verifier_.target();
    written_ = outcome_.target.cost;
    admit_earlier();
    outcome_.is_cached = uses_cache && admit_cached();
    if ((task_.budget && !outcome_.is_cached) || has_begun) run_search(compilers);
    deliver_best();
    if (compilers != nullptr && !verifier_.testcases().empty()) compare_with(*compilers);
    explain();
    if (uses_cache && outcome_.statistics && outcome_.statistics->proposals > 0) store_in_cache();
    if (outcome_.improvement && !outcome_.improvement->is_kept)
      writer_.write(outcome_.improvement->artifact);

    if (outcome_.statistics && !job_.testcases.save.empty()) {
      used[region_.key()] = {verifier_.testcases().begin(), verifier_.testcases().end()};
    }
    if (region_.is_whole() && !overdue_.has_rung()) {
      outcome_.limits = cost::find_limits(outcome_.result().program, region_.body.program,
                                          verifier_.testcases(), job_.settings.cpu);
    }
    outcome_.trace = verifier_.trace();
    return std::move(outcome_);
  }

 private:
  void admit_earlier() {
    if (task_.earlier && !verifier_.admit(*task_.earlier))
      written_ = verifier_.finalists().front().cost;
  }

  [[nodiscard]] std::optional<Seconds> time() const {
    return task_.budget ? task_.budget->time : std::nullopt;
  }

  /// What the compilers and the passes propose.
  const std::vector<search::Proposal>& seeds(const baseline::Compilers* compilers) {
    if (seeds_) return *seeds_;
    search::Options options = verifier_.options();
    options.cpu.features = options.cpu.features - region_.placement.excluded;
    seeds_.emplace();
    if (compilers != nullptr && options.uses("compilers")) seeds_ = compilers->seeds_for(region_);
    std::ranges::move(search::run_passes(region_, options, *seeds_,
                                         job_.budget.time ? hurry_.flag() : job_.cancel),
                      std::back_inserter(*seeds_));
    if (compilers == nullptr && options.uses("lift") && time() >= kLeastTimeToLift)
      std::ranges::move(baseline::compile_lifted(region_, options.cpu, hurry_.flag()),
                        std::back_inserter(*seeds_));
    return *seeds_;
  }

  /// Whether the cache leaves nothing to search for.
  bool admit_cached() try {
    const auto [code, is_exhausted] = services_.cache.find(verifier_, *task_.budget);
    if (!code) return is_exhausted;
    const x86::Program rewrite = semantics::decode_modelled(*code);
    return !verifier_.admit({rewrite, {Provenance::Kind::cache}}, {.cancel = overdue_.flag()}) &&
           is_exhausted && verifier_.ranking().is_gain(verifier_.finalists().front().cost);
  } catch (const Error&) {
    return false;
  }

  void store_in_cache() {
    std::optional<x86::MachineCode> best;
    if (outcome_.improvement) best = outcome_.improvement->artifact.body.code;
    services_.cache.store(verifier_, *outcome_.statistics, best);
  }

  void add_users_rewrite(const x86::Program& rewrite) {
    const std::string name = job_.start_from.filename();
    const search::Proposal proposal{rewrite, {Provenance::Kind::seed, name}};
    if (const auto rejection = verifier_.admit(proposal, {.cancel = overdue_.flag()})) {
      services_.warnings.add(fmt::format("the rewrite of {} in {} is no result as it stands: {}",
                                         region_.function.name, name, describe(*rejection)));
    }
    if (const auto rejection = verifier_.add_seed(proposal, true)) {
      services_.warnings.add(
          rejection->kind == search::Rejection::Kind::fails_testcase
              ? fmt::format("the search will try to repair {}", name)
              : fmt::format("the search cannot start from {}: {}", name, rejection->reason));
    }
  }

  void run_search(const baseline::Compilers* compilers) try {
    verifier_.problem();
    checkpoint::ResumableSearch resumable(services_.checkpoints, verifier_, services_.warnings,
                                          job_.cancel);
    const auto start = inputs_.starts.find(region_.function.name);
    if (start != inputs_.starts.end() && start->second.place == region_.place)
      add_users_rewrite(start->second.program);
    std::optional<search::Budget> budget =
        task_.budget ? resumable.remainder(*task_.budget) : std::nullopt;
    if (!budget) {
      outcome_.statistics = resumable.spent();
      return;
    }
    for (const search::Proposal& seed : seeds(compilers)) {
      if (!overdue_.has_rung()) verifier_.add_seed(seed);
    }
    // A search that starts afresh goes the same way whatever the folder holds.
    if (task_.earlier && job_.checkpoints.resume) verifier_.add_seed(*task_.earlier);
    if (budget->time) charge_set_up(*budget);

    llm::Bandit bandit(resumable.prompts());
    const std::unique_ptr<search::AsyncProposer> model = make_model(bandit, *budget);
    const auto save = [&](const search::Statistics& so_far, checkpoint::State state) {
      resumable.prompts() = bandit.arms();
      resumable.update(so_far, state);
    };
    search::Scheduler scheduler(job_.settings.seed);
    const bool reorders = budget->time && verifier_.options().uses("schedule");
    const search::Observer observer{[&](const search::Statistics& so_far) {
                                      save(so_far, checkpoint::State::running);
                                      return goes_on(so_far);
                                    },
                                    job_.cancel, model.get(), reorders ? &scheduler : nullptr};
    outcome_.statistics = job_.leader != nullptr ? job_.leader->search(verifier_, *budget, observer,
                                                                       services_.warnings)
                                                 : search::search(verifier_, *budget, observer);
    writer_.cancel();
    save(*outcome_.statistics,
         job_.is_cancelled() ? checkpoint::State::interrupted : checkpoint::State::done);
  } catch (const Unsupported& unsupported) {
    writer_.cancel();
    outcome_.reason = unsupported.what();
  }

  /// Takes from the time what has been used, and a little for timing the result.
  void charge_set_up(search::Budget& budget) const {
    const Seconds time = budget.time.value_or(Seconds());
    const Seconds used = TimePoint::clock::now() - start_;
    budget.time = std::max(time - used - std::min(time / 20, Seconds(0.5)),
                           std::min(time / 4, Seconds(0.25)));
    budget.earlier_time += used;
  }

  [[nodiscard]] std::unique_ptr<search::AsyncProposer> make_model(
      llm::Bandit& bandit, const search::Budget& budget) const {
    if (services_.model == nullptr) return nullptr;
    const bool is_in_vain = budget.time && !services_.model->may_answer_within(*budget.time);
    if (is_in_vain && job_.settings.model_weight < 1) return nullptr;
    return llm::make_proposer(*services_.model, bandit, background_of(inputs_, region_.function),
                              job_.llm.parallel);
  }

  /// Reports the progress, and has a new best rewrite written.
  bool goes_on(const search::Statistics& so_far) {
    const std::vector<Candidate> finalists = verifier_.finalists();
    const search::Ranking ranking = verifier_.ranking();
    const bool has_gain = !finalists.empty() && ranking.is_gain(finalists[0].cost);
    const Candidate& best = has_gain ? finalists[0] : verifier_.target();
    if (ranking.is_better(best.cost, written_) &&
        writer_.write_later(region_, best, verifier_.options())) {
      written_ = best.cost;
    }
    services_.report({"searching", region_.place, so_far, ranking.reference, best.cost});
    const bool is_in_vain = task_.patience && !has_gain && so_far.seconds > task_.patience->count();
    const bool is_enough =
        job_.stop_at && region_.is_whole() && best.cost.instructions <= *job_.stop_at;
    return !is_in_vain && !is_enough;
  }

  void report(std::string_view step, const Candidate& best) const {
    services_.report({step, region_.place, outcome_.statistics.value_or(search::Statistics()),
                      outcome_.target.cost, best.cost});
  }

  void deliver_best() {
    std::vector<Candidate> finalists = verifier_.finalists();
    const search::RegionTimer& timer = verifier_.timer();
    if (!finalists.empty() && !timer.why_untimed()) report("timing", finalists[0]);
    // The best of many timings was lucky too, so the first few are timed again, side by side.
    const size_t count = !timer.steers()       ? finalists.size()
                         : outcome_.statistics ? std::min(finalists.size(), kMostTimed)
                                               : 0;
    const Seconds usual = std::clamp(time().value_or(Seconds(5)) / 10, Seconds(0.1), Seconds(0.4));
    verifier_.measure(std::span(finalists).first(count), region_.body.program,
                      {.cancel = overdue_.flag(), .usual_time = usual});
    const search::Ranking ranking = verifier_.ranking();
    if (timer.steers()) ranking.sort(finalists);
    if (outcome_.is_cached) outcome_.reason = "an earlier search found nothing cheaper";
    if (outcome_.statistics)
      outcome_.reason = explain_no_gain(*outcome_.statistics, finalists, ranking);
    for (const Candidate& finalist : finalists) {
      if (deliver(finalist)) return;
    }
  }

  /// Makes it the result if it is a gain, its assembled bytes are proved, and it can be patched in.
  bool deliver(Candidate rewrite) try {
    const search::Ranking ranking = verifier_.ranking();
    const bool is_kept = rewrite.provenance.kind == Provenance::Kind::earlier && task_.earlier &&
                         search::is_same_code(rewrite.program, task_.earlier->program);
    const bool lacks_timing = !rewrite.cost.timing && ranking.objective != cost::Objective::size &&
                              verifier_.timer().can_time(rewrite.program);
    if (!ranking.is_gain(rewrite.cost) || (lacks_timing && !is_kept)) return false;
    report("proving", rewrite);
    output::Artifact artifact = writer_.artifact_of(region_, rewrite, verifier_.options(),
                                                    is_kept ? nullptr : overdue_.flag());
    const patch::Splice splice = patch::try_out(inputs_.input.file, artifact.record);
    artifact.record.counts_jump =
        splice.is_whole && splice.is_moved && inputs_.input.file.object().is_linked();

    rewrite.program = artifact.body.program;
    if (region_.is_whole())
      rewrite.cost.bytes = static_cast<unsigned>(artifact.body.code.bytes.size());
    outcome_.improvement = {rewrite,
                            std::move(artifact),
                            ranking.speedup(rewrite.cost),
                            ranking.saving(rewrite.cost, outcome_.share),
                            verifier_.timer().why_untimed().value_or("this host cannot run it"),
                            is_kept};
    return true;
  } catch (const Unsupported& unsupported) {
    if (!outcome_.improvement)
      outcome_.reason = fmt::format("a better rewrite was found, but {}", unsupported.what());
    return false;
  }

  void compare_with(const baseline::Compilers& compilers) {
    report("timing", outcome_.result());
    const auto compare_result = [&] {
      return compare(compilers, verifier_, outcome_.result(), overdue_.flag());
    };
    baseline::Comparison comparison = compare_result();
    if (deliver_if_faster(comparison.best)) comparison = compare_result();
    if (outcome_.improvement && verifier_.options().uses("compilers") &&
        comparison.is_beaten(job_.settings.objective) && !comparison.provenance.is_unchanged) {
      outcome_.improvement.reset();
      outcome_.reason = explain_defeat(comparison);
      comparison = compare_result();
    }
    if (outcome_.improvement) outcome_.improvement->rewrite.provenance = comparison.provenance;
    outcome_.comparison = std::move(comparison);
  }

  /// A search that goes by estimates may pass over a compiler's code that measures faster.
  bool deliver_if_faster(const baseline::Baseline& best) {
    Candidate code = best.code;
    if (!code.cost.timing || best.speedup >= 1 || !verifier_.options().uses("compilers") ||
        job_.settings.objective == cost::Objective::size || job_.is_cancelled() ||
        search::is_same_code(code.program, region_.body.program)) {
      return false;
    }
    const proof::Limits limits{.timeout = time() ? Seconds(0.6) : Seconds(4),
                               .cancel = overdue_.flag()};
    if (verifier_.prove(code.program, limits, &code.relation)) return false;
    code.cost.timing.reset();
    verifier_.measure({&code, 1}, region_.body.program,
                      {.cancel = overdue_.flag(), .usual_time = Seconds(0.1)});
    return deliver(code);
  }

  void explain() {
    if (!outcome_.improvement) return;
    const Improvement& improvement = *outcome_.improvement;
    outcome_.is_cached |= improvement.rewrite.provenance.kind == Provenance::Kind::cache;
    outcome_.reason = explain_gain(improvement.rewrite.cost, verifier_.ranking());
    if (const auto& comparison = outcome_.comparison) {
      outcome_.reason += qualify_gain(improvement.rewrite, *comparison, job_.settings.objective);
    }
    if (improvement.is_kept) {
      outcome_.reason += "; kept from an earlier run, and proved again";
    } else if (outcome_.is_cached) {
      outcome_.reason += "; from an earlier search, and proved again";
    }
  }

  const SearchInputs& inputs_;
  const SearchJob& job_;
  const Services& services_;
  const RegionTask& task_;
  output::ResultWriter& writer_;
  const TimePoint start_ = TimePoint::clock::now();
  const Alarm hurry_;    ///< The set-up has had its share of the time.
  const Alarm overdue_;  ///< There is time for nothing more.
  search::Verifier verifier_;
  const region::Region& region_;
  RegionOutcome outcome_{region_, task_.ranked.share};
  std::optional<std::vector<search::Proposal>> seeds_;
  search::PerformanceCost written_;  ///< Of the best that is on the disk.
};

}  // namespace

RegionOutcome optimise_region(const SearchInputs& inputs, const Services& services,
                              const RegionTask& task, output::ResultWriter& writer,
                              record::Testcases& used) {
  return RegionPipeline(inputs, services, task, writer).run(used);
}

}  // namespace supo::driver
