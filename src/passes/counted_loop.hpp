#pragma once

#include "dag/trace.hpp"
#include "mir/lift.hpp"
#include "passes/scalar.hpp"

namespace supo::passes {

/// Some rounds of a loop, as values of the registers at its head.
struct Rounds {
  dag::State end;
  dag::Stores array_stores;  ///< Those of `end` that are not of a carried value.
  std::vector<dag::Value>
      early_exits;  ///< For each round, whether it leaves before its count is up.
};

/// The old loop leaves its temporaries as they should be, if it is what runs the last round.
enum class LastRound : uint8_t { rewritten, left_to_old_loop };

/// A loop that ends when a counter reaches a bound, if not before.
class CountedLoop {
 public:
  struct Counter {
    x86::Register reg;  ///< As wide as it counts.
    int64_t step = 0;
  };
  /// Any other register that a round writes, and that matters after it; or memory at a fixed
  /// address that a round writes, such as a spill slot.
  struct Carried {
    x86::Register reg;  ///< For memory, any general register of its width.
    dag::Value start = nullptr;
    bool is_needed_at_head = true;  ///< If not, only the exit needs it.
    std::optional<dag::Place> memory;
  };

  /// Throws Unsupported if the loop is not one.
  CountedLoop(const Target& target, dag::Analysis& analysis, size_t index, LastRound last_round);
  CountedLoop(const CountedLoop&) = delete;
  CountedLoop& operator=(const CountedLoop&) = delete;

  /// Rounds must be asked for in increasing numbers.
  const Rounds& unroll(unsigned count);
  [[nodiscard]] dag::Value value_in(const dag::State& state, const Carried& value) const;
  [[nodiscard]] bool is_invariant(dag::Value value);
  /// By how much a sum of counters and invariants grows in a round. Nothing for any other value.
  [[nodiscard]] std::optional<int64_t> step_of(dag::Value value, unsigned bits = 64);
  /// The carried values, other than counters, that any of these depend on.
  [[nodiscard]] std::set<const Carried*> carried_in(std::vector<dag::Value> values) const;
  /// With each counter as it is that many rounds later.
  dag::Value later(dag::Value value, int64_t rounds);
  /// What is live all through the loop, and never used in it.
  [[nodiscard]] x86::RegisterSet idle() const;
  /// The least `distance` at which the count lets so many whole rounds run.
  [[nodiscard]] int64_t distance_for(unsigned rounds) const;

  /// The region with physical registers, and with an empty block that the loop is now entered by.
  struct Opened {
    mir::Function function;
    mir::BlockId entry = 0;
    mir::BlockId head = 0;
    mir::BlockId test = 0;  ///< It ends with the branch on the count.
    mir::BlockId exit = 0;  ///< Where the loop goes when its count is up.
    std::set<mir::BlockId> blocks;

    /// Gives the head of the copy.
    mir::BlockId copy_loop();
  };
  [[nodiscard]] Opened open() const;

  std::vector<Counter> counters;
  std::vector<Carried> carried;
  std::vector<UsualValue> assumed;  ///< Those of the target's that its rounds are made with.
  dag::Value goes_on = nullptr;     ///< Whether the first round passes the test of the count.
  dag::Value distance = nullptr;    ///< From the counter to its bound, in 64 bits.
  int64_t stride = 0;               ///< By how much that shrinks in a round.
  unsigned count_bits = 0;          ///< How wide the test is.
  bool is_ordered = false;  ///< The test is no equation, so `distance` counts only if `goes_on`.
  bool is_strict = false;   ///< It is `<`, and not `<=`.
  bool is_tested_last = false;  ///< Nothing that matters happens between the test and the head.
  bool has_early_exits = false;
  bool has_stores = false;

 private:
  void assume_usual_values(dag::State& start);
  void classify_registers(const dag::State& start, const dag::State& next);
  void classify_memory(const dag::State& next);
  /// The carried value that a load reads, or null.
  [[nodiscard]] const Carried* carried_at(dag::Value load) const;
  void find_count(const dag::State& next, std::span<const dag::Departure> departures);
  bool take_count(dag::Value condition);
  bool take_count(dag::Value condition, const std::optional<dag::Comparison>& test);
  [[nodiscard]] cfg::Node target_of(const dag::Departure& departure) const;

  const Target& target_;
  dag::Analysis& analysis_;
  dag::Tracer tracer_;
  const cfg::Loop& loop_;
  x86::RegisterSet written_;
  std::pair<uint32_t, bool>
      exit_{};  ///< The branch that tests the count, and whether it leaves when taken.
  Rounds rounds_;
  std::unordered_map<dag::Value, bool> invariants_;
};

/// Calls `transform` for each counted loop of the target, and passes over any Unsupported.
void for_each_counted_loop(const Target& target, LastRound last_round,
                           const std::function<void(CountedLoop&, dag::Analysis&)>& transform);

}  // namespace supo::passes
