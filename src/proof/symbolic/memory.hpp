#pragma once

#include <boost/dynamic_bitset.hpp>

#include <memory>
#include <vector>

#include "proof/symbolic/footprint.hpp"

namespace supo::proof {

class Inputs;
class PathCondition;
struct Root;

/// Whether what is written from one base is not accessed from the other, by `restrict` or because
/// one is a stack slot that no pointer leads to.
bool are_restricted(Inputs& inputs, Term base, Term other_base);

/// Whether the bytes are among the return address and the declared stack arguments.
bool is_in_frame(const Inputs& inputs, const Extent& extent);
/// Whether they are those, or a window's stack slots. No other thread sees them.
bool is_private(const Inputs& inputs, const Extent& extent);

struct Store {
  Extent extent;
  Term value;
  bool is_like_target = false;  ///< The target plainly writes these bytes, from the same base.
};

struct MemoryOptions {
  /// A load that many stores may alias is an unknown function of those stores and of its address.
  /// That keeps long code small, but then both sides must store the same values in the same order.
  bool abstracts_stores = false;
  PathCondition* path = nullptr;
  /// The origins of the arrays in which this side's floats may be rounded otherwise than the
  /// target's. Null stands for an array of unknown origin.
  std::vector<const Root*> rounded;
};

/// All memory but the private stack and the constants: the stores made on the paths to one point.
/// It is a value, and cheap to copy. In each call, `target` is the target's footprint, over which
/// alone `restrict` is assumed.
class Memory {
 public:
  Memory() = default;
  explicit Memory(Inputs& inputs, MemoryOptions options = {});

  void store(const Extent& extent, Term value, const Footprint& target);
  /// Takes in the stores of `other`, which must derive from the same first Memory.
  void merge(const Memory& other);

  /// The value of up to eight bytes, where the extent's guard holds. Stores of an earlier epoch are
  /// taken to have become part of the unknown memory, since other threads may have changed them.
  [[nodiscard]] Term load(const Extent& extent, const Footprint& target) const;
  /// The same for a kept read, which returns `unknown` unless it meets a window's stack slot.
  [[nodiscard]] Term load_kept(const Extent& extent, Term unknown, const Footprint& target) const;
  /// What the stores of the extent's own epoch leave there. Without an epoch, the final value.
  [[nodiscard]] Term stored(const Extent& extent, const Footprint& target) const;

  /// Those of one path come in their order.
  [[nodiscard]] std::vector<Store> stores() const;
  /// What any path has stored in just these bytes, whether or not it leads here.
  [[nodiscard]] std::vector<Term> values_stored_at(const Extent& extent) const;
  /// Whether both start from the same bytes, and have made the very same stores.
  [[nodiscard]] bool is_identical(const Memory& other) const;

 private:
  struct Log;

  [[nodiscard]] bool has(size_t store) const { return store < made_.size() && made_[store]; }
  [[nodiscard]] std::vector<Slice> initial_bytes(const Extent& extent) const;
  [[nodiscard]] std::vector<size_t> stores_that_may_hit(const Extent& load,
                                                        const Footprint& target) const;
  [[nodiscard]] Term overlay_stores(const Extent& extent, const std::vector<Slice>& initial,
                                    std::span<const size_t> stores, bool sees_private) const;

  std::shared_ptr<Log> log_;      ///< The stores of all paths, in the order of their execution.
  boost::dynamic_bitset<> made_;  ///< Which of them are on a path to this point.
};

}  // namespace supo::proof
