#pragma once

#include <span>
#include <string>
#include <string_view>

#include "driver/blocks.hpp"

namespace supo::cli {

/// A control-flow graph in the language of Graphviz.
std::string dot_graph(std::string_view function, std::span<const driver::Block> blocks);

}  // namespace supo::cli
