#include "passes/vector/packer.hpp"

#include <algorithm>

#include "passes/vector/rules.hpp"

namespace supo::passes {
namespace {

constexpr unsigned kMostDepth = 400;
/// Past this many goals, the first rule that applies is taken. Past twice as many, none is tried.
constexpr size_t kGoalsExplored = 500;
constexpr unsigned kMostScalarGoals = 8;

}  // namespace

Value Pack::tallest(dag::Analysis& analysis) const {
  return std::ranges::max(lanes, {}, [&](Value lane) {
    return lane == nullptr ? 0 : lane->is_constant() ? 1 : 2 + analysis.height(lane);
  });
}

Pack Packer::simplified(Pack goal) const {
  goal = goal.map([&](Value lane) { return analysis.low_part(lane, goal.width); });
  while (!goal.lanes.empty() && goal.lanes.back() == nullptr) goal.lanes.pop_back();
  goal.lanes.resize(goal.bits() / goal.width);
  return goal;
}

const Step* Packer::build(Pack goal) {
  goal = simplified(std::move(goal));
  if (goal.bits() > widest) return nullptr;
  if (goal.all_of([](Value lane) { return lane->is_constant(); })) {
    const Value usual = goal.tallest(analysis);
    std::vector<uint64_t> numbers;
    for (const Value lane : goal.lanes)
      numbers.push_back(lane ? lane->immediate : usual ? usual->immediate : 0);
    return steps.constant(goal.width, numbers);
  }
  const Step* const reused = from_one_home(goal);
  if (const auto known = plans_.find(goal); known != plans_.end())
    return Steps::cheaper(known->second, reused);
  const bool is_loaded = goal.all_of([&](Value lane) { return lane->is_variable(); });
  if ((reused != nullptr && !is_loaded) || depth_ == kMostDepth || goals_ > 2 * kGoalsExplored)
    return reused;
  plans_[goal] = nullptr;  // A rule may lead back to this goal.
  goals_ = depth_ == 0 && plans_.size() < 4 * kGoalsExplored ? 0 : goals_ + 1;
  ++depth_;
  const Step* const plan = explore(goal);
  --depth_;
  if (plan != nullptr) add(goal, plan);
  return Steps::cheaper(plan, reused);
}

const Step* Packer::explore(const Pack& goal) {
  const Step* best = nullptr;
  const auto attempt = [&](auto rule) {
    if (best == nullptr || goals_ <= kGoalsExplored) best = Steps::cheaper(best, rule(*this, goal));
  };
  const auto otherwise = [&](auto rule) {
    if (best == nullptr) best = rule(*this, goal);
  };
  attempt(by_bytes);
  if (goal.all_of([](Value lane) { return lane->args.empty(); }) && best != nullptr) return best;
  const Value one = goal.tallest(analysis);
  if (goal.all_of([&](Value lane) { return lane == one || lane->is_constant(); }))
    attempt(by_scalars);
  if (best != nullptr && best->is_invariant) return best;
  // These rules see through the way that the code is written, so where one applies, only the
  // operations that do its whole job at once are worth a try.
  for (const auto rule : {by_fields, by_high_halves}) attempt(rule);
  otherwise(by_factoring);
  const Reach reach = best != nullptr ? Reach::whole : Reach::any;
  attempt([&](Packer& packer, const Pack& pack) { return by_operation(packer, pack, reach); });
  attempt(by_table);
  otherwise(by_select);
  if (best == nullptr || analysis.sums.of(one, goal.width).terms.size() == 1) attempt(by_terms);
  if (is_lenient_) otherwise(by_shapes);
  if (best == nullptr) best = by_operation(*this, goal, Reach::wider);
  otherwise(by_truncation);
  if (is_lenient_ && scalar_goals_ < kMostScalarGoals && best == nullptr) {
    ++scalar_goals_;
    best = by_scalars(*this, goal);
  }
  return best;
}

const Step* Packer::build_leniently(const Pack& goal) {
  if (const Step* const regular = build(goal)) return regular;
  std::erase_if(plans_, [](const auto& plan) { return plan.second == nullptr; });
  is_lenient_ = true;
  const Step* const step = build(goal);
  is_lenient_ = false;
  return step;
}

void Packer::add(const Pack& pack, const Step* step) {
  const Pack lanes = simplified(pack);
  plans_[lanes] = step;
  for (unsigned lane = 0; lane < lanes.lanes.size(); ++lane) {
    if (lanes.lanes[lane] != nullptr)
      homes_[{lanes.lanes[lane], pack.width}].push_back({step, lane});
  }
}

/// A shuffle of a vector that is in use, if one has all the lanes.
const Step* Packer::from_one_home(const Pack& goal) {
  const auto home_in = [&](Value value, const Step* step) {
    const std::vector<Home>& homes = homes_[{value, goal.width}];
    const auto found = std::ranges::find(homes, step, &Home::step);
    return found != homes.end() ? static_cast<int>(found->lane) : -1;
  };
  const Step* best = nullptr;
  for (const Home& home : std::vector(homes_[{goal.tallest(analysis), goal.width}])) {
    if (home.step->uses == 0 ||
        !goal.all_of([&](Value lane) { return lane->equals(0) || home_in(lane, home.step) >= 0; }))
      continue;
    std::vector<int> order;
    ByteMap bytes;
    for (const Value lane : goal.lanes) {
      order.push_back(lane != nullptr ? home_in(lane, home.step) : -1);
      for (unsigned i = 0; i < goal.width / 8; ++i) {
        bytes.push_back(order.back() >= 0 ? Byte{home.step, order.back() * goal.width / 8 + i}
                        : lane != nullptr ? Byte::zero()
                                          : Byte());
      }
    }
    const bool has_zeros = std::ranges::count(bytes, Byte::zero()) != 0;
    best = Steps::cheaper(
        best, has_zeros ? shuffler.solve(bytes) : reorder(home.step, goal.width, order));
  }
  return best;
}

const Step* Packer::reorder(const Step* source, unsigned width, const std::vector<int>& order) {
  if (source == nullptr) return nullptr;
  ByteMap bytes;
  for (const int lane : order) {
    for (unsigned i = 0; i < width / 8; ++i)
      bytes.push_back(lane < 0 ? Byte() : Byte{source, lane * width / 8 + i});
  }
  const Step* const step = shuffler.solve(bytes);
  if (step != nullptr && step != source) reorderings_[step] = {source, order};
  return step;
}

const std::pair<const Step*, std::vector<int>>* Packer::reordering(const Step* step) const {
  const auto found = reorderings_.find(step);
  return found != reorderings_.end() ? &found->second : nullptr;
}

}  // namespace supo::passes
