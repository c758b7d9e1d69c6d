// Selection is greedy, and a trait is worth less each time that it is chosen. That balances the
// outcomes: of "is x a power of two", whichever answer has been chosen less is worth more.
#include "sandbox/generate/pool.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <unordered_set>

namespace supo::sandbox::generate {
namespace {

constexpr float kEssentialWorth = 1e5F;

int distance(const Comparison& comparison) {
  const auto difference = static_cast<uint64_t>(comparison.difference());
  const uint64_t magnitude = comparison.difference() < 0 ? -difference : difference;
  return std::popcount((comparison.left ^ comparison.right) & low_bits(comparison.bits)) +
         static_cast<int>(std::bit_width(magnitude));
}

uint64_t hash_inputs(const Draft& draft) {
  uint64_t hash = 0;
  for (const Field& field : draft.fields) {
    for (const uint8_t byte : field.get(draft.testcase)) hash = mix(hash + byte + 1);
  }
  return hash;
}

/// Every third testcase, starting with the first, is fully random, and every eighth has pointers
/// that overlap. Another kind gets the place only with an essential trait, or for want of a rival.
float suitability(Draft::Kind kind, size_t position) {
  using enum Draft::Kind;
  if (kind == stray) return 1e-3F;
  const Draft::Kind wanted = position % 8 == 7 ? overlapping : position % 3 == 0 ? uniform : mixed;
  if (kind == wanted) return 1;
  if (kind == overlapping) return 0.02F;
  return wanted == mixed ? 1 : 0.1F;
}

}  // namespace

void Pool::add(Draft draft) {
  if (!draft.is_admitted || !is_deliberate(draft.ending)) return;
  if (draft.strays) draft.kind = Draft::Kind::stray;
  Entry& entry = entries_.emplace_back(Entry{std::move(draft)});
  entry.inputs = hash_inputs(entry.draft);
  for (const Trait& trait : entry.draft.traits) {
    const auto [found, is_new] =
        trait_ids_.try_emplace(trait.key, static_cast<uint32_t>(trait_counts_.size()));
    if (is_new) trait_counts_.push_back(0);
    ++trait_counts_[found->second];
    entry.trait_ids.push_back(found->second);
  }
  for (const Comparison& comparison : entry.draft.comparisons) {
    NearMiss& nearest = nearest_[comparison.instruction];
    if (nearest.draft == nullptr || distance(comparison) <= distance(nearest.comparison)) {
      nearest = {&entry.draft, comparison};
    }
  }
}

float Pool::worth(const Entry& entry, const std::vector<uint32_t>& seen) {
  float sum = 0;
  for (size_t i = 0; i < entry.trait_ids.size(); ++i) {
    const Trait& trait = entry.draft.traits[i];
    const uint32_t times = seen[entry.trait_ids[i]];
    sum += trait.is_essential && times == 0 ? kEssentialWorth
                                            : trait.weight / static_cast<float>(times + 1);
  }
  return sum;
}

const Draft& Pool::pick_unusual(Random& random) const {
  const Entry* best = nullptr;
  float most = -1;
  for (int i = 0; i < 12; ++i) {
    const Entry& entry = random.pick(entries_);
    const float value = entry.draft.kind == Draft::Kind::stray ? 0 : worth(entry, trait_counts_);
    if (value <= most) continue;
    most = value;
    best = &entry;
  }
  return best->draft;
}

std::optional<Pool::NearMiss> Pool::pick_near_miss(Random& random) const {
  std::vector<NearMiss> misses;
  for (const auto& [instruction, miss] : nearest_) {
    if (miss.comparison.difference() != 0) misses.push_back(miss);
  }
  if (!misses.empty() && !random.one_in(4)) return random.pick(misses);
  const Draft& draft = pick_unusual(random);
  if (draft.comparisons.empty()) return std::nullopt;
  return NearMiss{&draft, random.pick(draft.comparisons)};
}

std::vector<const Draft*> Pool::select(size_t count) const {
  std::vector<const Draft*> chosen;
  std::vector<uint32_t> seen(trait_counts_.size());
  std::unordered_set<uint64_t> inputs;
  // Worth only falls, so an old figure bounds the present one. It is negative once chosen.
  std::vector<float> bounds(entries_.size(), std::numeric_limits<float>::max());
  while (chosen.size() < std::min(count, entries_.size())) {
    size_t best = 0;
    float most = -1;
    for (size_t i = 0; i < entries_.size(); ++i) {
      const Entry& entry = entries_[i];
      const float factor = suitability(entry.draft.kind, chosen.size()) /
                           (1 + static_cast<float>(entry.draft.steps) / 400);
      if (bounds[i] < 0 || bounds[i] * factor <= most) continue;
      bounds[i] = worth(entry, seen) * (inputs.contains(entry.inputs) ? 0.01F : 1);
      if (bounds[i] * factor <= most) continue;
      most = bounds[i] * factor;
      best = i;
    }
    bounds[best] = -1;
    for (const uint32_t id : entries_[best].trait_ids) ++seen[id];
    inputs.insert(entries_[best].inputs);
    chosen.push_back(&entries_[best].draft);
  }
  return chosen;
}

}  // namespace supo::sandbox::generate
