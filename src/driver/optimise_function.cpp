#include "driver/budget.hpp"
#include "driver/explain.hpp"
#include "driver/optimise.hpp"
#include "output/evidence.hpp"
#include "semantics/lift.hpp"
#include "support/error.hpp"

namespace supo::driver {
namespace {

using Outcomes = std::vector<RegionOutcome>;

/// Of improved regions on the two sides that overlap, the side that saves more stays, and on a tie
/// the earlier one.
void merge(Outcomes& tried, Outcomes earlier) {
  const auto overlaps = [](const Outcomes& others) {
    return [&others](const RegionOutcome& one) {
      return one.improvement && std::ranges::any_of(others, [&](const RegionOutcome& other) {
               return other.improvement && overlap(one.region.place, other.region.place);
             });
    };
  };
  const auto saving = [&](const Outcomes& side, const Outcomes& others) {
    double sum = 0;
    for (const RegionOutcome& each : side) {
      if (each.improvement && overlaps(others)(each)) sum += each.improvement->saving;
    }
    return sum;
  };
  if (saving(tried, earlier) > saving(earlier, tried)) {
    std::erase_if(earlier, overlaps(tried));
  } else {
    std::erase_if(tried, overlaps(earlier));
  }
  std::ranges::move(earlier, std::back_inserter(tried));
}

void add(search::Candidate& total, const search::Candidate& part) {
  total.cost.instructions += part.cost.instructions;
  total.cost.bytes += part.cost.bytes;
  total.cost.cycles.latency += part.cost.cycles.latency;
  total.cost.cycles.throughput += part.cost.cycles.throughput;
  if (part.provenance.is_model()) total.provenance = part.provenance;
}

/// A search may take a tenth more than its time, or two seconds. Some of that is left for writing.
Seconds grace_after(Seconds time) { return 0.7 * std::max(time / 10, Seconds(2)); }

class FunctionPipeline {
 public:
  FunctionPipeline(const SearchInputs& inputs, const Services& services,
                   const binary::Function& function)
      : inputs_(inputs),
        job_(inputs.job),
        services_(services),
        plan_(make_plan(inputs, function)),
        outcome_{.function = function, .contract = plan_.contract},
        original_{inputs.input.file, function, plan_.contract, inputs.input.source.get()},
        files_(job_.out, function.name, inputs.in_use()) {}

  Outcome run(std::optional<search::Budget> budget) && {
    if (budget && budget->time)
      deadline_ = after(start_, *budget->time + grace_after(*budget->time));
    const std::vector<record::Record> earlier = prove_earlier_records();
    if (budget && budget->time)
      *budget->time =
          std::max<Seconds>(*budget->time - (TimePoint::clock::now() - start_), *budget->time / 4);
    summarise(optimise_regions(budget, earlier));
    if (services_.compilers != nullptr && outcome_.is_in_parts() && !outcome_.comparison)
      compare_whole();
    deliver(!earlier.empty());
    write_evidence();
    warn_of_unused_options();
    return std::move(outcome_);
  }

 private:
  /// Gives those in the output folder that hold under this run's options.
  std::vector<record::Record> prove_earlier_records() {
    std::vector<record::Record> valid;
    for (const record::Record& record : files_.read_records()) {
      try {
        const auto overlaps = [&](const record::Record& other) {
          return overlap(other.window, record.window);
        };
        if (std::ranges::any_of(valid, overlaps)) fail("two of its records overlap");
        region::Region region =
            region::load(original_.file, original_.function, plan_.contract, record.window);
        x86::Program rewrite = semantics::decode_modelled(record.rewrite.machine_code);
        const bool is_other_code = record.target.machine_code.bytes != region.body.code.bytes;
        proof::Limits limits{.cancel = job_.cancel, .relation = record.relation};
        if (is_other_code) limits.effort = 2;
        if (const auto rejection = search::Verifier(region, job_.settings).prove(rewrite, limits)) {
          fail("{}", is_other_code ? "it is for other code" : describe(*rejection));
        }
        earlier_.push_back(
            {.ranked = {std::move(region)},
             .earlier = {
                 {std::move(rewrite), {search::Provenance::Kind::earlier}, record.relation}}});
        valid.push_back(record);
      } catch (const Error& error) {
        if (job_.is_cancelled()) fail<Unsupported>("the search was interrupted");
        why_set_aside_ = error.what();
      }
    }
    return valid;
  }

  /// The whole, then the parts if that gains nothing, then the earlier results in other places.
  Outcomes optimise_regions(std::optional<search::Budget> budget,
                            const std::vector<record::Record>& earlier) {
    output::ResultWriter writer(files_, original_, earlier);
    Outcomes tried;
    if (plan_.whole) tried.push_back(optimise_whole(*plan_.whole, budget, writer));
    if (plan_.has_parts && plan_.whole && plan_.whole->needs_seeds && !tried[0].improvement &&
        !tried[0].statistics) {
      tried.clear();
    }
    if (plan_.has_parts &&
        (tried.empty() || (!tried[0].improvement && !job_.is_cancelled() && budget))) {
      optimise_parts(budget, writer, tried);
      // A loop that has gained nothing would be counted again with its windows.
      if (tried.size() > 1 && job_.target.region) tried.erase(tried.begin());
    }
    Outcomes kept;
    for (RegionTask& task : std::exchange(earlier_, {})) {
      task.ranked.share = share_of(task.ranked.region);
      if (RegionOutcome done = optimise(task, writer); done.improvement)
        kept.push_back(std::move(done));
    }
    merge(tried, std::move(kept));
    return tried;
  }

  double share_of(const region::Region& region) {
    if (region.is_whole()) return 1;
    const double time = time_in(inputs_, region);
    return time / std::max(parts().time, time + 1e-9);
  }

  /// If parts may follow, it gives up after half the time, and leaves in `budget` what is theirs.
  RegionOutcome optimise_whole(RankedRegion whole, std::optional<search::Budget>& budget,
                               output::ResultWriter& writer) {
    constexpr Seconds kLeastTime{0.05};
    whole.share = share_of(whole.region);
    if (!plan_.has_parts || !budget || !budget->time) return optimise({whole, budget}, writer);
    const Seconds time = *budget->time;
    const auto start = services_.checkpoints.now();
    RegionOutcome done = optimise({whole, budget, patience_for(time)}, writer);
    budget->time = time - (services_.checkpoints.now() - start);
    if (*budget->time < kLeastTime && done.statistics) budget.reset();
    return done;
  }

  /// A model takes long over its first answer.
  [[nodiscard]] Seconds patience_for(Seconds time) const {
    return time * (services_.model != nullptr ? 0.9 : 0.5);
  }

  void optimise_parts(const std::optional<search::Budget>& budget, output::ResultWriter& writer,
                      Outcomes& tried) {
    BudgetSplitter splitter(budget, [&] { return services_.checkpoints.now(); });
    std::vector<double> weights;
    for (const RankedRegion& part : parts().ranked) weights.push_back(part.weight);
    for (size_t i = 0; i < weights.size(); ++i) {
      const RankedRegion& part = parts().ranked[i];
      const auto covers = [&](const RegionOutcome& it) {
        return it.improvement && overlap(it.region.place, part.region.place);
      };
      if (std::ranges::any_of(tried, covers)) continue;
      const auto share =
          job_.is_cancelled() ? std::nullopt : splitter.share(std::span(weights).subspan(i));
      if (!share && !services_.checkpoints.has_begun(part.region.key())) continue;
      RegionTask task{part, share};
      if (part.needs_seeds && share && share->time) task.patience = patience_for(*share->time);
      RegionOutcome done = optimise(task, writer);
      if (done.statistics) splitter.spend(done.statistics->proposals);
      // A loop that has gained nothing would be counted again with its windows.
      if (done.improvement || !part.needs_seeds) tried.push_back(std::move(done));
    }
  }

  RegionOutcome optimise(RegionTask task, output::ResultWriter& writer) {
    const auto same = std::ranges::find_if(earlier_, [&](const RegionTask& each) {
      return each.ranked.region.place == task.ranked.region.place;
    });
    if (same != earlier_.end()) {
      task.earlier = same->earlier;
      earlier_.erase(same);
    }
    task.deadline = deadline_;
    RegionOutcome done = optimise_region(inputs_, services_, task, writer, outcome_.testcases);
    if (done.statistics) outcome_.statistics += *done.statistics;
    return done;
  }

  const Parts& parts() {
    try {
      const bool with_loops = !plan_.whole && job_.mode == Mode::automatic;
      if (!parts_) parts_ = choose_parts(inputs_, original_.function, plan_.contract, with_loops);
      std::erase_if(parts_->ranked, [&](const RankedRegion& part) {
        return plan_.whole && !overlap(plan_.whole->region.place, part.region.place);
      });
    } catch (const Unsupported& unsupported) {
      why_no_parts_ = unsupported.what();
      parts_.emplace();
    }
    return *parts_;
  }

  /// The outcome is that of the whole function, unless that is no gain and a part was searched.
  void summarise(Outcomes tried) {
    const auto is_whole = [](const RegionOutcome& each) { return each.region.is_whole(); };
    const auto whole = std::ranges::find_if(tried, is_whole);
    outcome_.reason = whole != tried.end() ? whole->reason : plan_.obstacle;
    if (whole != tried.end()) {
      if (whole->status() != Outcome::Status::skipped) take_whole(*whole);
      tried.erase(whole);
    }
    if (outcome_.improved() == 0 && (!tried.empty() || (parts_ && plan_.has_parts)))
      take_parts(std::move(tried));
    if (outcome_.statistics.is_blocked_by_sharing) {
      outcome_.reason +=
          "; there is cheaper code that changes the accesses to memory, which --no-keep-accesses "
          "allows if no other thread or device uses it";
    }
  }

  void take_whole(const RegionOutcome& whole) {
    outcome_.regions = {whole};
    outcome_.before = whole.target;
    outcome_.after = whole.result();
    outcome_.speedup = whole.improvement ? whole.improvement->speedup : 1;
    outcome_.comparison = whole.comparison;
    outcome_.limits = whole.limits;
  }

  void take_parts(Outcomes tried) {
    if (std::ranges::count(tried, Outcome::Status::skipped, &RegionOutcome::status) ==
        std::ssize(tried)) {
      outcome_.reason += outcome_.reason.empty() ? "" : "; ";
      outcome_.reason += !tried.empty()
                             ? "no window can be searched; for the first, " + tried[0].reason
                         : parts().ranked.empty() ? why_no_parts_
                                                  : "the search was interrupted";
      return;
    }
    outcome_.regions = std::move(tried);
    outcome_.before = outcome_.after = {};
    double time_left = 1;
    for (const RegionOutcome& part : outcome_.regions) {
      add(outcome_.before, part.target);
      add(outcome_.after, part.result());
      if (part.improvement) time_left -= part.share * (1 - 1 / part.improvement->speedup);
    }
    outcome_.speedup = 1 / time_left;
    const std::string of_whole =
        outcome_.improved() == 0 && plan_.whole && !outcome_.statistics.undecided_reason.empty()
            ? "; undecided: " + outcome_.statistics.undecided_reason
            : "";
    outcome_.reason =
        explain_parts(outcome_, std::max(parts().count, outcome_.regions.size())) + of_whole;
    if (outcome_.improved() == 0) return;
    // These describe the target, which is no longer the result.
    outcome_.comparison.reset();
    outcome_.limits.reset();
  }

  [[nodiscard]] std::vector<output::Artifact> improved_artifacts() const {
    std::vector<output::Artifact> artifacts;
    for (const RegionOutcome& each : outcome_.regions) {
      if (each.improvement) artifacts.push_back(each.improvement->artifact);
    }
    return artifacts;
  }

  void deliver(bool has_earlier) {
    const std::vector<output::Artifact> artifacts = improved_artifacts();
    const std::string& name = original_.function.demangled;
    if (artifacts.empty() && why_set_aside_.empty()) {
      files_.restore();
      if (has_earlier)
        warn("the earlier result for {} is no gain in this search, but is still proved and stays",
             name);
      return;
    }
    const output::Result result =
        artifacts.empty() ? output::Result() : package(artifacts, original_);
    outcome_.files = files_.write(result);
    outcome_.link_obstacle = result.link_obstacle;
    if (original_.source != nullptr && !artifacts.empty()) {
      outcome_.link_advice = link_advice(result, outcome_.files, original_);
    }
    for (RegionOutcome& each : outcome_.regions) {
      if (each.improvement) each.improvement->record_file = files_.record(each.region.place);
    }
    if (!why_set_aside_.empty() && !files_.set_aside().empty()) {
      warn("the earlier result for {} is now in {}, since in this search {}", name,
           files_.set_aside().string(), why_set_aside_);
    }
    if (const auto& obstacle = files_.obstacle()) {
      warn("the result for {} is in {}, so as not to overwrite {}", name,
           files_.record().parent_path().string(), *obstacle);
    }
  }

  /// Compares a function that was searched in parts with the compilers' code, if it can be run.
  void compare_whole() try {
    const std::vector<output::Artifact> artifacts = improved_artifacts();
    const output::Result result =
        artifacts.empty() ? output::Result() : package(artifacts, original_);
    if (job_.is_cancelled() || (outcome_.improved() > 0 && result.object.empty())) return;
    const Alarm overdue(deadline_, job_.cancel);
    const std::atomic<bool> hurry = deadline_.has_value();
    search::Verifier verifier =
        make_verifier(inputs_, services_,
                      region::load(original_.file, original_.function, plan_.contract), &hurry);
    x86::Program program = verifier.target().program;
    if (!result.object.empty()) {
      const binary::File written = binary::File::from_bytes("the result", result.object);
      program = region::load_body(written, written.find(original_.function.name)).program;
    }
    outcome_.comparison = compare(*services_.compilers, verifier,
                                  {program, verifier.estimate(program)}, overdue.flag());
    if (artifacts.empty() || !outcome_.comparison->is_beaten(job_.settings.objective)) return;
    const std::string reason = explain_defeat(*outcome_.comparison);
    Outcomes parts = std::move(outcome_.regions);
    for (RegionOutcome& part : parts) {
      if (std::exchange(part.improvement, {})) part.reason = reason;
    }
    take_parts(std::move(parts));
    outcome_.reason = reason;
    outcome_.comparison.reset();
  } catch (const Unsupported&) {
    return;  // The report says that there is no comparison.
  }

  /// A rewrite that was kept or cached has the evidence of the search that found it.
  void write_evidence() const {
    search::Options settings = job_.settings;
    settings.threads = job_.threads();
    const auto model =
        services_.model != nullptr ? std::optional(services_.model->name()) : std::nullopt;
    for (const RegionOutcome& each : outcome_.regions) {
      if (!each.improvement || each.improvement->is_kept || !each.statistics) continue;
      const Improvement& improvement = *each.improvement;
      record::Evidence evidence =
          output::make_evidence(improvement.artifact.record, each.target.cost, improvement.rewrite,
                                *each.statistics, each.trace, settings, model);
      evidence.gain = each.reason;
      evidence.why_untimed = improvement.why_untimed;
      try {
        files_.write_evidence(each.region.place, evidence);
      } catch (const Error& error) {
        warn("`supo report` will have no charts: {}", error.what());
      }
    }
  }

  void warn_of_unused_options() const {
    const binary::Function& function = original_.function;
    if (outcome_.is_in_parts() && !plan_.contract.preconditions.empty()) {
      warn("--assume speaks of the entry of {}, so its windows were searched and proved without it",
           function.demangled);
    }
    if (inputs_.starts.contains(function.name) && !plan_.whole && !job_.is_cancelled()) {
      warn("--start-from was not used, as {} was not searched as a whole", function.demangled);
    }
  }

  template <typename... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) const {
    services_.warnings.add(fmt::format(format, std::forward<Args>(args)...));
  }

  const TimePoint start_ = TimePoint::clock::now();
  std::optional<TimePoint> deadline_;
  const SearchInputs& inputs_;
  const SearchJob& job_;
  const Services& services_;
  const Plan plan_;
  Outcome outcome_;
  const output::Original original_;
  output::ResultFiles files_;
  std::vector<RegionTask> earlier_;  ///< For the earlier rewrites that are yet to be assessed.
  std::string why_set_aside_;        ///< If an earlier record does not hold.
  std::optional<Parts> parts_;
  std::string why_no_parts_ = "it has no window that is worth a search";
};

}  // namespace

Outcome optimise_function(const SearchInputs& inputs, const Services& services,
                          const binary::Function& function,
                          std::optional<search::Budget> budget) try {
  if (inputs.job.is_cancelled()) fail<Unsupported>("the search was interrupted");
  return FunctionPipeline(inputs, services, function).run(budget);
} catch (const Unsupported& unsupported) {
  return {.function = function, .reason = unsupported.what()};
}

}  // namespace supo::driver
