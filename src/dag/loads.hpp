#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "dag/evaluator.hpp"

namespace supo::dag {

/// An address. Two with different bases are taken never to meet.
struct Place {
  Value base = nullptr;
  int64_t offset = 0;

  Place operator+(int64_t bytes) const { return {base, offset + bytes}; }
  bool operator==(const Place&) const = default;
  auto operator<=>(const Place& other) const {
    return std::pair(base->id, offset) <=> std::pair(other.base->id, other.offset);
  }
};

/// The variables that stand for what memory holds at the start.
class Loads {
 public:
  explicit Loads(Graph& graph) : graph_(graph) {}

  Value at(Place place, unsigned bits);
  /// Null unless the value is such a variable.
  [[nodiscard]] const Place* place_of(Value value) const;
  /// The lowest place that the value is computed from, or null.
  const Place* first_in(Value value);
  /// The variables of the value, and of the addresses that it is loaded from.
  [[nodiscard]] std::vector<Value> variables_in(std::vector<Value> values) const;

  /// The bytes may be read: the code does so, or the contract declares them.
  void allow(Place place, uint64_t size);
  [[nodiscard]] bool are_allowed(Place place, uint64_t size) const;

  /// Runs the evaluator on random variables, of which loads that overlap agree.
  uint64_t sample(const Evaluator& evaluator, uint64_t seed) const;

 private:
  Graph& graph_;
  std::map<std::pair<Place, unsigned>, Value> variables_;
  std::unordered_map<Value, Place> places_;
  std::unordered_map<Value, const Place*> firsts_;
  std::set<Place> allowed_;
};

}  // namespace supo::dag
