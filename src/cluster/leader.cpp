// An island model with a star topology. Rank 0 sends the task, and searches too. What a worker
// proves goes to rank 0's verifier like any other proposal, and what that proves goes to every
// worker. So if rank 2 reports `lea eax, [rdi+10]`, rank 3 gets it only once rank 0 has proved it
// again: nothing that a worker says is trusted, or even passed on, as it stands.
#include "cluster/leader.hpp"

#include <algorithm>
#include <numeric>
#include <thread>

#include "cluster/launch.hpp"
#include "cluster/message.hpp"
#include "support/error.hpp"

namespace supo::cluster {
namespace {

using Clock = std::chrono::steady_clock;
using search::Statistics;

constexpr std::chrono::milliseconds kSendingTime{200};
/// mpirun kills the ranks a second after it passes Ctrl-C on.
constexpr Seconds kWaitOnceStopped{0.3};
constexpr Seconds kLongestSilence{30};

search::Budget share_of(search::Budget budget, unsigned rank, unsigned ranks) {
  if (budget.iterations) budget.iterations = (*budget.iterations + ranks - 1 - rank) / ranks;
  return budget;
}

}  // namespace

class Leader::SharedSearch {
 public:
  SharedSearch(Leader& leader, search::Verifier& verifier, const search::Budget& budget,
               const search::Observer& observer, Warnings& warnings)
      : leader_(leader),
        verifier_(verifier),
        budget_(budget),
        observer_(observer),
        warnings_(warnings),
        number_(++leader.searches_),
        workers_(leader.ranks()) {
    workers_[0].is_done = true;
  }

  Statistics run() {
    send_tasks();
    search::Observer own = observer_;
    own.on_progress = [this](const Statistics& so_far) {
      receive();
      const Report report = filter_.next(number_, verifier_);
      if (report.has_finds()) leader_.broadcast(to_text(report));
      return goes_on(so_far);
    };
    Statistics counts = search::search(verifier_, share_of(budget_, 0, leader_.ranks()), own);
    await_workers(counts);
    prove_last_programs();
    const Statistics last = verifier_.statistics();
    counts.proved = last.proved;
    counts.refuted = last.refuted;
    return total(counts);
  }

 private:
  struct Worker {
    Statistics statistics;
    Clock::time_point last_heard = Clock::now();
    bool is_done = false;
  };

  bool goes_on(const Statistics& own) {
    is_stopped_ |= !observer_.on_progress(total(own));
    return !is_stopped_;
  }

  [[nodiscard]] bool is_stopped() const {
    return is_stopped_ || (observer_.cancel != nullptr && *observer_.cancel);
  }

  void send_tasks() {
    Task task{number_, verifier_.region(), verifier_.options()};
    const search::Problem& problem = verifier_.problem();
    for (const search::ScoredRewrite& seed : verifier_.seeds()) {
      task.seeds.push_back({problem.finish(seed.lines), seed.lineage->provenance});
    }
    if (leader_.has_usual_threads_) task.options.threads = 0;
    for (unsigned rank = 1; rank < leader_.ranks(); ++rank) {
      task.options.seed = mix(mix(verifier_.options().seed) + mix(rank));
      task.budget = share_of(budget_, rank, leader_.ranks());
      leader_.transport_.send(rank, to_text(task));
    }
    leader_.transport_.flush(kSendingTime);
  }

  void warn_of(unsigned rank, std::string_view trouble) {
    warnings_.add_once(fmt::format("rank {}", rank), fmt::format("rank {} {}", rank, trouble));
  }

  void receive() {
    while (const std::optional<Transport::Packet> packet = leader_.transport_.receive()) {
      try {
        handle(packet->sender, parse_message(packet->text));
      } catch (const Error& error) {
        warn_of(packet->sender, fmt::format("sent a message that was ignored: {}", error.what()));
      }
    }
  }

  void handle(unsigned rank, const Message& message) {
    if (const auto* const abort = std::get_if<Abort>(&message))
      return leader_.abort(rank, abort->error);
    const auto* const report = std::get_if<Report>(&message);
    if (report == nullptr) fail("only rank 0 gives orders");
    Worker& worker = workers_.at(rank);
    if (report->number != number_ || worker.is_done) return;
    worker = {report->statistics, Clock::now(), report->is_last};
    if (report->threads != 0) leader_.threads_[rank] = report->threads;
    report->submit_to(verifier_);
  }

  /// The workers end by their own limits, a little after this rank or long after it.
  void await_workers(const Statistics& own) {
    const Clock::time_point start = Clock::now();
    std::optional<Clock::time_point> stopped;
    for (unsigned polls = 1; !std::ranges::all_of(workers_, &Worker::is_done); ++polls) {
      std::this_thread::sleep_for(kPollInterval);
      receive();
      if (polls % 20 == 0) goes_on(own);
      const Clock::time_point now = Clock::now();
      if (!stopped && (is_stopped() || is_overdue(now))) {
        leader_.broadcast(to_text(Stop{}));
        stopped = now;
      }
      if (stopped && now - *stopped > (is_stopped() ? kWaitOnceStopped : kLongestSilence)) break;
      for (unsigned rank = 1; rank < workers_.size(); ++rank) {
        Worker& worker = workers_[rank];
        if (worker.is_done || now - std::max(start, worker.last_heard) < kLongestSilence) continue;
        warn_of(rank, "does not answer, so the search went on without it");
        worker.is_done = true;
      }
    }
  }

  [[nodiscard]] bool is_overdue(Clock::time_point now) const {
    const std::optional<Seconds>& time = budget_.time;
    return time && now - start_ > *time + search::time_for_last_proofs(*time) + Seconds(1);
  }

  /// Proves the programs that arrived after this rank's own search had ended.
  void prove_last_programs() {
    const std::optional<Seconds> time = is_stopped() ? Seconds(0) : budget_.time;
    std::optional<Clock::time_point> deadline;
    if (time)
      deadline =
          Clock::now() + std::chrono::ceil<Clock::duration>(search::time_for_last_proofs(*time));
    const std::atomic<bool>* const cancel = is_stopped() ? nullptr : observer_.cancel;
    while ((!deadline || Clock::now() < *deadline) && verifier_.prove_next(deadline, cancel)) {
    }
  }

  [[nodiscard]] Statistics total(Statistics counts) const {
    const size_t moves = counts.moves.size();
    for (const Worker& worker : workers_) counts += worker.statistics;
    counts.moves.resize(moves);  // A worker cannot add names to the report.
    return counts;
  }

  Leader& leader_;
  search::Verifier& verifier_;
  const search::Budget& budget_;
  const search::Observer& observer_;
  Warnings& warnings_;
  uint64_t number_;
  Clock::time_point start_ = Clock::now();
  std::vector<Worker> workers_;  ///< By rank.
  ReportFilter filter_;
  bool is_stopped_ = false;
};

Leader::Leader(Transport& transport, std::function<void()> interrupt)
    : transport_(transport), interrupt_(std::move(interrupt)), threads_(ranks()) {}

Leader::~Leader() { broadcast(to_text(Quit{})); }

Statistics Leader::search(search::Verifier& verifier, const search::Budget& budget,
                          const search::Observer& observer, Warnings& warnings) {
  // With no random moves, the workers would have nothing to do.
  if (verifier.options().model_weight == 1) return search::search(verifier, budget, observer);
  return SharedSearch(*this, verifier, budget, observer, warnings).run();
}

std::vector<std::string> Leader::exchange(const std::function<std::string()>& next) {
  std::vector<std::string> answers;
  while (const std::optional<Transport::Packet> packet = transport_.receive()) {
    const Message message = parse_message(packet->text);
    if (const auto* const end = std::get_if<Abort>(&message)) abort(packet->sender, end->error);
    if (const auto* const answer = std::get_if<Request>(&message)) answers.push_back(answer->text);
    asked_.erase(packet->sender);
  }
  for (unsigned rank = 1; rank < ranks(); ++rank) {
    if (asked_.insert(rank).second) transport_.send(rank, to_text(Request{next()}));
  }
  return answers;
}

void Leader::abort(unsigned rank, const std::string& error) {
  if (failure_.empty() && !error.empty()) failure_ = fmt::format("rank {}: {}", rank, error);
  interrupt_();
}

unsigned Leader::use_usual_threads() {
  has_usual_threads_ = true;
  return usual_threads(transport_);
}

unsigned Leader::other_threads() const { return std::reduce(threads_.begin(), threads_.end()); }

void Leader::check() const {
  if (!failure_.empty()) fail("{}", failure_);
}

void Leader::broadcast(const std::string& text) {
  for (unsigned rank = 1; rank < ranks(); ++rank) transport_.send(rank, text);
}

}  // namespace supo::cluster
