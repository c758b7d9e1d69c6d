#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "binary/file.hpp"

namespace supo::driver {

/// A basic block, for a reader. A call does not end one.
struct Block {
  enum class Edge : uint8_t { next, taken, table, exception };

  std::string label;  ///< Its offset, such as "0x1c" or "cold+0x4".
  std::vector<std::string> lines;
  std::set<std::pair<size_t, Edge>> successors;  ///< Within the function, by index.
};

/// The function and its cold parts, the entry first. Nothing need be modelled.
std::vector<Block> basic_blocks(const binary::File& file, const binary::Function& function);

}  // namespace supo::driver
