#include "proof/rules/assumptions.hpp"

#include <algorithm>
#include <set>

#include "contract/describe.hpp"
#include "proof/rules/obligations.hpp"
#include "proof/rules/observed.hpp"
#include "semantics/lift.hpp"

namespace supo::proof {
namespace {

using Words = std::vector<std::string>;

template <typename Test>
bool has_node(const x86::Program& program, Test test) {
  return std::ranges::any_of(program.code, [&](const x86::Instruction& instruction) {
    return std::ranges::any_of(semantics::lift(instruction).nodes, test);
  });
}

bool is_float(const semantics::Node& node) { return semantics::is_float(node.op); }

bool is_unspecified(const semantics::Node& node) { return node.op == semantics::Op::unspecified; }

bool uses_direction_flag(const semantics::Node& node) {
  return (node.op == semantics::Op::read_flag || node.op == semantics::Op::write_flag) &&
         node.immediate == static_cast<uint64_t>(x86::Flag::df);
}

void assume_of_parameter(Words& words, const contract::Parameter& parameter, bool uses_memory) {
  const std::string& name = parameter.name;
  if (!parameter.is_pointer && parameter.element.kind == contract::Element::Kind::boolean) {
    words.push_back(fmt::format("{} is 0 or 1", name));
  }
  if (parameter.is_restrict && uses_memory) {
    words.push_back(
        fmt::format("{0} is restrict: no byte that the target accesses through {0} is "
                    "accessed through another pointer, unless it is only read",
                    name));
  }
  if (const std::string size = describe_size(parameter); !size.empty() && uses_memory) {
    words.push_back(fmt::format("{} points to {} bytes that may be read{}", name, size,
                                parameter.points_to_const ? "" : " and written"));
  }
}

void assume_of_symbols(Words& words, const Run& target, const Run& rewrite, bool is_window) {
  const auto assume = [&](std::string text) {
    if (std::ranges::find(words, text) == words.end()) words.push_back(std::move(text));
  };
  for (const Run* side : {&target, &rewrite}) {
    for (const x86::Instruction& instruction : side->program->code) {
      if (instruction.address.symbol == x86::kNoSymbol) continue;
      const x86::Symbol& symbol = side->program->symbols[instruction.address.symbol];
      if (is_window && exit_flow(instruction) == x86::Flow::jump) continue;
      const Root* const root = side->symbols[instruction.address.symbol];
      if (!root->bytes.empty()) {
        assume("read-only data keeps its contents");
      } else if (symbol.is_local && std::ranges::count(target.symbols, root) != 0 &&
                 std::ranges::count(rewrite.symbols, root) != 0) {
        assume(fmt::format("the local symbol {} is the same object on both sides", symbol.name));
      }
      if (instruction.form().flow == x86::Flow::call) assume(symbol.name + " does not return");
      if (exit_flow(instruction) == x86::Flow::jump) {
        assume(symbol.name + " takes its arguments as System V says");
      }
    }
  }
}

/// Other code can tell a constant from a copy of it once it has the address.
void assume_of_escaping_constants(Words& words, Inputs& inputs, const Run& target) {
  std::set<std::string> names;
  for (const Escape& escape : escapes(inputs, target)) {
    for (const Root* root : inputs.sources(escape.value)) {
      if (root->symbol != nullptr && root->symbol->kind == x86::Symbol::Kind::constant) {
        names.insert(root->symbol->name);
      }
    }
  }
  for (const std::string& name : names) {
    words.push_back(fmt::format("the constant {} has the same address on both sides", name));
  }
}

void assume_of_window(Words& words, const Inputs& inputs, const Run& target, const Run& rewrite) {
  const auto uses_frame = [&](const Run& run) {
    return std::ranges::any_of(run.footprint.extents(), [&](const Extent& extent) {
      return inputs.is_frame_base(extent.start.base);
    });
  };
  if (inputs.contract().accesses != contract::Accesses::free &&
      (uses_frame(target) || uses_frame(rewrite))) {
    words.emplace_back("no other thread or device touches the stack slots that the window uses");
  }
  if (inputs.contract().has_unaliased_slots && uses_frame(target))
    words.emplace_back(
        "no pointer leads to its stack slots, as the function takes no address there");
  const auto leaves_undefined = [&](const Exit& exit) {
    return std::ranges::any_of(
        observed_at(*target.program, exit.instruction, inputs.contract()).flags,
        [&](x86::Flag flag) { return !exit.state.is_undefined[static_cast<size_t>(flag)]->is(0); });
  };
  if (std::ranges::any_of(target.exits, leaves_undefined)) {
    words.emplace_back("nothing depends on a flag that the target leaves undefined");
  }
}

void assume_real_arithmetic(Words& words) {
  words.emplace_back(
      "floating-point results are equal as real arithmetic: their rounding may differ, by any "
      "amount where terms cancel, and so may the sign of a zero");
  words.emplace_back(
      "nothing is promised of a floating-point result if a NaN, an infinity, an overflow or an "
      "underflow arises on the way to it, or the target divides by zero");
}

}  // namespace

Words assumptions_of(Inputs& inputs, const Sharing& sharing, const Run& target,
                     const Run& rewrite) {
  const auto either_has = [&](auto test) {
    return has_node(*target.program, test) || has_node(*rewrite.program, test);
  };
  const bool uses_memory = !target.footprint.empty() || !rewrite.footprint.empty();
  const bool is_window = !inputs.contract().owns_frame;
  Words words;
  for (const contract::Formula& precondition : inputs.contract().preconditions) {
    words.push_back("at entry, " + precondition.text);
  }
  if (!target.faults->is(0)) {
    words.emplace_back("the target does not fault; where it would, the rewrite may do anything");
  }
  const std::string_view duration = is_window ? "while the window runs" : "during the call";
  if (uses_memory && inputs.contract().accesses == contract::Accesses::free) {
    words.push_back(fmt::format("no other thread or device touches the memory {}", duration));
  } else if (sharing.has_exempt && !target.shared_accesses.empty()) {
    words.push_back(fmt::format("no other thread or device touches {} {}",
                                sharing.has_arrays ? "what the code uses as an array"
                                                   : "the arrays declared restrict or [static]",
                                duration));
  }
  if (target.stack.depth() != 0 || rewrite.stack.depth() != 0) {
    words.emplace_back("nothing points into the stack below rsp, and nothing reads it afterwards");
  }
  if (inputs.frame().size() > 1) words.emplace_back("nothing points to the arguments on the stack");
  for (const contract::Parameter& parameter : inputs.contract().parameters) {
    assume_of_parameter(words, parameter, uses_memory);
  }
  if (is_window) assume_of_window(words, inputs, target, rewrite);
  assume_of_symbols(words, target, rewrite, is_window);
  assume_of_escaping_constants(words, inputs, target);
  if (!is_window && either_has(uses_direction_flag)) words.emplace_back("DF is clear at entry");
  if (either_has(is_unspecified)) {
    words.emplace_back(
        "an estimate such as rcpps depends only on its operand, in every lane and encoding");
  }
  if (either_has(is_float) && inputs.contract().has_default_mxcsr) {
    words.emplace_back(
        "MXCSR is at its default (round to nearest, no flushing, exceptions masked), "
        "and nobody reads its exception flags");
    if (inputs.contract().numerics.mode == contract::Numerics::Mode::reassociate &&
        (!is_window || !inputs.contract().exits.empty())) {
      assume_real_arithmetic(words);
    }
  }
  if (inputs.contract().timing == contract::Timing::constant) {
    words.emplace_back(
        "time depends only on branches, addresses, masks of accesses and the operands of "
        "variable-latency instructions; pointer arguments are not secret");
  }
  return words;
}

}  // namespace supo::proof
