#include "passes/vector/shuffler.hpp"

#include <algorithm>
#include <utility>

namespace supo::passes {
namespace {

constexpr unsigned kLane = 16;

unsigned bits_of(const ByteMap& goal) { return 8 * static_cast<unsigned>(goal.size()); }

/// The distinct runs of `unit` bytes that are drawn on, by their first bytes, in order of use.
std::vector<Byte> units_in(std::span<const Byte> bytes, unsigned unit) {
  std::vector<Byte> units;
  for (const auto& [step, index] : bytes) {
    const Byte start{step, index / unit * unit};
    if (step != nullptr && std::ranges::count(units, start) == 0) units.push_back(start);
  }
  return units;
}

bool is_in_place(const ByteMap& goal, const Step* source) {
  for (unsigned i = 0; i < goal.size(); ++i) {
    if (goal[i] == Byte::zero() ? i < source->size
                                : !goal[i].is_any() && goal[i] != Byte{source, i})
      return false;
  }
  return true;
}

}  // namespace

const Step* Shuffler::solve(ByteMap goal) {
  while (!goal.empty() && goal.back().is_any()) goal.pop_back();
  goal.resize(std::max<size_t>(std::bit_ceil(goal.size()), kLane));
  if (bits_of(goal) > widest_) return nullptr;
  const auto [known, is_new] = solved_.try_emplace(goal);
  if (is_new) known->second = search(goal);
  return known->second;
}

const Step* Shuffler::search(const ByteMap& goal) {
  const Step* best = in_one_step(goal);
  if (best != nullptr && (best->kind != Step::Kind::instruction ||
                          best->operands[0].step->kind != Step::Kind::instruction ||
                          std::ranges::count(goal, best->operands[0].step, &Byte::step) != 0)) {
    return best;
  }
  for (const unsigned unit : {16, 8, 4}) best = Steps::cheaper(best, coarse_first(goal, unit));
  best = Steps::cheaper(best, coarse_last(goal));
  return best != nullptr && units_in(goal, 64).size() == 1 ? best
                                                           : Steps::cheaper(best, in_halves(goal));
}

const Step* Shuffler::in_one_step(const ByteMap& goal) {
  std::vector<const Step*> sources;
  for (const Byte& start : units_in(goal, 64)) sources.push_back(start.step);
  if (sources.empty()) return steps_.constant(Bytes(goal.size()));
  if (sources.size() > 2) return nullptr;
  if (is_in_place(goal, sources[0])) return sources[0];
  const Step* best = nullptr;
  const auto first = static_cast<size_t>(std::ranges::find_if(goal, &Byte::step) - goal.begin());
  std::string_view found;
  for (const FixedShuffle* shuffle : shuffles_.fixed_with(first, goal[first].index)) {
    if (shuffle->bits > widest_ || shuffle->bits < bits_of(goal) || shuffle->name == found)
      continue;
    const Step* const step = by_fixed(goal, *shuffle);
    if (step != nullptr) found = shuffle->name;
    best = Steps::cheaper(best, step);
  }
  for (const Permute& permute : shuffles_.permutes) {
    if (permute.bits <= widest_ && permute.bits >= bits_of(goal) &&
        permute.tables == sources.size())
      best = Steps::cheaper(best, by_permute(goal, permute, sources));
  }
  if (std::ranges::count(goal, Byte::zero()) == 0) return best;
  ByteMap unmasked = goal;
  std::ranges::replace(unmasked, Byte::zero(), Byte());
  Bytes kept;
  for (const Byte& byte : goal) kept.push_back(byte == Byte::zero() ? 0 : 255);
  return Steps::cheaper(
      best, steps_.logic("and", bits_of(goal), in_one_step(unmasked), steps_.constant(kept)));
}

const Step* Shuffler::by_fixed(const ByteMap& goal, const FixedShuffle& shuffle) {
  std::array<const Step*, 2> operands{};
  for (size_t i = 0; i < goal.size(); ++i) {
    const uint8_t source = shuffle.sources[i];
    if (goal[i].step == nullptr) continue;
    if (source == FixedShuffle::kZero || goal[i].index != source % 64U) return nullptr;
    const Step* const earlier = std::exchange(operands.at(source / 64), goal[i].step);
    if (earlier != nullptr && earlier != goal[i].step) return nullptr;
  }
  for (size_t i = 0; i < goal.size(); ++i) {
    const uint8_t source = shuffle.sources[i];
    if (goal[i] != Byte::zero() || source == FixedShuffle::kZero) continue;
    const Step*& operand = operands.at(source / 64);
    if (operand == nullptr) operand = steps_.constant({});
    if (source % 64U < operand->size) return nullptr;
  }
  std::vector<Step::Operand> all;
  for (size_t i = 0; i < shuffle.operand_bits.size(); ++i)
    all.push_back(
        {operands.at(i) != nullptr ? operands.at(i) : operands.at(1 - i), shuffle.operand_bits[i]});
  return steps_.instruction(shuffle.name, vector_of(shuffle.bits), all, shuffle.immediate);
}

const Step* Shuffler::by_permute(const ByteMap& goal, const Permute& permute,
                                 std::span<const Step* const> sources) {
  const unsigned size = permute.bits / 8;
  std::vector<std::optional<uint64_t>> chosen(size / permute.element);
  for (unsigned i = 0; i < goal.size(); ++i) {
    const auto [step, index] = goal[i];
    if (goal[i].is_any()) continue;
    const bool is_in_reach = permute.is_in_lane ? index / kLane == i / kLane : index < size;
    if (step == nullptr ? !permute.can_zero : !is_in_reach || (index - i) % permute.element != 0)
      return nullptr;
    const uint64_t element = step == nullptr ? 0x80
                                             : (index + (step == sources[0] ? 0 : size)) /
                                                   permute.element % permute.reach();
    if (std::exchange(chosen[i / permute.element], element).value_or(element) != element)
      return nullptr;
  }
  std::vector<uint64_t> indices;
  for (const std::optional<uint64_t>& element : chosen) indices.push_back(element.value_or(0));
  return apply(permute, steps_.constant(8 * permute.element, indices), sources);
}

const Step* Shuffler::apply(const Permute& permute, const Step* indices,
                            std::span<const Step* const> tables) {
  std::vector<Step::Operand> operands;
  for (const Step* table : tables.first(permute.tables)) operands.push_back({table, permute.bits});
  operands.insert(operands.begin() + permute.control, {indices, permute.bits});
  return steps_.instruction(permute.name, vector_of(permute.bits), operands);
}

/// Brings the units that each lane needs into that lane, and arranges them there.
const Step* Shuffler::coarse_first(const ByteMap& goal, unsigned unit) {
  ByteMap coarse(goal.size());
  for (size_t lane = 0; lane < goal.size(); lane += kLane) {
    std::vector<Byte> units = units_in(std::span(goal).subspan(lane, kLane), unit);
    if (units.size() * unit > kLane) return nullptr;
    std::ranges::sort(units, {}, [](const Byte& it) { return std::pair(it.step->id, it.index); });
    for (unsigned i = 0; i < units.size() * unit; ++i)
      coarse[lane + i] = {units[i / unit].step, units[i / unit].index + i % unit};
  }
  const Step* const gathered = in_one_step(coarse);
  if (gathered == nullptr) return nullptr;
  ByteMap fine = goal;
  for (unsigned i = 0; i < goal.size(); ++i) {
    if (goal[i].step == nullptr) continue;
    const auto found = std::find(coarse.begin() + (i & ~(kLane - 1)), coarse.end(), goal[i]);
    fine[i] = {gathered, static_cast<unsigned>(found - coarse.begin())};
  }
  return in_one_step(fine);
}

/// Makes each doubleword within the lane that has its bytes, and then moves it to its place.
const Step* Shuffler::coarse_last(const ByteMap& goal) {
  ByteMap fine(widest_ / 8);
  std::vector<unsigned> filled(fine.size() / kLane);
  std::vector<std::optional<unsigned>> places;
  for (size_t i = 0; i < goal.size(); i += 4) {
    const std::span<const Byte> word = std::span(goal).subspan(i, 4);
    std::optional<unsigned>& place = places.emplace_back();
    if (std::ranges::all_of(word, &Byte::is_any)) continue;
    const std::vector<Byte> lanes = units_in(word, kLane);
    if (lanes.size() != 1 || lanes[0].index >= fine.size() ||
        filled[lanes[0].index / kLane] == kLane)
      return nullptr;
    place = lanes[0].index +
            std::exchange(filled[lanes[0].index / kLane], filled[lanes[0].index / kLane] + 4);
    std::ranges::copy(word, fine.begin() + *place);
  }
  while (fine.size() > kLane &&
         std::ranges::all_of(std::span(fine).last(fine.size() / 2), &Byte::is_any))
    fine.resize(fine.size() / 2);
  const Step* const arranged = in_one_step(fine);
  if (arranged == nullptr) return nullptr;
  ByteMap coarse(goal.size());
  for (unsigned i = 0; i < goal.size(); ++i) {
    if (const std::optional<unsigned> place = places[i / 4]) coarse[i] = {arranged, *place + i % 4};
  }
  return in_one_step(coarse);
}

const Step* Shuffler::in_halves(const ByteMap& goal) {
  const unsigned unit = units_in(goal, 64).size() > 1 ? 64 : kLane;
  std::vector<Byte> first = units_in(goal, unit);
  if (first.size() < 2) return nullptr;
  first.resize(first.size() / 2);
  const auto half_of = [&](const Byte& byte) {
    return std::ranges::count(first, Byte{byte.step, byte.index / unit * unit}) != 0 ? 0 : 1;
  };
  const auto halves = [&](Byte filler) {
    std::array<ByteMap, 2> both{goal, goal};
    for (size_t i = 0; i < goal.size(); ++i) {
      if (goal[i].step != nullptr) both.at(1 - half_of(goal[i]))[i] = filler;
    }
    return std::array{solve(both[0]), solve(both[1])};
  };
  const bool are_few = units_in(goal, 64).size() <= 2;
  const Step* best = nullptr;

  // Each half is made in place, or else packed low, for an unpack or an insert to merge them.
  for (const bool is_packed : {true, false}) {
    if (best != nullptr && !are_few) break;
    std::array<ByteMap, 2> packed;
    ByteMap merge = goal;
    for (unsigned i = 0; i < goal.size(); ++i) {
      if (goal[i].step == nullptr) continue;
      merge[i].index = is_packed ? static_cast<unsigned>(packed.at(half_of(goal[i])).size()) : i;
      packed.at(half_of(goal[i])).push_back(goal[i]);
    }
    const auto parts = is_packed ? std::array{solve(packed[0]), solve(packed[1])} : halves(Byte());
    if (parts[0] == nullptr || parts[1] == nullptr) continue;
    for (size_t i = 0; i < goal.size(); ++i) {
      if (goal[i].step != nullptr) merge[i].step = parts.at(half_of(goal[i]));
    }
    best = Steps::cheaper(best, in_one_step(merge));
  }
  if (best != nullptr && !are_few) return best;
  const auto [a, b] = halves(Byte::zero());
  return Steps::cheaper(best, steps_.logic("or", bits_of(goal), a, b));
}

}  // namespace supo::passes
