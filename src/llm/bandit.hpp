// Discounted UCB1, over the kinds of prompt. Each request is a pull, and a reply that is the new
// best earns a reward that grows with its gain. Old pulls fade, since what pays changes as a search
// goes on: at first a new algorithm does, and later the tuning of the best one.
#pragma once

#include <mutex>
#include <span>

#include "record/checkpoint.hpp"

namespace supo::llm {

/// Any thread may call it.
class Bandit {
 public:
  using Arm = record::Checkpoint::Arm;

  explicit Bandit(std::vector<Arm> arms = {}) : arms_(std::move(arms)) {}

  /// The position of the name to try next. One that has never been pulled comes first.
  size_t choose(std::span<const std::string_view> names);
  /// choose() has made the first pull.
  void pull(std::string_view name);
  /// `gain` is the old best's time, or size, over the new one's.
  void reward(std::string_view name, double gain);

  [[nodiscard]] std::vector<Arm> arms() const;

 private:
  Arm& arm(std::string_view name);
  void count_pull(std::string_view name);

  mutable std::mutex mutex_;
  std::vector<Arm> arms_;
};

}  // namespace supo::llm
