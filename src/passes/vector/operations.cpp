#include "passes/vector/operations.hpp"

#include <algorithm>
#include <numeric>

#include "dag/execute.hpp"
#include "mir/forms.hpp"
#include "semantics/lift.hpp"
#include "support/error.hpp"

namespace supo::passes {
namespace {

using dag::Op;
using dag::Value;
using Layout = std::vector<std::vector<Operation::Form::Source>>;

class NoMemory final : public dag::Memory {
 public:
  Value load(Value, unsigned) override { fail<Unsupported>("it loads"); }
  void store(Value, Value) override { fail<Unsupported>("it stores"); }
};

bool has_op(const dag::Evaluator& function, bool (*test)(Op)) {
  return std::ranges::any_of(function.inner(), [&](Value node) {
    return node->kind == dag::Node::Kind::operation && test(node->op);
  });
}

bool is_shift(Op op) { return op >= Op::shift_left && op <= Op::shift_right_signed; }
bool is_not_logic(Op op) { return op < Op::bit_and || op > Op::bit_not; }

Layout lanewise(const Layout& sample, unsigned lanes) {
  Layout layout(lanes, sample[0]);
  for (unsigned lane = 0; lane < lanes; ++lane) {
    for (Operation::Form::Source& source : layout[lane]) source.lane = static_cast<uint8_t>(lane);
  }
  return layout;
}

/// Nothing unless every lane is the same function, of lanes that no other uses. `width` overrides
/// the lanes of the semantics. With `is_lanewise`, the first lane is taken to show them all.
std::optional<Operation> read_operation(dag::Graph& graph, const x86::Instruction& instruction,
                                        unsigned width = 0, bool is_lanewise = false) try {
  const semantics::Block block = semantics::lift(instruction);
  const auto read = std::ranges::find(block.nodes, Op::read, &semantics::Node::op);
  const semantics::Node& write = block.nodes.back();
  if (read == block.nodes.end() || write.op != Op::write_and_clear) return std::nullopt;
  const unsigned in = width != 0 ? width : read->type.bits;
  const unsigned out = width != 0 ? width : block.type_of(write.args[0]).bits;
  dag::Registers registers(graph, in);
  NoMemory memory;
  execute(instruction, {}, registers, memory);

  Operation::Form form{std::string(x86::name(instruction.mnemonic())), instruction.reg(0).bits};
  std::vector<unsigned> sources;
  for (const mir::Role& role : mir::roles_of(instruction)) {
    if (!role.is_read) continue;
    sources.push_back(role.reg.index);
    form.operand_bits.push_back(role.reg.bits);
  }
  std::optional<dag::Evaluator> first;
  std::set<Value> used;
  for (unsigned low = 0; low < (is_lanewise ? out : form.bits); low += out) {
    const Value lane = registers.read(instruction.reg(0), low, out);
    if (lane->equals(0)) break;
    const dag::Evaluator function(graph, {&lane, 1});
    if (!first) first = function;
    if (lane->is_variable() || function.leaves().size() > 3 ||
        function.structure() != first->structure())
      return std::nullopt;
    form.layout.emplace_back();
    for (const Value leaf : function.leaves()) {
      const dag::Input input = dag::Input::of(leaf).value_or(dag::Input());
      if (!used.insert(leaf).second) return std::nullopt;
      form.layout.back().push_back(
          {static_cast<uint8_t>(std::ranges::find(sources, input.index) - sources.begin()),
           static_cast<uint8_t>(input.low / in)});
    }
  }
  // Horizontal sums take longer than the shuffles that they save.
  if (!first || used.empty() || form.layout[0].size() > sources.size() ||
      (form.layout[0].size() == 2 && form.layout[0][0].operand == form.layout[0][1].operand))
    return std::nullopt;
  if (is_lanewise) form.layout = lanewise(form.layout, form.bits / out);
  return Operation{*first, in, out, {}, has_op(*first, semantics::is_float), {std::move(form)}};
} catch (const Unsupported&) {
  return std::nullopt;
}

}  // namespace

std::vector<const x86::Form*> vector_forms(x86::Features features) {
  const auto is_available = [&](const x86::Form& form) {
    return std::ranges::any_of(
        mir::forms_named(x86::name(form.mnemonic)), [&](const x86::Form* other) {
          return features.contains(other->features) &&
                 (other == &form ||
                  (other->encoding == x86::Encoding::legacy && form.vector_bits() == 128));
        });
  };
  std::vector<const x86::Form*> forms;
  std::set<std::pair<x86::Mnemonic, std::vector<unsigned>>> seen;
  for (const x86::Form& form : x86::all_forms()) {
    std::vector<unsigned> sizes;
    for (const x86::OperandSpec& spec : form.operands()) {
      if (spec.kind == x86::OperandKind::vector || spec.kind == x86::OperandKind::immediate)
        sizes.push_back(spec.bits);
    }
    if (form.encoding != x86::Encoding::legacy && sizes.size() == form.operand_count &&
        sizes.size() >= 2 && semantics::is_modelled(form) && !semantics::is_estimate(form) &&
        is_available(form) && seen.emplace(form.mnemonic, sizes).second) {
      forms.push_back(&form);
    }
  }
  std::ranges::stable_partition(
      forms, [](const x86::Form* form) { return x86::name(form->mnemonic).starts_with("vp"); });
  return forms;
}

Matcher::Matcher(dag::Analysis& analysis, x86::Features features) : analysis_(analysis) {
  for (const x86::Form* form : vector_forms(features)) derive(*form);
  std::ranges::stable_sort(operations_, {},
                           [](const Operation& it) { return it.function.inner().size(); });
}

void Matcher::derive(const x86::Form& form) {
  x86::Instruction instruction = x86::example(form);
  const std::optional<Operation> sample = read_operation(graph_, instruction);
  if (!sample) return;
  if (form.immediate_operand() != nullptr) {
    if (sample->arity() != 1 || !has_op(sample->function, is_shift) || sample->in != sample->out)
      return;
    for (instruction.immediate = 1; instruction.immediate < sample->out; ++instruction.immediate) {
      std::optional<Operation> shift = read_operation(graph_, instruction, 0, true);
      if (!shift) continue;
      shift->immediate = instruction.immediate;
      add(std::move(*shift));
    }
  } else if (sample->in == sample->out && !has_op(sample->function, is_not_logic)) {
    // Logic serves lanes of any width.
    for (unsigned width = 8; width <= 64; width *= 2) {
      Operation logic = *sample;
      std::map<Value, Value> narrower;
      for (const Value leaf : sample->function.leaves()) narrower[leaf] = graph_.fresh(width);
      for (const Value node : sample->function.inner()) {
        std::vector<Value> args;
        for (const Value arg : node->args) args.push_back(narrower[arg]);
        if (node->kind != dag::Node::Kind::operation) return;
        narrower[node] = graph_.apply(node->op, width, args);
      }
      logic.function = dag::Evaluator(graph_, {&narrower[sample->function.inner().back()], 1});
      logic.in = logic.out = width;
      logic.forms[0].layout = lanewise(logic.forms[0].layout, logic.forms[0].bits / width);
      add(std::move(logic));
    }
  } else {
    add(*sample);
  }
}

void Matcher::add(Operation operation) {
  const uint64_t structure = operation.function.structure();
  const auto same = std::ranges::find_if(operations_, [&](const Operation& other) {
    return other.out == operation.out && other.immediate == operation.immediate &&
           other.function.inner().size() == operation.function.inner().size() &&
           other.function.structure() == structure;
  });
  if (same != operations_.end()) same->forms.push_back(operation.forms[0]);
  if (same == operations_.end()) operations_.push_back(std::move(operation));
}

const std::vector<Matcher::Pattern>& Matcher::patterns(const dag::Cone& cone, unsigned width) {
  const auto [known, is_new] = patterns_.try_emplace({analysis_.ranges.key(cone), width});
  if (!is_new) return known->second;
  const std::vector<dag::Sample>& samples = analysis_.ranges.samples(cone);
  const auto attempt = [&](const Pattern& pattern) {
    const bool holds = std::ranges::all_of(samples, [&](const dag::Sample& sample) {
      std::array<uint64_t, 3> args{};
      for (size_t i = 0; i < args.size(); ++i)
        args[i] = pattern.leaves[i] < 0 ? pattern.constant : sample.leaves[pattern.leaves[i]];
      return pattern.operation->function(args) == (sample.root & low_bits(width));
    });
    if (holds) known->second.push_back(pattern);
    return holds;
  };
  std::vector<uint64_t> constants = constants_near(cone);
  constants.insert(constants.end(), {0, ~uint64_t{0}});
  for (const Value node : cone.inner()) {  // A shift may be a product.
    if (node->is_constant() && node->immediate - 1 < width - 1)
      constants.insert(constants.end(),
                       {uint64_t{1} << node->immediate, uint64_t{1} << (width - node->immediate)});
  }
  const size_t leaves = cone.leaves().size();
  const bool is_float = has_op(cone, semantics::is_float);
  for (const Operation& operation : operations_) {
    if (operation.out != width || operation.is_float != is_float ||
        (cone.inner().empty() && (operation.in == width || operation.arity() > 1))) {
      continue;
    }
    std::array<int, 3> order{-1, -1, -1};
    std::iota(order.begin(), order.begin() + static_cast<ptrdiff_t>(leaves), 0);
    if (operation.arity() == leaves) {
      do attempt({&operation, order});
      while (std::next_permutation(order.begin(), order.begin() + static_cast<ptrdiff_t>(leaves)));
    } else if (operation.arity() == 2 && leaves == 1 && !attempt({&operation, {0, 0, -1}})) {
      std::ranges::any_of(constants, [&](uint64_t constant) {
        return attempt({&operation, {0, -1, -1}, constant}) ||
               attempt({&operation, {-1, 0, -1}, constant});
      });
    }
  }
  return known->second;
}

const std::vector<Match>& Matcher::of(Value value, unsigned width) {
  const auto [known, is_new] = matches_.try_emplace({value, width});
  if (!is_new || value->is_constant()) return known->second;
  std::vector<Match>& matches = known->second;
  const auto add_matches = [&](const dag::Cone& cone) {
    if (std::ranges::count(cone.leaves(), 1U, &dag::Node::bits) != 0) return;
    for (const auto& [operation, leaves, constant] : patterns(cone, width)) {
      Match match{operation};
      for (size_t i = 0; i < operation->arity(); ++i) {
        match.args[i] = leaves[i] < 0 ? analysis_.graph.constant(operation->in, constant)
                                      : analysis_.low_part(cone.leaves()[leaves[i]], operation->in);
      }
      const bool is_circular = operation->in == width && std::ranges::count(match.args, value) != 0;
      if (!is_circular && std::ranges::none_of(matches, [&](const Match& other) {
            return other.operation == operation && other.args == match.args;
          })) {
        matches.push_back(match);
      }
    }
  };
  std::ranges::for_each(analysis_.cones.of(value), add_matches);
  // The value itself, at another width.
  add_matches(dag::Cone(analysis_.graph, {&value, 1}, {&value, 1}));
  return matches;
}

}  // namespace supo::passes
