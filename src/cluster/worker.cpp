
#include <thread>

#include "cluster/launch.hpp"
#include "cluster/message.hpp"
#include "search/search.hpp"
#include "support/error.hpp"

namespace supo::cluster {
namespace {

class Worker {
 public:
  Worker(Transport& transport, const std::atomic<bool>& interrupted, const RequestHandler& answer)
      : transport_(transport), interrupted_(interrupted), answer_(answer) {}

  void run() {
    while (!must_quit_) {
      receive([](const Report&) {});
      if (next_) {
        perform(*std::exchange(next_, std::nullopt));
      } else {
        std::this_thread::sleep_for(kPollInterval);
      }
    }
  }

 private:
  void send(const Message& message) { transport_.send(0, to_text(message)); }

  /// The messages after a task concern that task, so they wait until it has begun.
  void receive(const std::function<void(const Report&)>& on_report) {
    if (interrupted_ && !std::exchange(has_sent_interrupt_, true)) send(Abort{});
    while (!next_) {
      const std::optional<Transport::Packet> packet = transport_.receive();
      if (!packet) return;
      if (packet->sender != 0) continue;
      try {
        Message message = parse_message(packet->text);
        if (const auto* const report = std::get_if<Report>(&message)) {
          on_report(*report);
          continue;
        }
        if (const auto* const request = std::get_if<Request>(&message);
            request != nullptr && answer_) {
          send(Request{answer_(request->text)});
          continue;
        }
        must_stop_ = true;
        must_quit_ |= std::holds_alternative<Quit>(message);
        if (auto* const task = std::get_if<Task>(&message)) next_ = std::move(*task);
      } catch (const Error& error) {
        send(Abort{fmt::format("cannot read a message: {}; run the same supo on every rank",
                               error.what())});
      }
    }
  }

  void perform(Task task) {
    if (task.options.threads == 0) task.options.threads = usual_threads(transport_);
    must_stop_ = false;
    Report last{task.number};
    try {
      last = search(task);
    } catch (const Unsupported&) {
      last.threads = 0;  // This rank's testcases are of no use, but the others' may be.
    } catch (const std::exception& error) {
      send(Abort{error.what()});
    }
    last.is_last = true;
    send(last);
  }

  /// Gives the last report.
  Report search(const Task& task) {
    constexpr unsigned kMostSilentCalls = 10;
    search::Verifier verifier(task.region, task.options);
    for (const search::Proposal& seed : task.seeds) verifier.add_seed(seed);
    ReportFilter filter;
    const auto next_report = [&](const search::Statistics& so_far) {
      Report report = filter.next(task.number, verifier);
      report.statistics = so_far;
      report.threads = task.options.threads;
      return report;
    };
    unsigned calls = 0;
    const auto on_progress = [&](const search::Statistics& so_far) {
      receive([&](const Report& report) {
        if (report.number != task.number) return;
        filter.exclude(report);
        report.submit_to(verifier);
      });
      const Report report = next_report(so_far);
      if (report.has_finds() || ++calls % kMostSilentCalls == 0) send(report);
      return !must_stop_;
    };
    return next_report(search::search(verifier, task.budget, {on_progress}));
  }

  Transport& transport_;
  const std::atomic<bool>& interrupted_;
  const RequestHandler& answer_;
  std::optional<Task> next_;
  bool must_stop_ = false;
  bool must_quit_ = false;
  bool has_sent_interrupt_ = false;
};

}  // namespace

void serve(Transport& transport, const std::atomic<bool>& interrupted,
           const RequestHandler& answer) {
  Worker(transport, interrupted, answer).run();
}

}  // namespace supo::cluster
