#include "driver/cluster/worker.hpp"

#include <thread>
#include <utility>

#include "driver/cluster/gossip.hpp"
#include "driver/cluster/launch.hpp"
#include "driver/cluster/message.hpp"
#include "support/error.hpp"

namespace supo::driver::cluster {
namespace {

class Worker {
 public:
  Worker(Transport& transport, const std::atomic<bool>& interrupted)
      : transport_(transport), interrupted_(interrupted) {}

  void run() {
    while (!must_quit_) {
      listen();
      if (next_) {
        perform(*std::exchange(next_, std::nullopt));
      } else {
        std::this_thread::sleep_for(kNap);
      }
    }
  }

 private:
  void tell(const Message& message) { transport_.send(0, to_text(message)); }

  /// What follows a task concerns that task, so it is left until the task has begun.
  void listen() {
    if (interrupted_ && !std::exchange(has_told_interrupt_, true)) tell(Alarm{});
    while (!next_) {
      const std::optional<Transport::Parcel> parcel = transport_.receive();
      if (!parcel) return;
      try {
        if (parcel->sender == 0) obey(parse_message(parcel->text));
      } catch (const Error& error) {
        tell(Alarm{fmt::format("cannot read a message: {}; run the same supo on every rank",
                               error.what())});
      }
    }
  }

  void obey(Message message) {
    if (auto* report = std::get_if<Report>(&message)) {
      if (report->number == number_ && !must_stop_) append(inbox_, std::move(report->news));
      return;
    }
    must_stop_ = true;
    must_quit_ |= std::holds_alternative<Quit>(message);
    if (auto* task = std::get_if<Task>(&message)) next_ = std::move(*task);
  }

  void perform(Task task) {
    if (task.options.threads == 0) task.options.threads = usual_threads(transport_);
    number_ = task.number;
    must_stop_ = false;
    inbox_ = {};
    Report last{.number = number_, .threads = task.options.threads, .is_last = true};
    try {
      const search::Result found = explore(task);
      last.statistics = found.statistics;
      for (const search::Rated& each : found.finalists) last.news.programs.push_back(as_seed(each));
    } catch (const Unsupported&) {
      last.threads = 0;  // Rank 0 explains it, if the cause is not just this rank's testcases.
    } catch (const std::exception& error) {
      tell(Alarm{error.what()});
    }
    must_stop_ = true;
    tell(last);
  }

  search::Result explore(const Task& task) {
    constexpr unsigned kMostSilentCalls = 10;
    Gossip gossip;
    unsigned silent_calls = 0;
    const auto on_progress = [&](const search::Result& so_far) {
      listen();
      search::News news = gossip.fresh(so_far);
      const bool is_dull = news.programs.empty() && news.counterexamples.empty();
      if (is_dull && ++silent_calls < kMostSilentCalls) return;
      silent_calls = 0;
      tell(Report{number_, std::move(news), so_far.statistics, task.options.threads});
    };
    const auto receive = [&] {
      listen();
      gossip.hear(inbox_);
      return std::exchange(inbox_, {});
    };
    return search::search(task.target, task.contract, task.options,
                          {.on_progress = on_progress, .cancel = &must_stop_, .receive = receive});
  }

  Transport& transport_;
  const std::atomic<bool>& interrupted_;
  std::optional<Task> next_;
  uint64_t number_ = 0;
  search::News inbox_;
  std::atomic<bool> must_stop_ = true;
  bool must_quit_ = false;
  bool has_told_interrupt_ = false;
};

}  // namespace

void serve(Transport& transport, const std::atomic<bool>& interrupted) {
  Worker(transport, interrupted).run();
}

}  // namespace supo::driver::cluster
