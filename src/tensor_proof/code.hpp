// A kernel's machine code, decoded once for all the runs of its proof.
#pragma once

#include <map>

#include "cfg/graph.hpp"
#include "semantics/ir.hpp"
#include "x86/program.hpp"

namespace supo::tensor_proof {

/// A target, which is the C function that a specification was lifted from, may call expf and its
/// kin. It must use all of its arrays, since a kernel is free to.
enum class Role : uint8_t { kernel, target };

struct Code {
  /// Throws Unsupported. Compilers clear arrays with `rep stos` and memset, so those are allowed.
  explicit Code(const x86::MachineCode& machine_code, Role given = Role::kernel);

  Role role;
  /// The `rep stos` instructions, which the program has a `mov` for, and their elements' bytes.
  std::map<size_t, unsigned> fills;
  x86::Program program;
  cfg::Graph graph;
  std::vector<semantics::Block> blocks;
};

}  // namespace supo::tensor_proof
