#include "dag/loads.hpp"

#include <algorithm>
#include <utility>

#include "support/random.hpp"

namespace supo::dag {

Value Loads::at(Place place, unsigned bits) {
  Value& variable = variables_[{place, bits}];
  if (variable == nullptr) places_[variable = graph_.fresh(bits)] = place;
  return variable;
}

const Place* Loads::place_of(Value value) const {
  const auto found = places_.find(value);
  return found != places_.end() ? &found->second : nullptr;
}

const Place* Loads::first_in(Value value) {
  if (const auto known = firsts_.find(value); known != firsts_.end()) return known->second;
  const Place* first = place_of(value);
  for (const Value arg : value->args) {
    const Place* const place = first_in(arg);
    if (place != nullptr && (first == nullptr || *place < *first)) first = place;
  }
  return firsts_[value] = first;
}

std::vector<Value> Loads::variables_in(std::vector<Value> values) const {
  std::vector<Value> variables;
  while (!values.empty()) {
    for (const Value part : parts_of(std::exchange(values, {}))) {
      if (!part->is_variable() || std::ranges::count(variables, part) != 0) continue;
      variables.push_back(part);
      if (const Place* const place = place_of(part)) values.push_back(place->base);
    }
  }
  return variables;
}

void Loads::allow(Place place, uint64_t size) {
  for (uint64_t i = 0; i < size; ++i) allowed_.insert(place + static_cast<int64_t>(i));
}

bool Loads::are_allowed(Place place, uint64_t size) const {
  auto byte = allowed_.find(place);
  for (uint64_t i = 0; i < size; ++i, ++byte) {
    if (byte == allowed_.end() || *byte != place + static_cast<int64_t>(i)) return false;
  }
  return true;
}

uint64_t Loads::sample(const Evaluator& evaluator, uint64_t seed) const {
  std::vector<uint64_t> inputs;
  for (const Value leaf : evaluator.leaves()) {
    const Place* const place = place_of(leaf);
    uint64_t number = mix(mix(seed) + leaf->id);
    for (unsigned i = leaf->bits / 8; place != nullptr && i-- > 0;)
      number = number << 8 | (mix(mix(mix(seed) + place->base->id) + place->offset + i) & 0xff);
    inputs.push_back(number);
  }
  return evaluator(inputs);
}

}  // namespace supo::dag
