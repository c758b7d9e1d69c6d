// Restarts by Luby's sequence: runs of one kind end after 1, 1, 2, 1, 1, 2, 4... units of proposals
// without progress, and each draws a new temperature. Three kinds of run share the work equally:
//
//   synthesis      starts from nothing, and counts only wrong bits
//   optimisation   starts from the target, a seed, a good rewrite, or what synthesis has just found
//   a subproblem   synthesises a few lines of a good rewrite, with a runner of its own
//
// For `x & (x - 1)` at -O0, optimisation sheds the frame line by line and stops at `lea; and`.
// Synthesis needs no path from there, and finds `blsr`.
#include "search/chain_runner.hpp"

#include <climits>
#include <cmath>
#include <utility>

#include "search/deduce.hpp"
#include "search/exits.hpp"
#include "search/scaffold.hpp"

namespace supo::search {
namespace {

/// A rewrite that is still improving is not worth a proof yet.
constexpr uint64_t kSettlingProposals = 8'000;
/// The shortest runs end after this many proposals without progress.
constexpr uint64_t kPatience = 30'000;
constexpr uint64_t kRepairStride = 250;
constexpr size_t kMostElite = 8;
/// What it takes to set a subproblem up, in the units of Chain::work().
constexpr uint64_t kSubproblemWork = 300'000;

/// 1 1 2 1 1 2 4 1 ...: restarts of these lengths are within a logarithm of the best fixed length
/// (Luby, Sinclair and Zuckerman, 1993).
uint64_t luby(uint64_t index) {
  while (!std::has_single_bit(index + 1)) index -= std::bit_floor(index) - 1;
  return (index + 1) / 2;
}

/// No move makes a jump or takes a symbol's address, and synthesis does not keep accesses.
bool can_synthesise(const Problem& problem) {
  const auto is_out_of_reach = [&](const Line& line) {
    return leaves(line.instruction) ||
           (problem.restrictions.keeps_some() && (line.effects.loads || line.effects.stores));
  };
  return problem.features.revealed_symbols.empty() &&
         (problem.exits.empty() || std::ranges::none_of(problem.lines, is_out_of_reach));
}

}  // namespace

ChainRunner::ChainRunner(Verifier& verifier, unsigned number)
    : problem_(verifier.problem()),
      verifier_(verifier),
      random_(mix(problem_.options.seed) + number),
      chain_(problem_, verifier.programs(), random_, &verifier.calibration()),
      scale_(cost::spread(problem_.examples, problem_.contract)),
      next_seed_(number),
      finder_(problem_, random_) {
  spent_[kOptimization] = number % 2;
  restart();
}

void ChainRunner::run(uint64_t proposals) {
  if (verifier_.share_counterexamples(chain_.evaluator(), counterexamples_)) {
    chain_.rescore();
    least_distance_ = chain_.distance();
    if (chain_.distance() != 0 && !inner_) idle_ = std::max(idle_, patience_ / 2);
    flush();
    best_.reset();
  }
  uninterrupted_ -= std::min(uninterrupted_, proposals);
  if (uninterrupted_ == 0 && !inner_) {
    if (const auto near_miss = verifier_.programs().take_repair()) start_repair(*near_miss);
  }
  if (problem_.options.model_weight == 1) return run_chain(proposals);
  for (const uint64_t end = proposed() + proposals; proposed() < end;) {
    inner_ ? run_subproblem(end - proposed()) : run_chain(end - proposed());
  }
}

uint64_t ChainRunner::proposed() const {
  return chain_.statistics().proposals + subproblem_counts_.proposals +
         (inner_ ? inner_->proposed() : 0);
}

Statistics ChainRunner::statistics() const {
  Statistics total = chain_.statistics();
  total += subproblem_counts_;
  if (inner_) total += inner_->statistics();
  return total;
}

void ChainRunner::run_subproblem(uint64_t proposals) {
  inner_->run(proposals);
  spent_[kSubproblem] += proposals * inner_->chain_.work();
  idle_ += proposals;
  // Optimisation in place is quick to finish what synthesis has found.
  if (inner_->best_) idle_ = std::max(idle_, patience_ - kSettlingProposals);
  if (idle_ >= patience_) end_subproblem();
}

bool ChainRunner::start_subproblem() {
  const Options& options = problem_.options;
  if (options.phase != Phase::both || options.model_weight == 1 ||
      (!problem_.contract.owns_frame && problem_.contract.accesses != contract::Accesses::free) ||
      !problem_.contract.numerics.is_exact()) {
    return false;
  }
  subproblem_ = finder_.find(choose_start(), verifier_.counterexamples());
  if (!subproblem_) return false;
  inner_ = std::make_unique<ChainRunner>(subproblem_->verifier, 0);
  spent_[kSubproblem] += kSubproblemWork;
  patience_ = 2 * kPatience * luby(++starts_[kSubproblem]);
  idle_ = 0;
  best_.reset();
  return true;
}

void ChainRunner::end_subproblem() {
  inner_->flush();
  subproblem_counts_ += inner_->statistics();
  const std::optional<ScoredRewrite> result = subproblem_->result();
  inner_.reset();
  subproblem_.reset();
  result ? start_optimization(*result) : restart();
}

void ChainRunner::run_chain(uint64_t proposals) {
  for (uint64_t i = 0; i < proposals && !inner_; ++i) {
    spent_[is_synthesis_ ? kSynthesisRun : kOptimization] += chain_.work();
    if (chain_.step()) check_state();
    if (++idle_ == kSettlingProposals) flush();
    // The fault is most likely one move from where the repair began, and a chain soon drifts away.
    if (near_miss_ && idle_ % kRepairStride == 0 && idle_ < kPatience)
      return_to(ScoredRewrite(*near_miss_));
    if (idle_ >= patience_) restart();
  }
}

void ChainRunner::check_state() {
  if (chain_.distance() != 0) {
    if (is_synthesis_ && chain_.distance() < least_distance_) {
      least_distance_ = chain_.distance();
      idle_ = 0;
    }
    return;
  }
  if (best_ && chain_.score() >= best_->score) return;
  if (!chain_.passes_held_out()) {
    least_distance_ = chain_.distance();
    return;
  }
  if (!problem_.survives_relocation(chain_.running_lines())) {
    idle_ = patience_;
    return;
  }
  verifier_.programs().credit(chain_.lineage());
  if (is_synthesis_) return start_optimization({chain_.running_lines(), 0, chain_.lineage()});
  // A cheaper successor may be wrong only past the bound, where only the verifier can tell.
  if (problem_.options.accept.bounded) flush();
  best_ = {chain_.running_lines(), chain_.score(), chain_.lineage()};
  is_submitted_ = false;
  idle_ = 0;
}

void ChainRunner::flush() {
  if (best_ && !is_submitted_) verifier_.submit(*best_);
  is_submitted_ = true;
}

void ChainRunner::end_run() {
  near_miss_.reset();
  flush();
  if (best_ && problem_.restrictions.has_kept_accesses(pointers_to(best_->lines))) {
    if (elite_.size() == kMostElite) {
      // Tournament replacement: of two at random, the worse goes.
      const size_t first = random_.below(elite_.size());
      const size_t second = random_.below(elite_.size());
      elite_[elite_[first].score > elite_[second].score ? first : second] = std::move(*best_);
    } else {
      elite_.push_back(std::move(*best_));
    }
  }
}

void ChainRunner::restart() {
  end_run();

  const Phase phase = can_synthesise(problem_) ? problem_.options.phase : Phase::optimization;
  const uint64_t least =
      std::min(spent_[kOptimization], spent_[phase == Phase::both ? kSynthesisRun : kOptimization]);
  if (spent_[kSubproblem] < least) {
    if (start_subproblem()) return;
    spent_[kSubproblem] = least;
  }
  if (phase == Phase::both ? spent_[kSynthesisRun] < spent_[kOptimization]
                           : phase == Phase::synthesis) {
    return start_synthesis();
  }
  start_optimization(with_deductions(choose_start()));
}

ScoredRewrite ChainRunner::choose_start() {
  const std::vector<ScoredRewrite>& seeds = verifier_.seeds();
  if (next_seed_ < seeds.size())
    return seeds[std::exchange(next_seed_, next_seed_ + problem_.options.threads)];
  const size_t choice = random_.below(8);
  if (choice == 1 && !seeds.empty()) return random_.pick(seeds);
  if (choice >= 4) {
    if (std::optional<ScoredRewrite> best = verifier_.most_promising()) return std::move(*best);
  }
  return choice == 0 || elite_.empty() ? ScoredRewrite{problem_.lines} : random_.pick(elite_);
}

ScoredRewrite ChainRunner::with_deductions(ScoredRewrite rewrite) {
  constexpr size_t kMostRemembered = 4096;
  const uint64_t kind = mnemonic_hash(rewrite.lines);
  if (nothing_deduced_.contains(kind) || problem_.options.model_weight == 1) return rewrite;
  if (std::optional<Rewrite> shorter = deduce(problem_, rewrite.lines, chain_.evaluator())) {
    // What is shorter need not be faster, so sometimes the chain starts without it.
    if (starts_[kOptimization] == 0 || !random_.one_in(4)) rewrite.lines = std::move(*shorter);
    return rewrite;
  }
  if (nothing_deduced_.size() == kMostRemembered) nothing_deduced_.clear();
  nothing_deduced_.insert(kind);
  return rewrite;
}

/// The first few lines of a good rewrite, whose values a new ending may use.
ScoredRewrite ChainRunner::choose_prefix() {
  constexpr size_t kLongest = 6;
  ScoredRewrite start = choose_start();
  Rewrite& lines = start.lines;
  const auto plain =
      static_cast<size_t>(std::ranges::find_if_not(lines, &Line::is_plain) - lines.begin());
  lines.resize(std::min(plain, 1 + random_.below(std::min(kLongest, plain + 1))));
  return start;
}

void ChainRunner::start_synthesis() {
  const std::optional<ScoredRewrite> best = verifier_.most_promising();
  const auto longest = static_cast<float>((best ? best->lines : problem_.lines).size());
  const auto slots = static_cast<size_t>(between(3, std::clamp(longest + 2, 5.0F, 12.0F)));
  ScoredRewrite prefix =
      random_.one_in(3) ? choose_prefix() : ScoredRewrite{.lineage = new_synthesis()};
  if (prefix.lines.empty() && random_.one_in(2)) prefix.lines = scaffold(problem_, random_);
  const size_t dead_lines = prefix.lines.size() + random_.below(2);
  is_synthesis_ = true;
  patience_ = kPatience * luby(++starts_[kSynthesisRun]);
  idle_ = 0;
  best_.reset();
  chain_.start(prefix.lines,
               adjust({.bit_weight = between(30, 300) / scale_,
                       .score_weight = between(0.3F, 1.5F),
                       .is_synthesis = true,
                       .keeps_last = random_.one_in(2),
                       .slots = slots + dead_lines,
                       .dead_lines = dead_lines}),
               prefix.lineage);
  least_distance_ = chain_.distance();
  check_state();
}

/// Synthesis from a near miss, at a temperature low enough to keep its correct lines.
void ChainRunner::start_repair(const ScoredRewrite& from) {
  end_run();
  is_synthesis_ = true;
  patience_ = uninterrupted_ = 2 * kPatience + 2'000 * from.lines.size();
  idle_ = 0;
  best_.reset();
  near_miss_ = from;
  least_distance_ = UINT_MAX;
  return_to(from);
}

void ChainRunner::return_to(const ScoredRewrite& from) {
  chain_.start(from.lines,
               adjust({.bit_weight = 1000 / scale_,
                       .score_weight = 1,
                       .is_synthesis = true,
                       .slots = from.lines.size() + 3,
                       .dead_lines = 2}),
               from.lineage);
  least_distance_ = std::min(least_distance_, chain_.distance());
  check_state();
}

void ChainRunner::start_optimization(const ScoredRewrite& from) {
  const Rewrite& lines = from.lines;
  const bool is_cold = random_.one_in(8);
  // A synthesised program or a seed may already lack the accesses that must be kept.
  const bool frees_accesses = !problem_.restrictions.has_kept_accesses(pointers_to(lines)) ||
                              (may_be_blocked_by_sharing() && random_.one_in(5));
  near_miss_.reset();
  is_synthesis_ = false;
  patience_ = (kPatience + 1'000 * lines.size()) * luby(++starts_[kOptimization]);
  idle_ = 0;
  best_.reset();
  const float score_weight = is_cold ? between(10, 200) : between(1.5F, 8);
  // At the high end no wrong rewrite is accepted. At the low end, saving a few lines pays for one.
  const float wrongness = between(30, 600) * score_weight;
  chain_.start(lines,
               adjust({.bit_weight = wrongness / scale_,
                       .score_weight = score_weight,
                       .slots = lines.size() + 2 + random_.below(5),
                       .dead_lines = random_.below(2),
                       .frees_accesses = frees_accesses}),
               from.lineage);
  check_state();
}

bool ChainRunner::may_be_blocked_by_sharing() const {
  return problem_.restrictions.keeps_some() && problem_.contract.keeps_accesses_by_default() &&
         !verifier_.is_blocked_by_sharing();
}

ChainParameters ChainRunner::adjust(ChainParameters parameters) const {
  const Options& options = problem_.options;
  if (options.beta) {
    parameters.bit_weight = static_cast<float>(*options.beta);
    parameters.score_weight = parameters.is_synthesis ? 0 : parameters.bit_weight;
  }
  parameters.bit_weight *= static_cast<float>(options.correctness_weight);
  parameters.score_weight *= static_cast<float>(options.performance_weight);
  parameters.slots = options.slots.value_or(parameters.slots);
  return parameters;
}

/// Uniform in the logarithm.
float ChainRunner::between(float least, float most) {
  return least * std::pow(most / least, static_cast<float>(random_.unit()));
}

}  // namespace supo::search
