#include "search/search.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <future>
#include <list>
#include <thread>

#include "search/chain_runner.hpp"
#include "search/stoke/sampler.hpp"
#include "support/alarm.hpp"
#include "support/error.hpp"

namespace supo::search {
namespace {

using Clock = Verifier::Clock;

/// The proposals between two looks at the clock and the verifier.
constexpr uint64_t kBatch = 1024;
/// In a repeatable search, those between two rounds of the slow proposer.
constexpr uint64_t kProposerInterval = 32 * kBatch;
constexpr auto kProgressInterval = std::chrono::milliseconds(100);
constexpr auto kPause = std::chrono::milliseconds(5);

/// Chains can always use more time, so the prover, the timer and the compilers go first.
void lower_priority_of_thread() {
  constexpr int kNiceness = 5;
  const auto thread = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + kNiceness);
}

/// A thread for each chain, one for the proofs, and those of the slow proposer.
class Search {
 public:
  Search(Verifier& verifier, const Budget& budget, const Observer& observer)
      : verifier_(verifier),
        options_(verifier.options()),
        budget_(budget),
        observer_(observer),
        chain_counts_(options_.threads) {
    cost::TimingLimits for_seeds{.cancel = observer.cancel, .usual_time = Seconds(0.2)};
    if (budget.time) for_seeds.time = std::clamp(*budget.time / 2, Seconds(0.5), for_seeds.time);
    verifier.problem();
    start_ = Clock::now();
    verifier.start(budget.earlier_time, for_seeds);
    if (!budget.time) return;
    deadline_ = after(start_, *budget.time);
    proof_deadline_ = after(*deadline_, time_for_last_proofs(*budget.time));
  }

  Statistics run() {
    std::list<std::future<void>> jobs;
    stop_on_failure([&] {
      for (unsigned i = 0; i < options_.threads; ++i)
        jobs.push_back(launch([this, i] { run_chain(i); }));
      std::future<void>& prover = jobs.emplace_back(launch([this] { prove(); }));
      const unsigned proposers =
          observer_.proposer != nullptr && !is_in_step() ? observer_.proposer->threads() : 0;
      for (unsigned i = 0; i < proposers; ++i) {
        jobs.push_back(launch([this, i] {
          while (propose(i)) {
          }
          ++proposers_ended_;
        }));
      }
      if (observer_.scheduler != nullptr) {
        jobs.push_back(launch([this] {
          while (!is_over_ && observer_.scheduler->propose(verifier_, 0, is_over_)) {
          }
        }));
      }
      for (auto chain = jobs.begin(); &*chain != &prover; ++chain) watch(*chain);
      is_over_ = true;
      seconds_ = Clock::now() - start_;
      verifier_.close();
      chains_have_ended_ = true;
      watch(prover);
    });
    for (std::future<void>& job : jobs) job.get();
    return statistics();
  }

 private:
  void stop_on_failure(const std::function<void()>& job) {
    try {
      job();
    } catch (...) {
      is_stopped_ = is_over_ = true;
      throw;
    }
  }

  std::future<void> launch(const std::function<void()>& job) {
    return std::async(std::launch::async, [this, job] { stop_on_failure(job); });
  }

  /// Whether proofs alternate with a single chain, so that no clock decides anything.
  [[nodiscard]] bool is_in_step() const { return !deadline_ && options_.threads == 1; }

  [[nodiscard]] bool has_no_move_left() const {
    return options_.model_weight == 1 && !is_in_step() &&
           proposers_ended_ == observer_.proposer->threads() && !verifier_.programs().has_move();
  }

  bool propose(unsigned thread) {
    return !is_over_ && observer_.proposer->propose(verifier_, thread, is_over_);
  }

  void run_chain(unsigned number) {
    if (options_.preset == Preset::stoke) return run_chain_with<stoke::Sampler>(number);
    run_chain_with<ChainRunner>(number);
  }

  template <typename Runner>
  void run_chain_with(unsigned number) {
    if (deadline_) lower_priority_of_thread();
    Runner runner(verifier_, number);
    uint64_t left =
        budget_.iterations ? (*budget_.iterations + number) / options_.threads : UINT64_MAX;
    bool runs_proposer = observer_.proposer != nullptr && is_in_step();
    uint64_t size = deadline_ ? 1 : kBatch;
    for (uint64_t done = 0; left > 0 && !is_stopped_; done += kBatch) {
      const Clock::time_point before = Clock::now();
      if ((deadline_ && before >= *deadline_) || has_no_move_left()) break;
      if (runs_proposer && done % kProposerInterval == 0) runs_proposer = propose(0);
      const uint64_t batch = std::min(left, size);
      runner.run(batch);
      left -= batch;
      // A proposal with long loops may take milliseconds.
      if (deadline_)
        size = Clock::now() - before > kPause ? (size + 1) / 2 : std::min(2 * size, kBatch);
      // With no random moves to make, the processor is left to the model.
      if (options_.model_weight == 1 && deadline_) std::this_thread::sleep_for(kPause);
      while (is_in_step() && !is_stopped_ && verifier_.prove_next({}, &is_stopped_)) {
      }
      const std::scoped_lock lock(mutex_);
      chain_counts_[number] = runner.statistics();
      chain_counts_[number].is_emulated = runner.evaluator().is_mostly_emulated();
    }
    runner.flush();
  }

  void prove() {
    while (!is_stopped_ && (!proof_deadline_ || Clock::now() < *proof_deadline_)) {
      const bool is_last = chains_have_ended_;
      if (is_in_step() && !is_last) {
        std::this_thread::sleep_for(kPause);
      } else if (!verifier_.prove_next(proof_deadline_, &is_stopped_)) {
        if (is_last) return;
        verifier_.wait();
      }
    }
  }

  void watch(const std::future<void>& job) {
    while (job.wait_for(kProgressInterval) != std::future_status::ready) {
      if (observer_.cancel != nullptr && *observer_.cancel) is_stopped_ = is_over_ = true;
      if (!chains_have_ended_) seconds_ = Clock::now() - start_;
      if (!observer_.on_progress(statistics())) is_stopped_ = is_over_ = true;
    }
  }

  Statistics statistics() {
    Statistics total = verifier_.statistics();
    total.proposals = budget_.earlier_proposals;
    total.seconds = (budget_.earlier_time + seconds_).count();
    total.is_emulated = options_.engine == EngineChoice::emulated;
    for (const Move& move : verifier_.problem().moves) total.moves.push_back({move.name});
    const std::scoped_lock lock(mutex_);
    for (const Statistics& counts : chain_counts_) total += counts;
    return total;
  }

  Verifier& verifier_;
  const Options& options_;
  const Budget& budget_;
  const Observer& observer_;
  Clock::time_point start_;
  Seconds seconds_{};
  std::optional<Clock::time_point> deadline_;
  std::optional<Clock::time_point> proof_deadline_;
  std::atomic<unsigned> proposers_ended_ = 0;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<bool> chains_have_ended_ = false;
  std::atomic<bool> is_over_ = false;  ///< The search was stopped, or its chains have ended.
  std::mutex mutex_;
  std::vector<Statistics> chain_counts_;
};

void require_engine(const Options& options) {
  if (options.engine != EngineChoice::native) return;
  const std::vector<std::string> missing =
      (options.cpu.features - x86::host_cpu().features).names();
  if (!missing.empty()) {
    fail("the native engine cannot run code for {} here, because this processor lacks {}",
         options.cpu.name, missing.front());
  }
  if (!sandbox::make_native_engine()) fail("this system does not let supo run generated code");
}

}  // namespace

Statistics search(Verifier& verifier, const Budget& budget, const Observer& observer) {
  const Options& options = verifier.options();
  validate(options);
  if (!budget.time && !budget.iterations) fail("a search needs a time or a number of iterations");
  require_engine(options);
  if (options.preset == Preset::stoke && observer.proposer != nullptr)
    fail(
        "--preset stoke uses no model; leave out --llm-url and --llm-command, and unset "
        "SUPO_LLM_URL");
  if (options.preset == Preset::stoke && !options.move_weights.empty())
    fail("--preset stoke has fixed odds for its moves; leave out --move-weights");
  if (options.model_weight == 1 && observer.proposer == nullptr)
    fail("a model's weight of 1 leaves no move, since there is no model");
  return Search(verifier, budget, observer).run();
}

}  // namespace supo::search
