#include "proof/counterexample/layout.hpp"

#include <algorithm>

#include "proof/obligations.hpp"
#include "proof/preconditions/translate.hpp"
#include "proof/sums.hpp"
#include "sandbox/testcase.hpp"

namespace supo::proof {
namespace {

constexpr uint64_t kLowestPointer = uint64_t{1} << 32;
constexpr uint64_t kHighestPointer = uint64_t{1} << 46;
constexpr uint64_t kLargestAlignment = 64;

Term is_within(Term value, uint64_t least, uint64_t end) {
  return less(value + (0 - least), like(value, end - least));
}

Term avoid(Inputs& inputs, const Extent& stack, const std::vector<Extent>& extents) {
  std::vector<Term> conditions{stack.guard};
  for (const Extent& extent : extents) {
    if (!inputs.depends_on_rsp(extent.start.base)) conditions.push_back(~overlap(extent, stack));
  }
  return bitwise(Kind::bit_and, conditions);
}

Term are_distant(Inputs& inputs, const std::vector<Extent>& extents) {
  std::vector<Term> conditions{inputs.entry().guard};
  for (const Extent& extent : extents) {
    const Term address = extent.start.address();
    const auto is_pointer = [](const Root* root) { return root->parameter != nullptr; };
    if (!address->is_constant() && std::ranges::all_of(inputs.sources(address), is_pointer)) {
      conditions.push_back(~extent.guard | is_within(address, kLowestPointer, kHighestPointer));
    }
  }
  return bitwise(Kind::bit_and, conditions);
}

}  // namespace

std::vector<Hint> layout_hints(const Inputs& inputs, const Run& target) {
  std::vector<Hint> hints;
  for (const Root& root : inputs.roots()) hints.push_back(root.hint);
  if (!inputs.contract().parameters.empty()) return hints;
  size_t pointers = 0;
  for (const Extent& extent : target.footprint.extents()) {
    const LinearForm base(extent.start.base);
    for (const auto& [term, coefficient] : base.summands()) {
      if (coefficient == 1 && term->bits == 64 && inputs.has(term) &&
          std::ranges::find(hints, term, &Hint::variable) == hints.end()) {
        hints.push_back({term, usual_pointer(pointers++), Hint::Role::pointer});
      }
    }
  }
  return hints;
}

Layout::Layout(Inputs& inputs, const Run& target, const Run& rewrite) {
  const uint64_t stack_depth = std::max(target.stack.depth(), rewrite.stack.depth());
  const Term rsp = inputs.rsp();
  const Extent stack{
      {rsp, 0 - stack_depth}, stack_depth + inputs.frame_bytes(), inputs.entry().guard};
  std::vector<Extent> valid = target.footprint.extents();
  std::ranges::copy(declared_arrays(inputs), std::back_inserter(valid));
  const std::vector<Extent> attempted = rewrite.footprint.extents();

  is_real = inputs.has_private_stack() ? avoid(inputs, stack, valid) : stack.guard;
  keeps_off_stack = inputs.has_private_stack() ? avoid(inputs, stack, attempted) : stack.guard;
  has_distant_pointers = are_distant(inputs, valid);
  for (const VariableArray& array : variable_arrays(inputs)) {
    if (inputs.has_private_stack()) is_real = is_real & ~array.overlaps(stack);
    has_distant_pointers =
        has_distant_pointers & is_within(array.start, kLowestPointer, kHighestPointer);
  }
  has_usual_rsp = equal(rsp, like(rsp, sandbox::kStackPointer));
  has_nearly_usual_rsp =
      is_within(rsp, sandbox::kStackPointer, sandbox::kStackPointer + kLargestAlignment);
  has_usual_symbols = stack.guard;
  for (const Root& root : inputs.roots()) {
    if (root.symbol == nullptr) continue;
    const Term variable = root.hint.variable;
    has_usual_symbols = has_usual_symbols & equal(variable, like(variable, root.hint.value));
  }
}

}  // namespace supo::proof
