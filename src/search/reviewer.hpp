#pragma once

#include "search/adviser.hpp"
#include "search/gate.hpp"

namespace supo::search {

/// The desk of a search: it takes an adviser's programs to the pool, and says what it thinks of
/// them.
class Reviewer final : public Desk {
 public:
  Reviewer(const Problem& problem, const Gate& gate, Rated target,
           const std::atomic<bool>& is_over);

  [[nodiscard]] const Rated& target() const override { return target_; }
  [[nodiscard]] const contract::Contract& contract() const override { return problem_.contract; }
  [[nodiscard]] const Options& options() const override { return problem_.options; }
  [[nodiscard]] std::optional<Rated> best() const override;
  [[nodiscard]] const std::atomic<bool>& is_over() const override { return is_over_; }

  Review offer(const x86::Program& program) override;

 private:
  /// The distance and the price.
  std::pair<unsigned, float> score(const Rewrite& lines);

  const Problem& problem_;
  const Gate& gate_;
  Rated target_;
  const std::atomic<bool>& is_over_;
  std::mutex mutex_;
  Evaluator evaluator_;
};

}  // namespace supo::search
