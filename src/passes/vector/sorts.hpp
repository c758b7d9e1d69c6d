// Ways to sort with vector minima and maxima.
#pragma once

#include "passes/sorting.hpp"
#include "passes/vector/packer.hpp"

namespace supo::passes {

struct Lane {
  const Step* vector = nullptr;
  int index = 0;
};

/// Gives where each rank ends up, or nothing if the processor cannot do it.
using SortPlanner = std::vector<Lane> (*)(Packer& packer, const Sort& sort);

/// One vector, and for each layer of the network a shuffle, a minimum, a maximum and a blend.
std::vector<Lane> sort_by_layers(Packer& packer, const Sort& sort);
/// One vector v, into which each x goes as min(v, max(v shifted up, x)).
std::vector<Lane> sort_by_insertion(Packer& packer, const Sort& sort);
/// The network, with a vector for each element.
std::vector<Lane> sort_in_lowest_lanes(Packer& packer, const Sort& sort);

}  // namespace supo::passes
