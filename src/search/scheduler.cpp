#include "search/scheduler.hpp"

#include <thread>

#include "mir/lift.hpp"
#include "mir/lower.hpp"
#include "mir/reorder.hpp"
#include "passes/target.hpp"
#include "support/error.hpp"

namespace supo::search {
namespace {

/// A processor reorders shorter code well enough by itself.
constexpr unsigned kLeastInstructions = 40;
constexpr size_t kVariants = 8;
constexpr unsigned kPatience = 40;
constexpr Seconds kTimingOfVariants{0.06};
constexpr std::string_view kScheduled = "instructions reordered by the clock";
constexpr auto kRest = std::chrono::milliseconds(30);

}  // namespace

bool Scheduler::propose(Verifier& verifier, unsigned, const std::atomic<bool>& is_over) {
  if (!verifier.timer().steers() || verifier.options().objective == cost::Objective::size)
    return false;
  const std::vector<Candidate> finalists = verifier.finalists();
  const bool has_gain = !finalists.empty() && verifier.ranking().is_gain(finalists[0].cost);
  const Candidate& best = has_gain ? finalists[0] : verifier.target();
  if (best.program != best_ && best.provenance.name != kScheduled) start_from(best, verifier);
  if (function_ && fruitless_rounds_ < kPatience) try_variants(*function_, verifier, is_over);
  std::this_thread::sleep_for(kRest);
  return true;
}

void Scheduler::start_from(const Candidate& best, Verifier& verifier) {
  best_ = current_ = best.program;
  fruitless_rounds_ = 0;
  function_.reset();
  if (x86::count_instructions(best_.code) >= kLeastInstructions &&
      x86::jump_targets(best_.code).empty())
    function_ = mir::lift(best_, verifier.region().contract, verifier.options().cpu.features);
}

void Scheduler::try_variants(mir::Function& function, Verifier& verifier,
                             const std::atomic<bool>& is_over) try {
  const contract::Contract& contract = verifier.region().contract;
  std::vector<mir::Function> orders(kVariants, function);
  std::vector<Candidate> variants;
  for (mir::Function& order : orders) {
    for (size_t moves = 1 + random_.below(current_.code.size() / 4); moves > 0; --moves)
      mir::move_instruction(order.blocks[order.layout.at(1)], random_,
                            passes::has_separate_arrays(contract));
    variants.push_back({mir::lower(order, contract)});
  }
  const cost::TimingLimits limits{.cancel = &is_over, .usual_time = kTimingOfVariants};
  const auto speedup = [](const Candidate& it) {
    return it.cost.timing.value_or(cost::Comparison()).speedup;
  };
  verifier.measure(variants, current_, limits);
  const auto fastest = std::ranges::max_element(variants, {}, speedup);
  ++fruitless_rounds_;
  if (speedup(*fastest) <= 1) return;
  // The best of several owes something to luck, so it is timed again.
  verifier.measure({&*fastest, 1}, current_, limits);
  if (!fastest->cost.timing.value_or(cost::Comparison()).is_faster() ||
      verifier.admit({fastest->program, {Provenance::Kind::seed, std::string(kScheduled)}},
                     {.effort = 2, .cancel = &is_over})) {
    return;
  }
  fruitless_rounds_ = 0;
  current_ = fastest->program;
  function = std::move(orders[static_cast<size_t>(fastest - variants.begin())]);
} catch (const Unsupported&) {
  ++fruitless_rounds_;
}

}  // namespace supo::search
