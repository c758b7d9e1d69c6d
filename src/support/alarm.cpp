#include "support/alarm.hpp"

#include <condition_variable>

namespace supo {

Alarm::Alarm(std::optional<TimePoint> deadline, const std::atomic<bool>* cancel, Seconds grace)
    : watcher_([this, end = deadline.value_or(TimePoint::max()), cancel,
                grace](const std::stop_token& stop) mutable {
        constexpr std::chrono::milliseconds kInterval{10};
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any never;
        while (!has_rung_ && !stop.stop_requested()) {
          const TimePoint now = TimePoint::clock::now();
          if (cancel != nullptr && *cancel) end = std::min(end, after(now, grace));
          has_rung_ = now >= end;
          never.wait_for(lock, stop, kInterval, [&] { return has_rung(); });
        }
      }) {}

}  // namespace supo
