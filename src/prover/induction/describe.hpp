#pragma once

#include <string>
#include <vector>

#include "proof/induction/check.hpp"

namespace supo::proof {

/// Such as "eax", or "zmm1'[3]" for a lane of the rewrite's. It has no space in it.
std::string storage_name(const Binding& binding, size_t side);

/// The invariants for a reader: a heading for each node, and an indented line for each fact and
/// each value that changes.
std::vector<std::string> describe_relation(Comparison& comparison, const Relation& relation);

/// Such as "the rewrite's loop at offset 0x20".
std::string describe_loop(const x86::Program& program, size_t side, uint32_t cut);
/// The one that the rewrite is in at the node or, if that waits there, the target.
std::string describe_loop(const Comparison& comparison, const RelationNode& node);

/// Names the loop, and the fact that could not be kept.
std::string describe_failure(Comparison& comparison, const Relation& relation,
                             const FailedStep& failed);

}  // namespace supo::proof
