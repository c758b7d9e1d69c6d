// Superword-level parallelism, from the results down. A goal is a vector of scalar values. Each
// rule turns it into simpler goals, and the cheapest plan is kept:
//
//   {table[a >> 4], table[a & 15], ...}   by_table    vpshufb of the table by
//   {a >> 4, a & 15, b >> 4, b & 15}      by_fields   shifts and masks of
//   {a, any, b, any}                      by_bytes    vpmovzxbw [in]
//
// A plan costs only what it adds to those that are in use, so that siblings share their parts.
#pragma once

#include "passes/vector/operations.hpp"
#include "passes/vector/shuffler.hpp"

namespace supo::passes {

/// Each lane holds the low `width` bits of a zero-extended value. A null lane may hold anything.
struct Pack {
  unsigned width = 0;
  std::vector<Value> lanes;

  /// Of the least register that holds it.
  [[nodiscard]] unsigned bits() const {
    return std::max(std::bit_ceil(width * static_cast<unsigned>(lanes.size())), 128U);
  }
  /// With `change` applied to each lane that is not null.
  template <typename Change>
  [[nodiscard]] Pack map(Change change) const {
    Pack changed = *this;
    for (Value& lane : changed.lanes) lane = lane != nullptr ? change(lane) : nullptr;
    return changed;
  }
  template <typename Test>
  [[nodiscard]] bool all_of(Test test) const {
    return std::ranges::all_of(lanes, [&](Value lane) { return lane == nullptr || test(lane); });
  }
  /// The first lane among those of the greatest height.
  [[nodiscard]] Value tallest(dag::Analysis& analysis) const;

  auto operator<=>(const Pack&) const = default;
};

/// What all attempts at one target share.
struct VectorLibrary {
  VectorLibrary(const Target& target, dag::Analysis& graph)
      : analysis(graph), matcher(graph, target.cpu.features), shuffles(target.cpu.features) {}

  dag::Analysis& analysis;
  Matcher matcher;
  Shuffles shuffles;
};

class Packer {
 public:
  /// It uses no vector of more than `most_bits`.
  Packer(VectorLibrary& vectors, Steps& maker, unsigned most_bits)
      : library(vectors),
        analysis(vectors.analysis),
        steps(maker),
        shuffler(vectors.shuffles, maker, most_bits),
        widest(most_bits) {}

  /// Null if no rule applies.
  const Step* build(Pack goal);
  /// If that fails, it lets lanes of different shapes be built apart, or on general registers.
  const Step* build_leniently(const Pack& goal);
  /// Records that a step holds these lanes.
  void add(const Pack& pack, const Step* step);
  /// Lane i is lane order[i] of `source`, or anything if that is negative.
  const Step* reorder(const Step* source, unsigned width, const std::vector<int>& order);
  /// The source and the order, if reorder() has made the step.
  [[nodiscard]] const std::pair<const Step*, std::vector<int>>* reordering(const Step* step) const;

  VectorLibrary& library;
  dag::Analysis& analysis;
  Steps& steps;
  Shuffler shuffler;
  const unsigned widest;

 private:
  struct Home {
    const Step* step = nullptr;
    unsigned lane = 0;
  };

  [[nodiscard]] Pack simplified(Pack goal) const;
  const Step* from_one_home(const Pack& goal);
  const Step* explore(const Pack& goal);

  std::map<Pack, const Step*> plans_;
  std::map<std::pair<Value, unsigned>, std::vector<Home>> homes_;
  std::map<const Step*, std::pair<const Step*, std::vector<int>>> reorderings_;
  unsigned depth_ = 0;
  size_t goals_ = 0;
  unsigned scalar_goals_ = 0;
  bool is_lenient_ = false;
};

}  // namespace supo::passes
