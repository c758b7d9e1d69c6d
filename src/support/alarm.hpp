#pragma once

#include <atomic>
#include <thread>

#include "support/process.hpp"

namespace supo {

using TimePoint = std::chrono::steady_clock::time_point;

inline TimePoint after(TimePoint start, Seconds time) {
  return start + std::chrono::duration_cast<TimePoint::duration>(time);
}

/// A flag for a `cancel` parameter, which turns true at a deadline, or `grace` after another flag.
class Alarm {
 public:
  Alarm(std::optional<TimePoint> deadline, const std::atomic<bool>* cancel, Seconds grace = {});

  [[nodiscard]] const std::atomic<bool>* flag() const { return &has_rung_; }
  [[nodiscard]] bool has_rung() const { return has_rung_; }

 private:
  std::atomic<bool> has_rung_ = false;
  std::jthread watcher_;
};

}  // namespace supo
