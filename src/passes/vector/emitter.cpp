#include "passes/vector/emitter.hpp"

namespace supo::passes {
namespace {

std::string_view move_of(unsigned size) {
  return size == 4 ? "vmovd" : size == 8 ? "vmovq" : size == 64 ? "vmovdqu64" : "vmovdqu";
}

}  // namespace

mir::Reg StepEmitter::get(const Step* step) {
  if (const auto known = registers_.find(step); known != registers_.end()) return known->second;
  const mir::Reg reg = compute(*step);
  return registers_[step] = reg;
}

void StepEmitter::hoist(const Step* step) {
  if (step == nullptr || !visited_.insert(step).second) return;
  if (step->is_invariant) get(step);
  for (const Step::Operand& operand : step->operands) {
    if (!step->is_invariant) hoist(operand.step);
  }
  hoist(step->mask);
}

mir::Mem StepEmitter::memory_of(const Step& step) {
  const bool is_load = step.kind == Step::Kind::load;
  return (is_load ? scalars_.address(step.place) : builder_.constant(step.bytes))
      .sized(8 * step.size);
}

mir::Reg StepEmitter::compute(const Step& step) {
  switch (step.kind) {
    case Step::Kind::instruction: return instruction(step);
    case Step::Kind::scalar: return scalars_.get(step.scalar);
    case Step::Kind::input: return step.reg;
    case Step::Kind::constant:
    case Step::Kind::load: break;
  }
  const mir::Reg result = builder_.vector(step.reg.bits);
  if (step.size == 0) return builder_.zero(result);
  return builder_.emit(move_of(step.size), result, memory_of(step));
}

mir::Reg StepEmitter::instruction(const Step& step) {
  const mir::Reg result =
      step.reg.file == x86::RegisterFile::vector ? builder_.vector(step.reg.bits)
      : step.reg.file == x86::RegisterFile::mask ? builder_.mask()
                                                 : builder_.gpr().as(step.reg.bits);
  std::vector<mir::Argument> arguments{result};
  const auto [last, last_bits] = step.operands.back();
  for (const auto& [operand, bits] : std::span(step.operands).first(step.operands.size() - 1))
    arguments.emplace_back(get(operand).as(bits));
  const size_t position = arguments.size();
  arguments.emplace_back();
  if (step.immediate) arguments.emplace_back(*step.immediate);
  if (step.mask != nullptr) arguments.emplace_back(mir::Mask{get(step.mask)});

  const bool is_in_memory =
      (last->kind == Step::Kind::load || last->kind == Step::Kind::constant) && last->size > 0 &&
      last->uses == 1 && !registers_.contains(last);
  // The instruction may read less than the step has, as a broadcast does.
  for (unsigned size = is_in_memory ? last->size : 0; size > 0; size /= 2) {
    arguments[position] = memory_of(*last).sized(8 * size);
    const bool is_packed =
        step.name.find("mov") == std::string::npos || step.name.find("pmov") != std::string::npos;
    if (is_packed && builder_.form_for(step.name, arguments) != nullptr)
      return builder_.append(step.name, arguments);
  }
  arguments[position] = get(last).as(last_bits);
  return builder_.append(step.name, arguments);
}

void StepEmitter::store(dag::Place place, unsigned size, const Step* value, const Step* mask,
                        unsigned width) {
  const mir::Reg reg = get(value).as(std::max(8 * size, 128U));
  const mir::Mem memory = scalars_.address(place).sized(8 * size);
  if (mask == nullptr) {
    builder_.emit(move_of(size), memory, reg);
  } else if (mask->reg.file == x86::RegisterFile::mask) {
    builder_.emit("vmovdqu" + std::to_string(width), memory, reg, mir::Mask{get(mask)});
  } else {
    builder_.emit(sized("vpmaskmov", width), memory, get(mask).as(reg.bits), reg);
  }
}

}  // namespace supo::passes
