#include "passes/sorting.hpp"

#include <algorithm>

namespace supo::passes {
namespace {

using dag::Value;

constexpr size_t kMostInputs = 32;
constexpr uint64_t kSamples = 32;

std::optional<Sort> as_sort(dag::Analysis& analysis, std::vector<Value> outputs,
                            const Sort& guess) {
  const size_t count = outputs.size();
  const unsigned bits = outputs[0]->bits;
  outputs.insert(outputs.end(), guess.inputs.begin(), guess.inputs.end());
  const dag::Evaluator evaluator(analysis.graph, outputs);
  Sort sort = guess;
  for (uint64_t seed = 0; seed < kSamples; ++seed) {
    analysis.loads.sample(evaluator, seed);
    std::vector<uint64_t> sorted;
    for (size_t i = count; i < outputs.size(); ++i) sorted.push_back(evaluator.root(i));
    std::ranges::sort(sorted, {}, [&](uint64_t it) {
      return it ^ (guess.is_signed ? uint64_t{1} << (bits - 1) : 0);
    });
    if (sort.ranks.empty() && std::ranges::adjacent_find(sorted) != sorted.end()) continue;
    for (size_t i = 0; i < count; ++i) {
      if (i == sort.ranks.size())
        sort.ranks.emplace_back(outputs[i],
                                std::ranges::find(sorted, evaluator.root(i)) - sorted.begin());
      if (sort.ranks[i].second == sorted.size() ||
          sorted[sort.ranks[i].second] != evaluator.root(i))
        return std::nullopt;
    }
  }
  return sort.ranks.empty() ? std::nullopt : std::optional(sort);
}

/// Whether samples show that the leaf matters.
bool affects(const dag::Evaluator& evaluator, size_t leaf, size_t roots) {
  for (uint64_t seed = 0; seed < kSamples; ++seed) {
    std::vector<uint64_t> inputs;
    for (size_t i = 0; i < evaluator.leaves().size(); ++i)
      inputs.push_back(mix(seed * 1000 + i + 1));
    std::array<uint64_t, 2> hashes{};
    for (uint64_t& hash : hashes) {
      evaluator(inputs);
      for (size_t i = 0; i < roots; ++i) hash = mix(hash + evaluator.root(i));
      inputs[leaf] = ~inputs[leaf];
    }
    if (hashes[0] != hashes[1]) return true;
  }
  return false;
}

/// Makes the stores unconditional ones of `bits` bits, and gives all results. Empty if they do not
/// have that width.
std::vector<Value> store_elements(StraightLine& code, dag::Analysis& analysis, unsigned bits) {
  dag::Graph& graph = analysis.graph;
  std::vector<Value> outputs;
  for (auto first = code.stores.begin(); first != code.stores.end();) {
    const dag::Place start = first->first;
    std::vector<Value> bytes;
    for (auto byte = first; bytes.size() < bits / 8; ++byte) {
      if (byte == code.stores.end() || byte->first != start + std::ssize(bytes)) return {};
      const auto& [slice, condition] = byte->second;
      bytes.push_back(graph.select(condition, graph.extract(slice.whole, slice.low, 8),
                                   analysis.loads.at(byte->first, 8)));
    }
    outputs.push_back(graph.concat(bytes));
    for (unsigned low = 0; low < bits; low += 8, ++first)
      first->second = {{outputs.back(), low}, graph.constant(1, 1)};
  }
  for (const StraightLine::Result& result : code.results) {
    if (result.values[0]->bits != bits) return {};
    outputs.insert(outputs.end(), result.values.begin(), result.values.end());
  }
  return outputs;
}

std::optional<Sort> find_sort_of(dag::Analysis& analysis, const std::vector<Value>& outputs,
                                 unsigned bits) {
  dag::Graph& graph = analysis.graph;
  if (outputs.empty()) return std::nullopt;
  const dag::Evaluator evaluator(graph, outputs);
  if (evaluator.leaves().size() > 12 * kMostInputs) return std::nullopt;
  Sort guess;
  for (size_t i = 0; i < evaluator.leaves().size(); ++i) {
    if (!affects(evaluator, i, outputs.size())) continue;
    const Value leaf = evaluator.leaves()[i];
    const dag::Place* const place = analysis.loads.place_of(leaf);
    if (place == nullptr) guess.inputs.push_back(graph.resize(leaf, bits));
    for (unsigned low = 0; place != nullptr && low + bits <= leaf->bits; low += bits)
      guess.inputs.push_back(analysis.loads.at(*place + low / 8, bits));
  }
  std::ranges::sort(guess.inputs, {}, [&](Value input) {
    const dag::Place* const place = analysis.loads.first_in(input);
    return place != nullptr ? *place : dag::Place{input};
  });
  guess.inputs.erase(std::ranges::unique(guess.inputs).begin(), guess.inputs.end());
  if (guess.inputs.size() < 3 || guess.inputs.size() > kMostInputs) return std::nullopt;
  std::optional<Sort> sort = as_sort(analysis, outputs, guess);
  guess.is_signed = true;
  return sort ? sort : as_sort(analysis, outputs, guess);
}

}  // namespace

std::optional<Sort> find_sort(StraightLine& code, dag::Analysis& analysis) {
  for (const unsigned bits : {32, 64, 16, 8}) {
    StraightLine recut = code;
    std::optional<Sort> sort = find_sort_of(analysis, store_elements(recut, analysis, bits), bits);
    if (!sort) continue;
    code = std::move(recut);
    return sort;
  }
  return std::nullopt;
}

std::vector<Layer> sorting_network(size_t size) {
  std::vector<Layer> layers;
  const size_t top = std::bit_floor(size - 1);
  for (size_t p = top; p > 0; p /= 2) {
    for (size_t q = top, r = 0, distance = p; distance > 0; distance = q - p, q /= 2, r = p) {
      Layer layer;
      for (size_t i = 0; i + distance < size; ++i) {
        if ((i & p) == r) layer.emplace_back(i, i + distance);
      }
      if (!layer.empty()) layers.push_back(layer);
    }
  }
  return layers;
}

std::vector<Value> sorted_values(dag::Graph& graph, const Sort& sort) {
  std::vector<Value> values = sort.inputs;
  for (const Layer& layer : sorting_network(values.size())) {
    for (const auto& [i, j] : layer) {
      const Value swaps = graph.apply(
          sort.is_signed ? dag::Op::less_signed : dag::Op::less_unsigned, values[j], values[i]);
      const Value least = graph.select(swaps, values[j], values[i]);
      values[j] = graph.select(swaps, values[i], values[j]);
      values[i] = least;
    }
  }
  return values;
}

}  // namespace supo::passes
