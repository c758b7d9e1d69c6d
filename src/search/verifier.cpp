#include "search/verifier.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

#include "cost/distance.hpp"
#include "prover/bounds.hpp"
#include "prover/memo.hpp"
#include "sandbox/preconditions.hpp"
#include "search/estimate.hpp"
#include "search/polish.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::search {
namespace {

constexpr size_t kMostSeeds = 40;
constexpr size_t kMostChainSeeds = 8;
constexpr size_t kMostCounterexamplesKept = 64;
/// Each attempt at a rewrite gets four times the effort of the one before.
constexpr double kFirstEffort = 0.5;
constexpr double kEffortFactorOfSeed = 32;
constexpr Seconds kFirstTime{3};
constexpr unsigned kMostAttempts = 4;
constexpr unsigned kMostAttemptsWithoutClock = 2;
/// A model's program is rare and dear, so its proof gets all the effort at once.
constexpr double kEffortForModel = 30;
constexpr Seconds kTimeForModel{30};
constexpr double kRepeatableEffortForModel = 8;
constexpr Seconds kQuickTiming{0.08};
/// A wrong program is worth repairing if it has at most this share of a random one's distance.
constexpr float kNearMiss = 0.9F;
/// For a region that cannot be timed, a smaller gain is within the error of the estimate.
constexpr double kLeastUntimedSpeedup = 1.05;

float score_of_target(const Problem& problem, Evaluator& evaluator) {
  const std::vector<const Line*> lines = pointers_to(problem.lines);
  evaluator.load(lines);
  evaluator.measure();
  return Scorer(problem).score(lines, evaluator.listing(), evaluator.backward_jumps());
}

/// For a verdict that is no refutation.
std::string why_not_admitted(const proof::Verdict& verdict) {
  if (std::holds_alternative<proof::Unknown>(verdict)) return reason(verdict);
  return fmt::format("it is only {0}, which needs --accept {0}", name(verdict));
}

/// A rewrite may keep the target's instructions, and add those that only pass control.
std::optional<std::string> why_not_permitted(const x86::Program& target,
                                             const x86::Program& rewrite, const Options& options) {
  const x86::Features missing = x86::required_features(rewrite.code) - options.cpu.features -
                                x86::required_features(target.code);
  if (!missing.empty()) {
    return fmt::format("it needs {}, which {} lacks", join(missing.names(), " "), options.cpu.name);
  }
  for (const x86::Instruction& instruction : rewrite.code) {
    const x86::Mnemonic mnemonic = instruction.mnemonic();
    if (!options.allows(mnemonic) && instruction.form().flow == x86::Flow::next &&
        mnemonic != ZYDIS_MNEMONIC_VZEROUPPER &&
        std::ranges::count(target.code, mnemonic, &x86::Instruction::mnemonic) == 0) {
      const bool is_slow =
          options.allow.empty() && std::ranges::count(options.avoided, mnemonic) != 0;
      return fmt::format("it uses {}, which {}", x86::name(mnemonic),
                         is_slow ? "is slow on some processors of " + options.cpu.name
                                 : "--allow or --deny rules out");
    }
  }
  return std::nullopt;
}

}  // namespace

Verifier::Tester::Tester(Verifier& verifier)
    : problem(verifier.region_, verifier.options_, verifier.tests_ ? &*verifier.tests_ : nullptr,
              verifier.timer_.long_inputs(), verifier.hurry_),
      evaluator(problem),
      queue(problem.options, score_of_target(problem, evaluator)) {}

Verifier::Verifier(region::Region region, Options options, std::optional<TestSet> tests,
                   const std::atomic<bool>* hurry)
    : region_(std::move(region)),
      options_(std::move(options)),
      tests_(std::move(tests)),
      needs_profile_(needs_profile(region_)),
      hurry_(hurry) {
  // A bound on the rounds would only let in a loop that a part of a function never had.
  if (!region_.is_whole() && !region_.has_loop()) options_.accept = {};
}

Verifier::Tester& Verifier::tester() {
  try {
    if (!tester_ && !obstacle_) tester_ = std::make_unique<Tester>(*this);
  } catch (const Unsupported& unsupported) {
    obstacle_ = unsupported.what();
  }
  if (obstacle_) throw Unsupported(*obstacle_);
  return *tester_;
}

std::span<const sandbox::Testcase> Verifier::testcases() try {
  return problem().testcases;
} catch (const Unsupported&) {
  return {};
}

Verifier::Trial Verifier::run_testcases(const Proposal& proposal) {
  auto& [problem, evaluator, queue] = tester();
  Trial trial;
  Entry& entry = trial.entry;
  entry.lineage = std::make_shared<Ancestor>(proposal.provenance);
  entry.candidate.provenance = proposal.provenance;
  entry.candidate.relation = proposal.relation;
  if (problem.has_own_table(proposal.program)) {
    entry.has_lines = false;
    entry.candidate.program = polish(proposal.program, problem.contract);
    const PerformanceCost cost = estimate(entry.candidate.program);
    entry.estimate = entry.score = options_.objective == cost::Objective::size
                                       ? static_cast<float>(cost.instructions)
                                       : cost.cycles.of(options_.objective);
    return trial;
  }
  try {
    entry.lines = problem.adopt(proposal.program);
  } catch (const Unsupported& unsupported) {
    return {.rejection = Rejection{.reason = unsupported.what()}};
  }
  entry.candidate.program = problem.finish(entry.lines);
  const std::vector<const Line*> lines = pointers_to(entry.lines);
  const std::scoped_lock lock(evaluator_mutex_);
  if (!evaluator.load(lines)) return {.rejection = Rejection{.reason = "it cannot be run"}};
  trial.distance = evaluator.measure();
  const float backward_jumps = evaluator.backward_jumps();
  if (trial.distance != 0 || !evaluator.passes_held_out()) {
    trial.rejection = {Rejection::Kind::fails_testcase};
  } else {
    entry.estimate = entry.score =
        Scorer(problem).score(lines, evaluator.listing(), backward_jumps);
  }
  return trial;
}

std::optional<Rejection> Verifier::test(const x86::Program& program) {
  return run_testcases({program}).rejection;
}

std::optional<Rejection> Verifier::prove(const x86::Program& program, proof::Limits limits,
                                         std::vector<std::string>* relation) const {
  const x86::Program& original = region_.body.program;
  if (auto why = why_not_permitted(original, program, options_)) return {{.reason = *why}};
  limits.bound = options_.bound;
  const proof::Result result = prove_once(original, program, region_.contract, limits);
  const proof::Verdict& verdict = result.verdict;
  if (relation != nullptr) *relation = result.relation;
  if (options_.accept.admits(verdict)) return std::nullopt;
  if (const auto* const refuted = std::get_if<proof::Refuted>(&verdict)) {
    return {{Rejection::Kind::refuted, refuted->reason, refuted->counterexample}};
  }
  return {{Rejection::Kind::undecided, why_not_admitted(verdict)}};
}

PerformanceCost Verifier::estimate(const x86::Program& program) {
  if (!needs_profile_) return search::estimate(region_, program, options_.cpu);
  const std::span<const sandbox::Testcase> long_inputs = timer_.long_inputs();
  return search::estimate(region_, program, options_.cpu,
                          long_inputs.empty() ? testcases() : long_inputs);
}

void Verifier::measure(std::span<Candidate> candidates, const x86::Program& reference,
                       const cost::TimingLimits& limits) {
  if (!candidates.empty()) timer_.measure(candidates, reference, testcases(), limits);
}

const Candidate& Verifier::target() {
  if (!target_) target_ = {region_.body.program, estimate(region_.body.program)};
  return *target_;
}

Ranking Verifier::ranking() {
  return {options_.objective, target().cost,
          region_.contract.owns_frame ? 1 : kLeastUntimedSpeedup};
}

void Verifier::enqueue(Entry entry) {
  ProofQueue& queue = tester().queue;
  entry.score = calibration_.expected(entry.estimate, entry.lineage);
  entry.candidate.found_after = seconds();
  const std::scoped_lock lock(mutex_);
  if (!queue.push(std::move(entry))) ++statistics_.no_cheaper;
  if (!queue.empty()) arrived_.notify_one();
}

void Verifier::submit(ScoredRewrite rewrite) {
  const float estimate = rewrite.score;
  enqueue({std::move(rewrite), estimate});
}

void Verifier::submit(const Proposal& proposal) {
  Trial trial = run_testcases(proposal);
  if (!trial.rejection) enqueue(std::move(trial.entry));
}

std::optional<Rejection> Verifier::add_seed(const Proposal& proposal, bool repairs) {
  if (options_.preset == Preset::stoke) return {{.reason = "the preset takes no seeds"}};
  auto [entry, distance, rejection] = run_testcases(proposal);
  if (!rejection) {
    entry.is_seed = true;
    const auto place = std::ranges::upper_bound(seeds_, entry.score, {}, &Entry::score);
    seeds_.insert(place, std::move(entry));
    if (seeds_.size() > kMostSeeds) seeds_.pop_back();
    choose_chain_seeds();
  } else if (repairs && rejection->kind == Rejection::Kind::fails_testcase) {
    programs_.add_repair(std::move(entry));
  }
  return rejection;
}

void Verifier::choose_chain_seeds() {
  chain_seeds_.clear();
  for (const Entry& seed : seeds_) {
    if (seed.has_lines && chain_seeds_.size() < kMostChainSeeds) chain_seeds_.push_back(seed);
  }
}

Review Verifier::offer(std::span<const x86::Program> builds, const std::vector<std::string>& hints,
                       const std::atomic<bool>* cancel) {
  const proof::Limits limits{
      .timeout = options_.is_repeatable ? std::nullopt : std::optional(kTimeForModel),
      .effort = options_.is_repeatable ? kRepeatableEffortForModel : kEffortForModel,
      .cancel = cancel,
      .hints = hints};
  const Candidate earlier = best_found().value_or(target());
  const Ranking order = ranking();
  // What is proved comes first, then what may be right, and last what cannot even be run.
  const auto grade = [](const Review& it) {
    return it.rejection ? static_cast<int>(it.rejection->kind) : INT_MAX;
  };
  std::optional<Review> best;
  Trial chosen;
  for (const x86::Program& build : builds) {
    Trial trial = run_testcases({build, {Provenance::Kind::model}});
    const bool is_known_wrong = best && best->rejection && best->rejection->counterexample;
    if (trial.rejection && is_known_wrong) continue;
    const Review next = review(trial, limits);
    if (best && (grade(next) != grade(*best)
                     ? grade(next) < grade(*best)
                     : !order.is_better(next.candidate.cost, best->candidate.cost))) {
      continue;
    }
    best = next;
    chosen = std::move(trial);
  }
  Review result = best.value_or(Review{Rejection{.reason = "it has no code"}});
  result.earlier_best = earlier;
  if (result.rejection && result.rejection->kind == Rejection::Kind::unusable) return result;
  result.is_best = !result.rejection && order.is_gain(result.candidate.cost) &&
                   order.is_better(result.candidate.cost, earlier.cost);

  const float near = kNearMiss * cost::spread(problem().examples, problem().contract);
  if (chosen.entry.has_lines) {
    programs_.add_move(chosen.entry);
    if (static_cast<float>(chosen.distance) <= near && options_.model_weight > 0)
      programs_.add_repair(chosen.entry);
  } else if (!result.rejection) {
    programs_.credit(chosen.entry.lineage);
  }
  const std::scoped_lock lock(mutex_);
  ++statistics_.model_programs;
  trace_.add_arrival(seconds());
  return result;
}

/// A wrong program goes to the prover too, for a counterexample that can be read.
Review Verifier::review(Trial& trial, const proof::Limits& limits) {
  const std::optional<Rejection>& failure = trial.rejection;
  if (failure && failure->kind == Rejection::Kind::unusable) return {failure};
  Candidate& candidate = trial.entry.candidate;
  candidate.found_after = seconds();
  Review review{prove(candidate.program,
                      failure ? proof::Limits{.effort = 1, .cancel = limits.cancel} : limits,
                      &candidate.relation),
                candidate};
  candidate.proof_seconds = seconds() - candidate.found_after;
  if (failure && !(review.rejection && review.rejection->counterexample))
    review.rejection = failure;
  if (failure) review.rejection->kind = failure->kind;
  if (review.rejection) {
    if (const auto& example = review.rejection->counterexample; example && !failure)
      learn(example->testcase);
    if (review.rejection->kind == Rejection::Kind::undecided)
      note_undecided(trial.entry, review.rejection->reason);
    return review;
  }
  // Past a bound, only the queue tests it.
  if (options_.model_weight == 0 || options_.accept.bounded) {
    review.candidate.cost = estimate(candidate.program);
    return review;
  }
  trial.entry.is_seed = true;
  review.candidate = keep(trial.entry, limits.cancel);
  const std::scoped_lock lock(mutex_);
  ++statistics_.proved;
  return review;
}

std::optional<Rejection> Verifier::admit(const Proposal& proposal, proof::Limits limits) {
  Candidate candidate{proposal.program, {}, proposal.provenance};
  limits.relation = proposal.relation;
  if (auto rejection = prove(proposal.program, limits, &candidate.relation)) return rejection;
  candidate.cost = estimate(proposal.program);
  if (timer_.steers())
    measure({&candidate, 1}, region_.body.program,
            {.cancel = limits.cancel, .usual_time = kQuickTiming});
  trace_find(candidate);
  const std::scoped_lock lock(mutex_);
  admitted_.push_back(candidate);
  return std::nullopt;
}

void Verifier::add_counterexample(const sandbox::Testcase& testcase) {
  if (!sandbox::admits(region_.contract, testcase)) return;
  std::optional<cost::Example> example = problem().example(testcase);
  const std::scoped_lock lock(mutex_);
  const auto is_same = [&](const auto& known) { return known.first == testcase; };
  if (example && std::ranges::none_of(counterexamples_, is_same))
    share(testcase, std::move(*example));
}

void Verifier::start(Seconds elapsed, const cost::TimingLimits& limits) {
  tester();
  target();
  start_ = Clock::now() - std::chrono::duration_cast<Clock::duration>(elapsed);
  std::vector<Candidate> timed;
  for (const Entry& seed : std::span(seeds_).first(timer_.steers() ? seeds_.size() : 0))
    timed.push_back({seed.candidate.program, estimate(seed.candidate.program)});
  measure(timed, region_.body.program, limits);
  for (size_t i = 0; i < timed.size(); ++i) {
    const std::optional<cost::Comparison>& timing = timed[i].cost.timing;
    if (!timing) continue;
    Entry& seed = seeds_[i];
    seed.candidate.cost.timing = timing;
    seed.score = tester_->queue.target_score() / static_cast<float>(timing->speedup);
    seed.lineage->scale = seed.score / seed.estimate;
    seed.lineage->is_timed = true;
  }
  std::ranges::stable_sort(seeds_, {}, &Entry::score);
  choose_chain_seeds();
  for (const Entry& seed : std::span(seeds_).first(
           std::min(seeds_.size(), timed.empty() ? kMostChainSeeds : kMostSeeds / 2)))
    enqueue(seed);
}

/// Tests a waiting rewrite again, since counterexamples may have arrived after it.
bool Verifier::still_passes(const Rewrite& lines) {
  Evaluator& evaluator = tester_->evaluator;
  const std::scoped_lock lock(evaluator_mutex_);
  return evaluator.load(pointers_to(lines)) && evaluator.measure() == 0 &&
         (!options_.accept.bounded || evaluator.passes_held_out());
}

/// Liveness cannot see that a line has no effect, as `and eax, eax` has none, and an estimate may
/// even reward it.
void Verifier::drop_useless_lines(Entry& entry) {
  constexpr size_t kMostLines = 200;
  Evaluator& evaluator = tester_->evaluator;
  const bool keeps_accesses = problem().restrictions.keeps_some();
  if (entry.lines.size() > kMostLines || options_.preset == Preset::stoke) return;
  const std::scoped_lock lock(evaluator_mutex_);
  std::vector<const Line*> lines = pointers_to(entry.lines);
  evaluator.load(lines);
  evaluator.measure();
  const float rounds = evaluator.backward_jumps();
  for (size_t i = lines.size(); i-- > 0;) {
    const semantics::Effects& effects = lines[i]->effects;
    if (!lines[i]->is_plain() || effects.stores || (effects.loads && keeps_accesses) ||
        lines[i]->form().mnemonic == ZYDIS_MNEMONIC_VZEROUPPER) {
      continue;
    }
    std::vector<const Line*> fewer = lines;
    fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
    if (evaluator.load(fewer) && evaluator.measure(0) == 0U &&
        evaluator.backward_jumps() == rounds && evaluator.passes_held_out()) {
      lines = std::move(fewer);
    }
  }
  Rewrite kept;
  for (const Line* line : lines) kept.push_back(*line);
  entry.lines = std::move(kept);
}

bool Verifier::prove_next(std::optional<Clock::time_point> deadline,
                          const std::atomic<bool>* cancel) {
  std::unique_lock lock(mutex_);
  std::optional<Entry> waiting = tester_->queue.pop();
  lock.unlock();
  if (!waiting || (waiting->has_lines && !still_passes(waiting->lines))) return waiting.has_value();

  Entry entry = *waiting;
  const bool is_from_chain = entry.candidate.program.code.empty();
  if (is_from_chain && entry.attempts == 0) drop_useless_lines(entry);
  if (entry.has_lines) entry.candidate.program = problem().finish(entry.lines);
  const x86::Program& rewrite = entry.candidate.program;
  if (!entry.has_lines && why_not_permitted(region_.body.program, rewrite, options_)) return true;
  proof::Limits limits{.effort = kFirstEffort * std::pow(4, entry.attempts),
                       .bound = options_.bound,
                       .cancel = cancel,
                       .relation = entry.candidate.relation};
  if (deadline) limits.timeout = std::max<Seconds>(*deadline - Clock::now(), Seconds(0.01));
  // A seed is most likely right, and may need much effort. But others wait, and effort is only
  // roughly time.
  limits.unrolls_long_loops =
      !entry.is_seed || options_.accept.bounded || problem().long_inputs.empty();
  if (entry.is_seed) limits.effort *= deadline ? kEffortFactorOfSeed : 2;
  limits.timeout =
      std::min(limits.timeout, std::optional(kFirstTime * std::pow(3, entry.attempts)));
  const proof::Result proof = prove_once(region_.body.program, rewrite, region_.contract, limits);
  const proof::Verdict& verdict = proof.verdict;
  waiting->candidate.proof_seconds = entry.candidate.proof_seconds += proof.seconds;

  // A line that only a rare input needs comes back in the next attempt.
  bool tries_again = entry.lines.size() < waiting->lines.size();
  if (proof.needs_private_memory) {
    lock.lock();
    blocked_score_ = std::min(entry.score, blocked_score_.value_or(entry.score));
    lock.unlock();
  } else if (const auto* const refuted = std::get_if<proof::Refuted>(&verdict)) {
    learn(refuted->counterexample.testcase);
  } else if (options_.accept.admits(verdict)) {
    const bool is_bounded = std::holds_alternative<proof::Bounded>(verdict);
    if (is_bounded && !(entry.has_lines && holds_past_bound(entry.lines, rewrite))) return true;
    entry.candidate.relation = proof.relation;
    keep(std::move(entry), cancel);
    lock.lock();
    if (std::holds_alternative<proof::Proved>(verdict)) ++statistics_.proved;
    return true;
  } else {
    note_undecided(entry, why_not_admitted(verdict));
    // With more effort, a loop may turn out to end within a higher bound.
    const auto* const unknown = std::get_if<proof::Unknown>(&verdict);
    tries_again |= !std::holds_alternative<proof::Tested>(verdict) &&
                   (unknown == nullptr || unknown->cause != proof::Unknown::Cause::rule);
  }
  lock.lock();
  if (tries_again && ++waiting->attempts < (deadline ? kMostAttempts : kMostAttemptsWithoutClock))
    tester_->queue.put_back(std::move(*waiting));
  return true;
}

/// What stood in the way is told of the most promising.
void Verifier::note_undecided(const Entry& entry, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (entry.attempts == 0) ++statistics_.undecided;
  if (undecided_score_ && *undecided_score_ < entry.score) return;
  undecided_score_ = entry.score;
  statistics_.undecided_reason = reason;
}

bool Verifier::holds_past_bound(const Rewrite& lines, const x86::Program& rewrite) {
  // A longer testcase would slow every chain down.
  constexpr unsigned kMostRoundsToLearn = 64;
  for (const sandbox::Testcase& testcase :
       proof::find_divergences(region_.body.program, rewrite, region_.contract)) {
    const std::optional<cost::Example> example = problem().example(testcase);
    // Only a closed form has a good reason to end at once where the target is too slow to test.
    if (!example && x86::has_loop(rewrite.code)) return false;
    if (!example) continue;
    Evaluator trial(problem());
    trial.add(*example);
    if (trial.load(pointers_to(lines)) && trial.measure() == 0) continue;
    if (example->expected.backward_jumps <= kMostRoundsToLearn) learn(testcase);
    return false;
  }
  return true;
}

Candidate Verifier::keep(Entry entry, const std::atomic<bool>* cancel) {
  Candidate& candidate = entry.candidate;
  const std::optional<cost::Comparison> as_seed = candidate.cost.timing;
  candidate.cost = estimate(candidate.program);
  candidate.cost.timing = as_seed;
  if (entry.lineage) candidate.provenance = entry.lineage->provenance;
  if (timer_.steers() && !as_seed)
    measure({&candidate, 1}, region_.body.program, {.cancel = cancel, .usual_time = kQuickTiming});
  trace_find(candidate);
  const Candidate kept = candidate;
  const std::scoped_lock lock(mutex_);
  if (!as_seed) calibrate(entry);
  if (entry.attempts > 0 && statistics_.undecided > 0) --statistics_.undecided;
  tester_->queue.keep(std::move(entry));
  return kept;
}

/// Gives the entry its measured time for a score, and learns from the difference.
void Verifier::calibrate(Entry& entry) {
  const std::optional<cost::Comparison>& timing = entry.candidate.cost.timing;
  if (!timing) return;
  ProofQueue& queue = tester_->queue;
  float measured = queue.target_score() / static_cast<float>(timing->speedup);
  if (std::abs(entry.score / measured - 1) < timing->noise) measured = entry.score;
  if (!timing->is_faster()) measured = std::max(measured, queue.target_score());
  if (measured < queue.best_score()) {
    calibration_.forgive(entry.lines);
  } else if (!entry.is_seed) {
    const bool has_gain = queue.best_score() < queue.target_score();
    calibration_.blame({entry.lines, entry.estimate, entry.lineage}, measured,
                       has_gain ? queue.proved().front().lines : problem().lines,
                       queue.best_score());
  }
  if (!entry.is_seed) entry.lineage = std::make_shared<Ancestor>(entry.candidate.provenance, true);
  entry.score = measured;
  entry.lineage->scale = measured / entry.estimate;
  entry.lineage->is_timed = true;
  queue.rescore(calibration_);
}

void Verifier::trace_find(const Candidate& candidate) {
  const Ranking order = ranking();
  const std::scoped_lock lock(mutex_);
  if (trace_.finds.empty() || order.is_better(candidate.cost, trace_.finds.back().cost)) {
    trace_.add_find(candidate);
  }
}

void Verifier::learn(const sandbox::Testcase& testcase) {
  std::optional<cost::Example> example = problem().example(testcase);
  const std::scoped_lock lock(mutex_, evaluator_mutex_);
  ++statistics_.refuted;
  if (!example) return;
  tester_->evaluator.add(*example);
  share(testcase, std::move(*example));
}

void Verifier::share(const sandbox::Testcase& testcase, cost::Example example) {
  ++counterexample_count_;
  counterexamples_.emplace_back(testcase, std::move(example));
  if (counterexamples_.size() > kMostCounterexamplesKept) counterexamples_.pop_front();
}

void Verifier::wait() {
  std::unique_lock lock(mutex_);
  arrived_.wait_for(lock, std::chrono::milliseconds(20), [&] { return !tester_->queue.empty(); });
}

void Verifier::close() {
  const std::scoped_lock lock(mutex_);
  tester_->queue.close();
}

std::optional<ScoredRewrite> Verifier::most_promising() {
  const std::scoped_lock lock(mutex_);
  return tester().queue.most_promising();
}

bool Verifier::share_counterexamples(Evaluator& evaluator, size_t& count) const {
  const std::scoped_lock lock(mutex_);
  const size_t fresh = std::min(counterexample_count_ - count, counterexamples_.size());
  for (size_t i = counterexamples_.size() - fresh; i < counterexamples_.size(); ++i) {
    evaluator.add(counterexamples_[i].second);
  }
  count = counterexample_count_;
  return fresh != 0;
}

bool Verifier::is_blocked_by_sharing() {
  constexpr float kLeastGain = 1.05F;
  const std::scoped_lock lock(mutex_);
  return blocked_score_ && *blocked_score_ * kLeastGain < tester_->queue.best_score();
}

std::vector<Candidate> Verifier::finalists() {
  std::unique_lock lock(mutex_);
  std::vector<Candidate> all;
  if (tester_) {
    for (const ProofQueue::Entry& entry : tester_->queue.proved()) all.push_back(entry.candidate);
  }
  // The sort is stable, so what this search found wins a tie with what was admitted.
  for (const Candidate& admitted : admitted_) {
    const auto is_same = [&](const Candidate& one) {
      return is_same_code(one.program, admitted.program);
    };
    if (std::ranges::none_of(all, is_same)) all.push_back(admitted);
  }
  lock.unlock();
  ranking().sort(all);
  return all;
}

std::optional<Candidate> Verifier::best_found() {
  const Ranking order = ranking();
  const std::scoped_lock lock(mutex_);
  std::optional<Candidate> best;
  for (const ProofQueue::Entry& entry : tester().queue.proved()) {
    if (!best || order.is_better(entry.candidate.cost, best->cost)) best = entry.candidate;
  }
  return best;
}

std::vector<sandbox::Testcase> Verifier::counterexamples() const {
  const std::scoped_lock lock(mutex_);
  std::vector<sandbox::Testcase> latest;
  for (const auto& [testcase, example] : counterexamples_) latest.push_back(testcase);
  return latest;
}

Statistics Verifier::statistics() {
  const bool is_blocked = is_blocked_by_sharing();
  const std::scoped_lock lock(mutex_);
  Statistics counts = statistics_;
  counts.model_accepted = programs_.credited();
  counts.testcases = problem().examples.size() + counterexample_count_;
  counts.is_blocked_by_sharing = is_blocked;
  return counts;
}

SearchTrace Verifier::trace() const {
  const std::scoped_lock lock(mutex_);
  return trace_;
}

}  // namespace supo::search
