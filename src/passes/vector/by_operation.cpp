// Finds an operation that gives every lane of a goal. A lane that lacks it gets its identity, so
// {a << 3, b} is a shift by {3, 0}. Where an operation commutes, each lane puts first the argument
// that is most like those of the other lanes.
#include <algorithm>
#include <numeric>

#include "passes/vector/rules.hpp"

namespace supo::passes {
namespace {

using Args = std::array<Value, 3>;

constexpr size_t kMostAlternatives = 5;

double likeness(dag::Analysis& analysis, Value a, Value b) {
  double score = 0;
  for (const unsigned depth : {1, 2, 4})
    score += analysis.shape(a, depth) == analysis.shape(b, depth) ? 4 : 0;
  score -= std::min(std::abs(static_cast<int>(analysis.height(a) - analysis.height(b))), 8) / 4.0;
  const dag::Place* const p = analysis.loads.first_in(a);
  const dag::Place* const q = analysis.loads.first_in(b);
  if (p != nullptr && q != nullptr && p->base == q->base)
    score += 1 - std::min(std::abs(static_cast<double>(p->offset - q->offset)), 256.0) / 256;
  return score + (a == b ? 1 : 0);
}

std::optional<uint64_t> identity_of(const Operation& operation) {
  if (operation.arity() != 2 || operation.in != operation.out || operation.is_float)
    return std::nullopt;
  for (const uint64_t identity : {uint64_t{0}, uint64_t{1}, low_bits(operation.in)}) {
    const auto is_kept = [&](uint64_t x) {
      return operation(x, identity) == (x & low_bits(operation.in));
    };
    if (is_kept(mix(1)) && is_kept(~mix(1)) && is_kept(1)) return identity;
  }
  return std::nullopt;
}

/// For each lane. Nothing if one cannot be made by the model's operation.
std::optional<std::vector<Args>> arguments_like(Packer& packer, const Pack& goal,
                                                const Match& model) {
  std::vector<Args> all;
  Args previous = model.args;
  size_t padded = 0;
  for (const Value lane : goal.lanes) {
    Args& chosen = all.emplace_back();
    if (lane == nullptr) continue;
    double best = -1e9;
    for (const Match& match : packer.library.matcher.of(lane, goal.width)) {
      if (match.operation != model.operation) continue;
      double score = 0;
      for (size_t i = 0; i < model.operation->arity(); ++i)
        score += likeness(packer.analysis, match.args[i], previous[i]);
      if (score <= best) continue;
      best = score;
      chosen = match.args;
    }
    if (chosen[0] != nullptr) {
      previous = chosen;
      continue;
    }
    const std::optional<uint64_t> identity = identity_of(*model.operation);
    if (!identity || !model.args[1]->is_constant() || lane->is_constant() ||
        2 * ++padded > goal.lanes.size())
      return std::nullopt;
    chosen = {lane, packer.analysis.graph.constant(goal.width, *identity)};
  }
  while (all.back()[0] == nullptr) all.pop_back();
  return all;
}

/// op(P(a), P(b)) is P(op(a, b)), and later goals may want those lanes as they are.
const Step* before_reordering(Packer& packer, const Pack& goal, const Step* step) {
  const std::vector<int>* order = nullptr;
  std::vector<Step::Operand> operands = step->operands;
  for (Step::Operand& operand : operands) {
    const Bytes& bytes = operand.step->bytes;
    if (!bytes.empty() && std::equal(bytes.begin() + goal.width / 8, bytes.end(), bytes.begin()))
      continue;
    const auto* const reordering = packer.reordering(operand.step);
    if (reordering == nullptr || (order != nullptr && *order != reordering->second)) return nullptr;
    operand.step = reordering->first;
    order = &reordering->second;
  }
  if (order == nullptr || order->size() != goal.lanes.size()) return nullptr;
  Pack earlier{goal.width, std::vector<Value>(goal.lanes.size())};
  for (size_t i = 0; i < order->size(); ++i) {
    if ((*order)[i] >= std::ssize(goal.lanes)) return nullptr;
    if ((*order)[i] >= 0) earlier.lanes[(*order)[i]] = goal.lanes[i];
  }
  const Step* const inner =
      packer.steps.instruction(step->name, step->reg, operands, step->immediate);
  packer.add(earlier, inner);
  return packer.reorder(inner, goal.width, std::vector(*order));
}

const Step* with_form(Packer& packer, const Pack& goal, const Operation& operation,
                      const Operation::Form& form, const std::vector<Args>& lanes) {
  // The operands take their lanes in order, and a shuffle undoes whatever the instruction mixes.
  std::vector<unsigned> places(form.layout.size());
  std::iota(places.begin(), places.end(), 0);
  if (operation.in > operation.out) {
    std::ranges::sort(places, {}, [&](unsigned i) {
      return std::pair(form.layout[i][0].operand, form.layout[i][0].lane);
    });
  }
  Retained retained;
  ByteMap bytes;
  for (size_t first = 0; first < lanes.size(); first += places.size()) {
    const size_t count = std::min(places.size(), lanes.size() - first);
    std::vector<Pack> packs;
    for (const unsigned bits : form.operand_bits)
      packs.push_back({operation.in, std::vector<Value>(bits / operation.in)});
    for (size_t i = 0; i < count; ++i) {
      for (size_t arg = 0; arg < operation.arity(); ++arg) {
        const auto [operand, lane] = form.layout[places[i]][arg];
        packs[operand].lanes[lane] = lanes[first + i][arg];
      }
    }
    std::vector<Step::Operand> operands;
    for (size_t i = 0; i < packs.size(); ++i) {
      const bool is_unused = i > 0 && packs[i].all_of([](Value) { return false; });
      operands.push_back(
          {is_unused ? operands[0].step : retained(packer.build(packs[i])), form.operand_bits[i]});
      if (operands.back().step == nullptr) return nullptr;
    }
    const Step* const step =
        packer.steps.instruction(form.name, vector_of(form.bits), operands, operation.immediate);
    if (step == nullptr) return nullptr;
    const bool is_lanewise = operation.in == operation.out &&
                             form.layout.back()[0].lane + 1U == places.size() &&
                             count == lanes.size();
    if (const Step* const sunk = is_lanewise ? before_reordering(packer, goal, step) : nullptr)
      return sunk;
    for (unsigned i = 0; i < count * goal.width / 8; ++i) {
      const unsigned lane = i / (goal.width / 8);
      bytes.push_back(lanes[first + lane][0] == nullptr
                          ? Byte()
                          : Byte{step, places[lane] * goal.width / 8 + i % (goal.width / 8)});
    }
  }
  return packer.shuffler.solve(bytes);
}

const Step* with_operation(Packer& packer, const Pack& goal, const Operation& operation,
                           const std::vector<Args>& lanes) {
  const auto fits = [&](const Operation::Form& form) {
    return std::max(form.bits, std::ranges::max(form.operand_bits)) <= packer.widest;
  };
  // The least size that takes all the lanes at once, or else the greatest.
  std::map<std::string_view, const Operation::Form*> chosen;
  std::vector<std::string_view> names;
  for (const Operation::Form& form : operation.forms) {
    if (!fits(form) || (operation.in <= operation.out && form.layout.size() < lanes.size()))
      continue;
    const Operation::Form*& best = chosen[form.name];
    if (best == nullptr) names.push_back(form.name);
    const auto rank = [&](const Operation::Form* it) {
      const auto count = std::ssize(it->layout);
      return count >= std::ssize(lanes) ? count : 1000 - count;
    };
    if (best == nullptr || rank(&form) < rank(best)) best = &form;
  }
  const Step* best = nullptr;
  for (const std::string_view name : names)
    best = Steps::cheaper(best, with_form(packer, goal, operation, *chosen[name], lanes));
  return best;
}

bool is_whole(dag::Analysis& analysis, Value lane, unsigned width, const Match& match) {
  std::set<Value> origins;
  for (const auto& [source, index] : analysis.bit_sources.of(lane)) {
    if (source == nullptr || source == lane || !origins.insert(source).second) continue;
    for (const Value arg : source->args) origins.insert(analysis.low_part(arg, width));
  }
  for (const auto& [term, multiple] : analysis.sums.of(lane, width).terms)
    origins.insert(analysis.low_part(term, width));
  return std::ranges::all_of(match.args, [&](Value arg) {
    return arg == nullptr || arg->args.empty() || origins.contains(arg);
  });
}

}  // namespace

const Step* by_operation(Packer& packer, const Pack& goal, Reach reach) {
  const Value tallest = goal.tallest(packer.analysis);
  const Step* best = nullptr;
  std::vector<std::pair<unsigned, std::set<Value>>> solved;
  for (const Match& match : packer.library.matcher.of(tallest, goal.width)) {
    const Operation& operation = *match.operation;
    const bool widens = operation.in > operation.out && operation.arity() == 1 &&
                        packer.analysis.low_part(match.args[0], goal.width) == tallest;
    std::pair<unsigned, std::set<Value>> key{operation.in, {}};
    std::ranges::copy_if(match.args, std::inserter(key.second, key.second.end()),
                         [](Value arg) { return arg != nullptr && !arg->is_constant(); });
    // Others on the same arguments are worth a try only if they might be cheaper than a product.
    if (widens != (reach == Reach::wider) ||
        (reach == Reach::whole && !is_whole(packer.analysis, tallest, goal.width, match)) ||
        std::ranges::count(solved, key) > 2)
      continue;
    if (std::ranges::count(solved, key) == 0 &&
        std::set(solved.begin(), solved.end()).size() == kMostAlternatives)
      continue;
    const std::optional<std::vector<Args>> lanes = arguments_like(packer, goal, match);
    const Step* const plan = lanes ? with_operation(packer, goal, operation, *lanes) : nullptr;
    if (plan != nullptr) solved.push_back(key);
    best = Steps::cheaper(best, plan);
  }
  return best;
}

const Step* apply(Packer& packer, const Operation& operation, unsigned bits, const Step* a,
                  const Step* b) {
  for (const Operation::Form& form : operation.forms) {
    const bool is_lanewise = form.layout[0][0].operand != form.layout[0][1].operand;
    const Step* const step =
        form.bits == bits && is_lanewise ? packer.steps.op(form.name, bits, {a, b}) : nullptr;
    if (step != nullptr) return step;
  }
  return nullptr;
}

}  // namespace supo::passes
