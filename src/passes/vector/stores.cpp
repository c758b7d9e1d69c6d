#include "passes/vector/stores.hpp"

#include <algorithm>

#include "passes/vector/rules.hpp"

namespace supo::passes {
namespace {

using Neighbours = std::span<const dag::StoredByte>;

Value value_of(dag::Graph& graph, Neighbours bytes) {
  std::vector<dag::Slice> slices;
  for (const dag::StoredByte& byte : bytes) slices.push_back(byte.slice);
  return graph.join(slices);
}

bool has_one_condition(Neighbours bytes) {
  return std::ranges::count(bytes, bytes[0].condition, &dag::StoredByte::condition) ==
         std::ssize(bytes);
}

/// Of the value that the first byte starts, as far as the run has it.
unsigned natural_size(Neighbours bytes) {
  unsigned size = 1;
  while (size < std::min<size_t>(bytes.size(), 8) && bytes[size].condition == bytes[0].condition &&
         bytes[size].slice == dag::Slice{bytes[0].slice.whole, bytes[0].slice.low + 8 * size}) {
    ++size;
  }
  return std::bit_floor(size);
}

std::optional<Store> vector_store(Packer& packer, dag::Place place, Neighbours bytes) {
  const unsigned size = natural_size(bytes);
  Pack values{8 * size};
  Pack conditions{8 * size};
  for (size_t i = 0; i < bytes.size(); i += size) {
    if (!has_one_condition(bytes.subspan(i, size))) return std::nullopt;
    values.lanes.push_back(value_of(packer.analysis.graph, bytes.subspan(i, size)));
    conditions.lanes.push_back(bytes[i].condition);
  }
  Store store{place, static_cast<unsigned>(bytes.size()), packer.build_leniently(values), nullptr,
              8 * size};
  if (store.vector == nullptr || values.lanes.size() < 2) return std::nullopt;
  if (conditions.all_of([](Value condition) { return condition->equals(1); })) return store;
  const bool has_mask_registers =
      packer.steps.op("vpermw", 128, {store.vector, store.vector}) != nullptr;
  if (bytes.size() < 16 || (size < 4 && !has_mask_registers)) return std::nullopt;
  Retained retained;
  retained(store.vector);
  store.mask = build_plain_mask(packer, conditions, has_mask_registers);
  return store.mask != nullptr ? std::optional(store) : std::nullopt;
}

Store scalar_store(dag::Analysis& analysis, ScalarEmitter& scalars, dag::Place place,
                   Neighbours bytes) {
  dag::Graph& graph = analysis.graph;
  unsigned size = natural_size(bytes);
  if (bytes.size() >= 8 && has_one_condition(bytes.first(8)) &&
      scalars.is_bit_move(value_of(graph, bytes.first(8))))
    size = 8;
  return {.place = place,
          .size = size,
          .scalar = graph.select(bytes[0].condition, value_of(graph, bytes.first(size)),
                                 analysis.loads.at(place, 8 * size))};
}

}  // namespace

std::vector<Store> plan_stores(const dag::Stores& stores, dag::Analysis& analysis,
                               ScalarEmitter& scalars, Packer* packer, Retained& retained) {
  std::vector<Store> plan;
  for (auto next = stores.begin(); next != stores.end();) {
    const dag::Place start = next->first;
    std::vector<dag::StoredByte> run;
    for (; next != stores.end() && next->first == start + std::ssize(run); ++next)
      run.push_back(next->second);
    for (size_t done = 0; done < run.size(); done += plan.back().size) {
      const dag::Place place = start + static_cast<int64_t>(done);
      const Neighbours rest = Neighbours(run).subspan(done);
      std::optional<Store> store;
      size_t size =
          packer != nullptr ? std::min<size_t>(std::bit_floor(rest.size()), packer->widest / 8) : 0;
      for (int tries = 2; !store && size >= 4 && tries > 0; size /= 2, --tries)
        store = vector_store(*packer, place, rest.first(size));
      plan.push_back(store ? *store : scalar_store(analysis, scalars, place, rest));
      retained(plan.back().vector);
      retained(plan.back().mask);
    }
  }
  return plan;
}

void emit_stores(std::span<const Store> stores, bool apart, mir::Builder& builder,
                 ScalarEmitter& scalars, StepEmitter& vectors) {
  for (const Store& store : stores.first(apart ? 0 : stores.size())) {
    if (store.scalar != nullptr) scalars.get(store.scalar);
    if (store.vector != nullptr) vectors.get(store.vector);
    if (store.mask != nullptr) vectors.get(store.mask);
    scalars.address(store.place);
  }
  for (const auto& [place, size, vector, mask, width, scalar] : stores) {
    if (vector != nullptr) {
      vectors.store(place, size, vector, mask, width);
      continue;
    }
    const mir::Reg value = scalars.get(scalar).as(8 * size);
    builder.emit("mov", scalars.address(place).sized(8 * size), value);
  }
}

}  // namespace supo::passes
