#include "passes/straight_line.hpp"

#include <algorithm>

#include "mir/forms.hpp"
#include "mir/lower.hpp"
#include "semantics/effects.hpp"
#include "support/error.hpp"

namespace supo::passes {
namespace {

using dag::Value;
using x86::RegisterFile;

/// Empty if the register is as it was.
std::vector<Value> values_of(x86::Register reg, const dag::Registers& entry,
                             const dag::Registers& now) {
  const unsigned width = reg.file == RegisterFile::gpr ? reg.bits : now.natural_width(reg);
  std::vector<Value> values;
  bool has_changed = false;
  for (unsigned low = 0; low < reg.bits; low += width) {
    values.push_back(now.read(reg, low, width));
    has_changed |= values.back() != entry.read(reg, low, width);
  }
  return has_changed ? values : std::vector<Value>();
}

}  // namespace

StraightLine::StraightLine(const Target& target, dag::Analysis& analysis) {
  const contract::Contract& contract = target.contract;
  dag::Tracer tracer(analysis, target.program, contract);
  const auto [last, is_taken, state] = tracer.run();
  exit = target.program.code[last];
  instructions = tracer.steps();
  had_branches = tracer.has_forked();
  if (exit.form().flow == x86::Flow::call || exit.form().flow == x86::Flow::trap)
    fail<Unsupported>("it does not return");

  const dag::Registers entry = tracer.fresh_state().registers;
  stores = state.stores;
  const Value rsp = entry.read(x86::gpr(x86::rsp));
  std::erase_if(stores, [&](const auto& store) {
    return contract.owns_frame &&
           std::ranges::count(dag::parts_of({&store.first.base, 1}), rsp) != 0;
  });

  x86::RegisterSet live = tracer.liveness().leaving[last] - x86::gpr(x86::rsp);
  x86::RegisterSet written;
  for (const x86::Instruction& instruction : target.program.code) {
    if (instruction.mnemonic() != ZYDIS_MNEMONIC_VZEROUPPER)
      written |= semantics::effects(instruction).writes;
  }
  live &= written.widened();
  if (live.flags() != 0 || live.indices(RegisterFile::mask) != 0)
    fail<Unsupported>("it leaves flags or masks that matter");
  for (const RegisterFile file : {RegisterFile::gpr, RegisterFile::vector}) {
    for_each_bit(live.indices(file), [&](unsigned index) {
      x86::Register reg = x86::make_register(
          file, index, std::min(mir::extent(live, file, index), target.vector_sizes()[0]));
      for (const x86::Register output : contract.outputs) {
        if (output.file == file && output.index == index) reg = output;
      }
      std::vector<Value> values = values_of(reg, entry, state.registers);
      if (!values.empty()) results.push_back({reg, std::move(values)});
    });
  }
}

std::vector<Value> StraightLine::roots() const {
  std::vector<Value> all;
  for (const auto& [place, byte] : stores)
    all.insert(all.end(), {byte.slice.whole, byte.condition});
  for (const Result& result : results)
    all.insert(all.end(), result.values.begin(), result.values.end());
  return all;
}

void StraightLine::substitute(dag::Graph& graph, std::unordered_map<Value, Value> replacements) {
  for (auto& [place, byte] : stores) {
    byte.slice.whole = graph.substitute(byte.slice.whole, replacements);
    byte.condition = graph.substitute(byte.condition, replacements);
  }
  for (Result& result : results) {
    for (Value& value : result.values) value = graph.substitute(value, replacements);
  }
}

bool StraightLine::are_stores_apart(const Target& target, const dag::Loads& loads) const {
  return has_separate_arrays(target.contract) &&
         std::ranges::none_of(loads.variables_in(roots()), [&](Value variable) {
           const dag::Place* const place = loads.place_of(variable);
           return place != nullptr && std::ranges::any_of(stores, [&](const auto& store) {
                    return store.first.base == place->base;
                  });
         });
}

mir::Function StraightLine::empty_function(const Target& target) {
  mir::Function function(target.cpu.features);
  function.program.has_endbr = target.program.has_endbr;
  function.program.traps_after_returns = target.program.traps_after_returns;
  return function;
}

x86::Program StraightLine::finish(const Target& target, mir::Function& function,
                                  mir::Builder& builder,
                                  const std::vector<mir::Output>& outputs) const {
  if (exit.form().flow == x86::Flow::ret) {
    builder.ret(outputs);
  } else {
    builder.exit(target.program.symbols[exit.address.symbol].name, outputs);
  }
  return mir::lower(function, target.contract);
}

}  // namespace supo::passes
