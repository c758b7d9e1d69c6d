// One search on many ranks. Rank 0 sends the task, and searches too. What a worker proves goes to
// rank 0's gate like any other proposal, and what that gate proves goes to every worker. So nothing
// that a worker says is trusted, or even passed on, as it stands.
#include "driver/cluster/leader.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "driver/cluster/gossip.hpp"
#include "driver/cluster/latecomers.hpp"
#include "driver/cluster/launch.hpp"
#include "driver/cluster/message.hpp"
#include "support/error.hpp"
#include "support/random.hpp"

namespace supo::driver::cluster {
namespace {

using Clock = std::chrono::steady_clock;
using search::Statistics;

constexpr std::chrono::milliseconds kSendingTime{200};
/// mpirun kills a second after it passes Ctrl-C on.
constexpr Seconds kPatienceOnceCancelled{0.3};
constexpr Seconds kLongestSilence{30};

/// The iterations are dealt out, and the seeds differ.
search::Options share_of(search::Options options, unsigned rank, unsigned ranks) {
  if (options.iterations) options.iterations = (*options.iterations + ranks - 1 - rank) / ranks;
  if (rank != 0) options.seed = mix(mix(options.seed) + mix(rank));
  return options;
}

void add_counts(Statistics& total, const Statistics& part) {
  for (const auto count : {&Statistics::proposals, &Statistics::evaluated, &Statistics::no_cheaper,
                           &Statistics::proved, &Statistics::refuted, &Statistics::undecided}) {
    total.*count += part.*count;
  }
  for (const Statistics::Move& move : part.moves) {
    const auto known = std::ranges::find(total.moves, move.name, &Statistics::Move::name);
    if (known == total.moves.end()) continue;
    known->proposed += move.proposed;
    known->accepted += move.accepted;
  }
}

}  // namespace

class Leader::Round {
 public:
  Round(Leader& leader, Task task, const search::Observer& observer)
      : leader_(leader), task_(std::move(task)), observer_(observer), workers_(leader.ranks()) {
    workers_[0].is_done = true;
  }

  search::Result run() {
    send_tasks();
    search::Observer own = observer_;
    own.receive = [this] { return receive(); };
    own.on_progress = [this](const search::Result& so_far) { on_progress(so_far); };
    search::Result found = search::search(task_.target, task_.contract,
                                          share_of(task_.options, 0, leader_.ranks()), own);
    await_workers(found);
    admit_latecomers(found, last_programs_, task_, observer_.cancel);
    return total(std::move(found));
  }

 private:
  struct Progress {
    Statistics statistics;
    Clock::time_point last_heard = Clock::now();
    bool is_done = false;
  };

  [[nodiscard]] bool is_cancelled() const {
    return observer_.cancel != nullptr && *observer_.cancel;
  }

  void send_tasks() {
    Task task = task_;
    for (unsigned rank = 1; rank < leader_.ranks(); ++rank) {
      task.options = share_of(task_.options, rank, leader_.ranks());
      if (leader_.has_usual_threads_) task.options.threads = 0;
      leader_.transport_.send(rank, to_text(task));
    }
    leader_.transport_.flush(kSendingTime);
  }

  search::News receive() {
    listen();
    search::News news = std::exchange(inbox_, {});
    if (observer_.receive) append(news, observer_.receive());
    return news;
  }

  void on_progress(const search::Result& so_far) {
    listen();
    search::News news = gossip_.fresh(so_far);
    if (!news.programs.empty() || !news.counterexamples.empty()) {
      leader_.broadcast(to_text(Report{task_.number, std::move(news)}));
    }
    if (observer_.on_progress) observer_.on_progress(total(so_far));
  }

  void listen() {
    while (const std::optional<Transport::Parcel> parcel = leader_.transport_.receive()) {
      try {
        hear(parcel->sender, parse_message(parcel->text));
      } catch (const Error& error) {
        leader_.warn_of(parcel->sender,
                        fmt::format("sent a message that was ignored: {}", error.what()));
      }
    }
  }

  void hear(unsigned rank, Message message) {
    Progress& worker = workers_.at(rank);
    if (const auto* alarm = std::get_if<Alarm>(&message)) {
      if (leader_.failure_.empty() && !alarm->error.empty()) {
        leader_.failure_ = fmt::format("rank {}: {}", rank, alarm->error);
      }
      leader_.interrupt_();
      return;
    }
    auto* const report = std::get_if<Report>(&message);
    if (report == nullptr) fail("only rank 0 gives orders");
    if (report->number != task_.number || worker.is_done) return;
    worker = {std::move(report->statistics), Clock::now(), report->is_last};
    if (report->threads != 0) leader_.peers_[rank].threads = report->threads;
    for (search::Seed& seed : report->news.programs) {
      if (seed.origin.empty() && observer_.adviser == nullptr) seed.origin = kAnotherRank;
      if (report->is_last) last_programs_.push_back(seed);
    }
    append(inbox_, std::move(report->news));
  }

  /// The workers end by their own limits, a little after this rank or long after it.
  void await_workers(const search::Result& found) {
    const Clock::time_point start = Clock::now();
    std::optional<Clock::time_point> stopped;
    for (unsigned naps = 1; !std::ranges::all_of(workers_, &Progress::is_done); ++naps) {
      std::this_thread::sleep_for(kNap);
      listen();
      if (naps % 20 == 0 && observer_.on_progress) observer_.on_progress(total(found));
      const Clock::time_point now = Clock::now();
      if (!stopped && (is_cancelled() || is_overdue(now))) {
        leader_.broadcast(to_text(Stop{}));
        stopped = now;
      }
      if (stopped && now - *stopped > (is_cancelled() ? kPatienceOnceCancelled : kLongestSilence))
        break;
      for (unsigned rank = 1; rank < workers_.size(); ++rank) {
        Progress& worker = workers_[rank];
        if (worker.is_done || now - std::max(start, worker.last_heard) < kLongestSilence) continue;
        leader_.warn_of(rank, "does not answer, so the search went on without it");
        worker.is_done = true;
      }
    }
    // Those that were cut short never repeated their best.
    std::ranges::move(inbox_.programs, std::back_inserter(last_programs_));
  }

  [[nodiscard]] bool is_overdue(Clock::time_point now) const {
    const std::optional<Seconds>& time = task_.options.time;
    return time && now - start_ > *time + time_for_last_proofs(*time) + Seconds(1);
  }

  [[nodiscard]] search::Result total(search::Result result) const {
    for (const Progress& worker : workers_) add_counts(result.statistics, worker.statistics);
    for (search::Rated& finalist : result.finalists) {
      if (finalist.origin == kAnotherRank) finalist.origin.clear();
    }
    return result;
  }

  Leader& leader_;
  Task task_;
  const search::Observer& observer_;
  Clock::time_point start_ = Clock::now();
  std::vector<Progress> workers_;  ///< By rank.
  Gossip gossip_;
  search::News inbox_;
  std::vector<search::Seed> last_programs_;
};

Leader::Leader(Transport& transport, std::function<void()> interrupt)
    : transport_(transport), interrupt_(std::move(interrupt)), peers_(ranks()) {}

Leader::~Leader() { broadcast(to_text(Quit{})); }

search::Result Leader::search(const x86::Program& target, const contract::Contract& contract,
                              const search::Options& options, const search::Observer& observer) {
  // With no random moves, the workers would have nothing to do.
  if (options.advice_weight == 1) return search::search(target, contract, options, observer);
  try {
    return Round(*this, {++searches_, target, contract, options}, observer).run();
  } catch (const Unsupported&) {
    broadcast(to_text(Stop{}));
    throw;
  }
}

unsigned Leader::use_usual_threads() {
  has_usual_threads_ = true;
  return usual_threads(transport_);
}

unsigned Leader::other_threads() const {
  unsigned threads = 0;
  for (const Peer& peer : peers_) threads += peer.threads;
  return threads;
}

std::vector<std::string> Leader::take_warnings() { return std::exchange(warnings_, {}); }

void Leader::check() const {
  if (!failure_.empty()) fail("{}", failure_);
}

void Leader::broadcast(const std::string& text) {
  for (unsigned rank = 1; rank < ranks(); ++rank) transport_.send(rank, text);
}

void Leader::warn_of(unsigned rank, std::string_view trouble) {
  if (std::exchange(peers_.at(rank).was_warned_of, true)) return;
  warnings_.push_back(fmt::format("rank {} {}", rank, trouble));
}

}  // namespace supo::driver::cluster
