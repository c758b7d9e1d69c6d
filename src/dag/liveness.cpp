#include "dag/liveness.hpp"

#include <utility>

#include "cfg/graph.hpp"
#include "mir/liveness.hpp"
#include "semantics/effects.hpp"

namespace supo::dag {

Liveness::Liveness(const x86::Program& program, const contract::Contract& contract,
                   x86::RegisterSet at_return)
    : before(program.code.size() + 1), after(program.code.size()), leaving(program.code.size()) {
  const cfg::Graph graph = cfg::graph_of(program.code);
  std::vector<semantics::Effects> effects;
  for (size_t i = 0; i < program.code.size(); ++i) {
    const x86::Instruction& instruction = program.code[i];
    effects.push_back(semantics::effects(instruction));
    if (!is_exit(instruction)) continue;
    after[i] = leaving[i] = instruction.form().flow == x86::Flow::ret
                                ? at_return
                                : mir::live_at_exit(instruction, program, contract);
  }
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (auto i = static_cast<cfg::Node>(program.code.size()); i-- > 0;) {
      for (const cfg::Node next : graph.successors(i)) after[i] |= before[next];
      const x86::RegisterSet live = (after[i] - effects[i].kills) | effects[i].reads;
      has_changed |= std::exchange(before[i], live) != live;
    }
  }
}

x86::RegisterSet outputs_of(const contract::Contract& contract) {
  x86::RegisterSet outputs;
  for (const x86::Register output : contract.outputs) outputs |= output;
  return outputs;
}

}  // namespace supo::dag
