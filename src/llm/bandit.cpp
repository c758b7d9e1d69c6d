#include "llm/bandit.hpp"

#include <algorithm>
#include <cmath>

namespace supo::llm {

Bandit::Arm& Bandit::arm(std::string_view name) {
  const auto found = std::ranges::find(arms_, name, &Arm::name);
  return found != arms_.end() ? *found : arms_.emplace_back(std::string(name));
}

void Bandit::count_pull(std::string_view name) {
  constexpr double kDiscount = 0.98;
  for (Arm& each : arms_) {
    each.pulls *= kDiscount;
    each.reward *= kDiscount;
  }
  arm(name).pulls += 1;
}

size_t Bandit::choose(std::span<const std::string_view> names) {
  constexpr double kExploration = 0.25;
  const std::scoped_lock lock(mutex_);
  double total = 1;
  for (const Arm& each : arms_) total += each.pulls;
  const auto promise = [&](std::string_view name) {
    const Arm& it = arm(name);
    if (!(it.pulls > 0)) return HUGE_VAL;
    return it.reward / it.pulls + kExploration * std::sqrt(std::log(total) / it.pulls);
  };
  const auto chosen = std::ranges::max_element(names, {}, promise);
  count_pull(*chosen);
  return static_cast<size_t>(chosen - names.begin());
}

void Bandit::pull(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  count_pull(name);
}

void Bandit::reward(std::string_view name, double gain) {
  constexpr double kForAnyGain = 0.3;
  const std::scoped_lock lock(mutex_);
  arm(name).reward += std::min(kForAnyGain + std::log2(std::max(gain, 1.0)), 1.0);
}

std::vector<Bandit::Arm> Bandit::arms() const {
  const std::scoped_lock lock(mutex_);
  return arms_;
}

}  // namespace supo::llm
