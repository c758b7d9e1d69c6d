#include "passes/vector/steps.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cost/model.hpp"
#include "dag/execute.hpp"
#include "mir/forms.hpp"
#include "passes/scalar.hpp"

namespace supo::passes {
namespace {

// An instruction costs its slot, and a share of its latency and of its ports' time.
constexpr float kSlot = 0.4F;
constexpr float kPerCycleOfLatency = 0.12F;
constexpr float kPerCycleOfThroughput = 0.8F;
constexpr float kLoad = 0.6F;
constexpr float kPerLoadedByte = 0.003F;  ///< A wide load is more likely to span two cache lines.
constexpr float kScalarOperation = 0.6F;
/// What is computed before a loop still takes a register.
constexpr float kInvariantShare = 0.04F;

template <typename Visit>
void for_each_operand(const Step& step, Visit visit) {
  for (const Step::Operand& operand : step.operands) visit(operand.step);
  if (step.mask != nullptr) visit(step.mask);
}

}  // namespace

Steps::Steps(const Target& target, dag::Analysis& analysis, mir::Function& function, LoopScope loop)
    : target_(target), analysis_(analysis), function_(function), loop_(std::move(loop)) {}

const Step* Steps::intern(Step step) {
  std::string key = fmt::format(
      "{} {} {} {} {} {} {} {}", step.name, step.reg.bits, step.reg.id, step.immediate.value_or(-1),
      step.size, step.place.base != nullptr ? step.place.base->id + 1 : 0, step.place.offset,
      step.scalar != nullptr ? step.scalar->id + 1 : 0);
  for_each_operand(step, [&](const Step* operand) { key += fmt::format(" {}", operand->id); });
  key.append(step.bytes.begin(), step.bytes.end());
  const Step*& known = index_[key];
  if (known != nullptr) return known;
  step.id = steps_.size();
  if (step.is_invariant) step.cost *= kInvariantShare;
  return known = &steps_.emplace_back(std::move(step));
}

std::optional<float> Steps::cost_of(const Step& step) {
  std::string key = fmt::format("{} {} {}", step.name, step.reg.bits, step.mask != nullptr);
  for (const auto& [operand, bits] : step.operands)
    key += fmt::format(" {}:{}", static_cast<int>(operand->reg.file), bits);
  key += step.immediate ? "i" : "";
  const auto [known, is_new] = costs_.try_emplace(key);
  if (!is_new) return known->second;

  mir::Function scratch(function_.features);
  const auto like = [&](mir::Reg reg) { return scratch.add_register(reg.file, reg.bits); };
  std::vector<mir::Argument> arguments{like(step.reg)};
  for (const auto& [operand, bits] : step.operands)
    arguments.emplace_back(like(operand->reg.as(bits)));
  if (step.immediate) arguments.emplace_back(*step.immediate);
  if (step.mask != nullptr) arguments.emplace_back(mir::Mask{like(kMaskRegister)});
  const x86::Form* const form = mir::Builder(scratch).form_for(step.name, arguments);
  if (form == nullptr || !target_.allows(form->mnemonic)) return std::nullopt;
  // Where the first 16 registers are all in use, only the forms that reach the others will do.
  const uint32_t free = target_.contract.clobbers.indices(x86::RegisterFile::vector);
  if (target_.contract.is_window() && (free & 0xffff) == 0 &&
      mir::evex_form(*form, function_.features) == nullptr)
    return std::nullopt;
  const cost::Cycles cycles =
      cost::Model::of(target_.cpu).estimate({.code = {x86::example(*form)}});
  return known->second = kSlot + kPerCycleOfLatency * cycles.latency +
                         kPerCycleOfThroughput * cycles.throughput;
}

const Step* Steps::instruction(std::string_view name, mir::Reg result,
                               std::vector<Step::Operand> operands,
                               std::optional<int64_t> immediate, const Step* mask) {
  if (std::ranges::count(operands, nullptr, &Step::Operand::step) != 0) return nullptr;
  Step step{.reg = result,
            .name = std::string(name),
            .operands = std::move(operands),
            .immediate = immediate,
            .mask = mask,
            .size = result.bits / 8U,
            .is_invariant = true};
  for_each_operand(step, [&](const Step* operand) { step.is_invariant &= operand->is_invariant; });
  const std::optional<float> cost = cost_of(step);
  if (!cost) return nullptr;
  step.cost = *cost;
  if (name == "vmovd" || name == "vmovq") step.size = name == "vmovd" ? 4 : 8;
  return intern(std::move(step));
}

const Step* Steps::op(std::string_view name, unsigned bits,
                      std::initializer_list<const Step*> operands,
                      std::optional<int64_t> immediate) {
  std::vector<Step::Operand> all;
  for (const Step* operand : operands) all.push_back({operand, bits});
  return instruction(name, vector_of(bits), std::move(all), immediate);
}

const Step* Steps::logic(std::string_view name, unsigned bits, const Step* a, const Step* b) {
  return op(fmt::format("vp{}{}", name, bits == 512 ? "d" : ""), bits, {a, b});
}

const Step* Steps::constant(Bytes bytes) {
  bytes.resize(std::max<size_t>(std::bit_ceil(bytes.size()), 16));
  const bool is_zero = std::ranges::count(bytes, 0) == std::ssize(bytes);
  const auto size = static_cast<unsigned>(bytes.size());
  return intern({.kind = Step::Kind::constant,
                 .reg = vector_of(8 * size),
                 .bytes = std::move(bytes),
                 .size = is_zero ? 0 : size,
                 .is_invariant = loop_.is_invariant != nullptr,
                 .cost = is_zero ? kLoad / 3 : kLoad});
}

const Step* Steps::constant(unsigned width, std::span<const uint64_t> lanes) {
  Bytes bytes;
  for (const uint64_t lane : lanes) {
    for (unsigned low = 0; low < width; low += 8)
      bytes.push_back(static_cast<uint8_t>(lane >> low));
  }
  return constant(std::move(bytes));
}

const Step* Steps::splat(unsigned bits, unsigned width, uint64_t number) {
  return constant(width, std::vector<uint64_t>(bits / width, number));
}

const Step* Steps::load(dag::Place place, unsigned size) {
  return intern({.kind = Step::Kind::load,
                 .reg = vector_of(8 * size),
                 .place = place,
                 .size = size,
                 .is_invariant = is_invariant(place.base),
                 .cost = kLoad + kPerLoadedByte * static_cast<float>(size)});
}

std::optional<float> Steps::scalar_cost(std::span<const Value> values) const {
  float cost = 0;
  for (const Value part : dag::parts_of(values)) {
    if (!ScalarEmitter::supports(part) ||
        (part->is_variable() && loop_.is_scalar && !loop_.is_scalar(part)))
      return std::nullopt;
    const bool is_free =
        part->is_constant() || part->is_resize() || dag::Input::of(part) || is_invariant(part);
    cost += is_free ? 0 : kScalarOperation;
  }
  return cost;
}

const Step* Steps::from_scalar(Value value, unsigned width) {
  dag::Graph& graph = analysis_.graph;
  const unsigned bits = std::max(width, 32U);
  value = graph.resize(graph.resize(value, width), bits);
  const std::optional<float> cost = scalar_cost({&value, 1});
  if (!cost) return nullptr;
  const Step* const general = intern({.kind = Step::Kind::scalar,
                                      .reg = mir::Reg().as(bits),
                                      .scalar = value,
                                      .is_invariant = is_invariant(value),
                                      .cost = *cost});
  return instruction(sized("vmov", bits), vector_of(128), {{general, bits}});
}

const Step* Steps::to_scalar(const Step* vector, unsigned bits) {
  return instruction(sized("vmov", bits), mir::Reg().as(bits), {{vector, 128}});
}

const Step* Steps::input(mir::Reg reg, bool is_invariant) {
  return intern({.kind = Step::Kind::input, .reg = reg, .size = 64, .is_invariant = is_invariant});
}

const Step* Steps::entry_vector(Value variable) {
  const std::optional<dag::Input> part = dag::Input::of(variable);
  if (!part || part->kind != dag::Input::Kind::reg || part->file != x86::RegisterFile::vector ||
      (loop_.is_invariant && !is_invariant(variable))) {
    return nullptr;
  }
  return input(function_.input(x86::vector(part->index, function_.widest(part->file))),
               is_invariant(variable));
}

float Steps::retain(const Step* step) {
  if (step->uses++ > 0) return 0;
  float cost = step->cost;
  for_each_operand(*step, [&](const Step* operand) { cost += retain(operand); });
  return cost;
}

void Steps::release(const Step* step) {
  if (--step->uses == 0) for_each_operand(*step, release);
}

float Steps::cost(const Step* step) {
  Retained retained;
  retained(step);
  return retained.cost();
}

const Step* Steps::cheaper(const Step* a, const Step* b) {
  if (a == nullptr || b == nullptr || a == b) return a != nullptr ? a : b;
  return cost(b) < cost(a) - 1e-3F ? b : a;
}

}  // namespace supo::passes
