#pragma once

#include <set>

#include "analysis/flow_graph.hpp"

namespace supo::analysis {

/// The routines that matter to one of a large linked file: those that call it or name it, those
/// that it calls, a few more steps each way, and those that may load MXCSR. `graph` need have only
/// its `starts`. References are found among the bytes, which is quick and may find too many.
std::set<RoutineId> neighbourhood_of(const binary::Object& object, const FlowGraph& graph,
                                     Place place);

}  // namespace supo::analysis
