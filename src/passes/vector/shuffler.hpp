#pragma once

#include "passes/vector/shuffles.hpp"
#include "passes/vector/steps.hpp"

namespace supo::passes {

/// Byte `index` of a step's vector. Without a step, it is any byte at all, or else zero.
struct Byte {
  const Step* step = nullptr;
  unsigned index = 0;

  static Byte zero() { return {nullptr, 1}; }
  [[nodiscard]] bool is_any() const { return step == nullptr && index == 0; }
  auto operator<=>(const Byte&) const = default;
};
using ByteMap = std::vector<Byte>;

/// Finds a cheap way to arrange bytes of vectors. It tries one instruction; then a coarse move
/// across the 16-byte lanes, before or after one within them; and then each half of the sources
/// alone, with a blend.
class Shuffler {
 public:
  Shuffler(const Shuffles& shuffles, Steps& steps, unsigned widest)
      : shuffles_(shuffles), steps_(steps), widest_(widest) {}

  /// Null if it finds none.
  const Step* solve(ByteMap goal);
  /// Applies one of Shuffles::permutes. `tables` may have one more than it takes.
  const Step* apply(const Permute& permute, const Step* indices,
                    std::span<const Step* const> tables);

 private:
  const Step* search(const ByteMap& goal);
  const Step* in_one_step(const ByteMap& goal);
  const Step* by_fixed(const ByteMap& goal, const FixedShuffle& shuffle);
  const Step* by_permute(const ByteMap& goal, const Permute& permute,
                         std::span<const Step* const> sources);
  const Step* coarse_first(const ByteMap& goal, unsigned unit);
  const Step* coarse_last(const ByteMap& goal);
  const Step* in_halves(const ByteMap& goal);

  const Shuffles& shuffles_;
  Steps& steps_;
  unsigned widest_;
  std::map<ByteMap, const Step*> solved_;
};

}  // namespace supo::passes
