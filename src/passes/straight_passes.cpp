// The passes on code that can be unrolled in full.
#include <algorithm>
#include <climits>

#include "passes/passes.hpp"
#include "passes/sorting.hpp"
#include "passes/vector/reductions.hpp"
#include "passes/vector/rules.hpp"
#include "passes/vector/sorts.hpp"
#include "passes/vector/stores.hpp"
#include "support/error.hpp"

namespace supo::passes {
namespace {

/// Fewer terms or operations than these are not worth a vector.
constexpr size_t kLeastTerms = 4;
constexpr size_t kLeastNodes = 8;

/// One program for straight-line code. It uses vectors if it is given a library.
class Attempt {
 public:
  Attempt(const Target& target, dag::Analysis& analysis, StraightLine code,
          VectorLibrary* library = nullptr, unsigned widest = 0)
      : target_(target),
        analysis_(analysis),
        code_(std::move(code)),
        function_(StraightLine::empty_function(target)),
        scalars_(target, analysis, builder_),
        steps_(target, analysis, function_) {
    if (library != nullptr) packer_.emplace(*library, steps_, widest);
  }

  /// Plans the sort in vectors, whose lanes the results are then taken from.
  bool plan_sort(SortPlanner planner, const Sort& sort, const std::vector<Value>& sorted) {
    const std::vector<Lane> lanes = planner(*packer_, sort);
    if (lanes.empty()) return false;
    const unsigned width = sorted[0]->bits;
    if (lanes[0].vector == lanes[1].vector)
      packer_->add({width, sorted}, retained_(lanes[0].vector));
    packs_stores_ = lanes[0].vector == lanes[1].vector;
    for (size_t i = 0; i < sorted.size(); ++i) {
      const Step* const lowest = packer_->reorder(lanes[i].vector, width, {lanes[i].index});
      extracted_[sorted[i]] = variable_for(steps_.to_scalar(lowest, std::max(width, 32U)), width);
    }
    return true;
  }

  /// Nothing if it was to use vectors, and found no use for them.
  std::optional<x86::Program> run() && try {
    std::vector<Store> stores =
        plan_stores(code_.stores, analysis_, scalars_,
                    packer_ && packs_stores_ ? &*packer_ : nullptr, retained_);
    std::vector<std::pair<x86::Register, const Step*>> vectors;
    std::vector<Value*> scalars;
    for (auto& [reg, values] : code_.results) {
      if (reg.file == x86::RegisterFile::gpr) {
        scalars.push_back(values.data());
        continue;
      }
      vectors.emplace_back(
          reg, packer_ ? retained_(packer_->build_leniently({values[0]->bits, values})) : nullptr);
      if (vectors.back().second == nullptr) return std::nullopt;
    }
    for (Store& store : stores) {
      if (store.scalar == nullptr) continue;
      // What a vector has computed is stored straight from it.
      const auto reduced = reductions_.find(with_reductions(store.scalar));
      if (reduced != reductions_.end() && store.size >= 4 &&
          reduced->second->name == sized("vmov", 8 * store.size)) {
        store = {store.place, store.size, retained_(reduced->second->operands[0].step)};
      } else {
        scalars.push_back(&store.scalar);
      }
    }
    std::vector<Value> roots;
    for (Value* scalar : scalars) roots.push_back(*scalar = with_reductions(*scalar));
    for (const Value part : dag::parts_of(roots)) {
      if (reductions_.contains(part)) retained_(reductions_[part]);
    }
    if (packer_ && retained_.cost() == 0) return std::nullopt;

    StepEmitter emitter(builder_, scalars_);
    for (const Value part : dag::parts_of(roots)) {
      if (reductions_.contains(part))
        scalars_.bind(part, emitter.get(reductions_[part]).as(std::max(part->bits, 32U)));
    }
    scalars_.prepare_selects(roots);
    std::vector<mir::Output> outputs;
    for (const auto& [reg, step] : vectors)
      outputs.emplace_back(reg, emitter.get(step).as(std::max<unsigned>(reg.bits, 128)));
    for (const auto& [reg, values] : code_.results) {
      if (reg.file == x86::RegisterFile::gpr) outputs.emplace_back(reg, scalars_.get(values[0]));
    }
    emit_stores(stores, code_.are_stores_apart(target_, analysis_.loads), builder_, scalars_,
                emitter);
    return code_.finish(target_, function_, builder_, outputs);
  } catch (const Unsupported&) {
    return std::nullopt;
  }

 private:
  Value variable_for(const Step* general, unsigned bits) {
    const Value variable = analysis_.graph.fresh(bits);
    if (general != nullptr) reductions_[variable] = general;
    return variable;
  }

  /// The value, with a variable for each part that vectors compute more cheaply.
  Value with_reductions(Value value) {
    if (!packer_ || value->args.empty()) return value;
    if (const auto known = extracted_.find(value); known != extracted_.end()) return known->second;
    Value result = value->is_resize() ? nullptr : as_reduction(*packer_, value);
    if (result == nullptr) {
      std::unordered_map<Value, Value> args;
      for (const Value arg : value->args) args[arg] = with_reductions(arg);
      result = analysis_.graph.substitute(value, args);
    }
    return extracted_[value] = result;
  }

  Value as_reduction(Packer& packer, Value value) {
    dag::Graph& graph = analysis_.graph;
    if (analysis_.height(value) < 2 || ++reductions_tried_ > kMostReductionsTried) return nullptr;
    const Step* best = nullptr;
    unsigned best_width = 0;
    bool is_signed = false;
    int64_t constant = 0;
    const auto consider = [&](const Step* general, unsigned width) {
      if (Steps::cheaper(best, general) == best) return false;
      best = general;
      best_width = width;
      return true;
    };
    const dag::Sum& sum = analysis_.sums.of(value, value->bits);
    const dag::Interval range = analysis_.sums.interval({sum.terms});
    const Fold fold = as_fold(packer.library, value, false);
    unsigned narrowest = 16;
    while (narrowest < value->bits && !range.fits_unsigned(narrowest) &&
           !range.fits_signed(narrowest))
      narrowest *= 2;
    for (unsigned bits = packer.widest; bits >= 128; bits /= 2) {
      if (sum.terms.size() >= kLeastTerms && bits <= narrowest * sum.terms.size()) {
        const Step* const total =
            combine_lanes(packer, partial_sums(packer, sum, narrowest, bits), bits, narrowest);
        if (consider(steps_.to_scalar(total, std::max(narrowest, 32U)), narrowest))
          is_signed = range.low < 0, constant = sum.constant;
      }
      if (fold.terms.size() >= kLeastTerms && bits <= fold.operation->out * fold.terms.size()) {
        const unsigned width = fold.operation->out;
        const Step* const total =
            combine_lanes(packer, partial_folds(packer, fold, bits), bits, width, fold.operation);
        if (consider(steps_.to_scalar(total, std::max(width, 32U)), width))
          is_signed = false, constant = 0;
      }
    }
    for (const unsigned width : {8, 32, 64}) {
      const Pack conditions = as_conditions(value, width);
      const auto count = static_cast<unsigned>(conditions.lanes.size());
      if (count * width >= 128 && count * width <= packer.widest && std::has_single_bit(count) &&
          consider(mask_bits(packer, conditions), std::max(count, 8U))) {
        is_signed = false, constant = 0;
      }
    }
    if (best == nullptr || Steps::cost(best) > steps_.scalar_cost({&value, 1}).value_or(1e9F))
      return nullptr;
    const Value total =
        graph.resize(variable_for(retained_(best), best_width), value->bits, is_signed);
    return graph.apply(Op::add, total, static_cast<uint64_t>(constant));
  }

  /// The bits of the value, if each is a condition or the top bit of another value.
  Pack as_conditions(Value value, unsigned width) {
    std::vector<dag::Bit> bits = analysis_.bit_sources.of(value);
    while (!bits.empty() && bits.back() == dag::Bit()) bits.pop_back();
    Pack conditions{width};
    for (const auto& [source, index] : bits) {
      if (source == nullptr || source == value || index + 1 != source->bits) return {width};
      conditions.lanes.push_back(analysis_.graph.extract(source, index, 1));
    }
    return conditions;
  }

  static constexpr unsigned kMostReductionsTried = 24;

  const Target& target_;
  dag::Analysis& analysis_;
  StraightLine code_;
  mir::Function function_;
  mir::Builder builder_{function_};
  ScalarEmitter scalars_;
  Steps steps_;
  std::optional<Packer> packer_;
  Retained retained_;
  std::unordered_map<Value, Value> extracted_;
  std::unordered_map<Value, const Step*> reductions_;  ///< By the variable that stands for each.
  unsigned reductions_tried_ = 0;
  bool packs_stores_ = true;
};

void add(Programs& programs, std::optional<x86::Program> program) {
  if (program && std::ranges::count(programs, *program) == 0)
    programs.push_back(std::move(*program));
}

/// Puts a network in place of a sort, and gives the value of each rank.
std::vector<Value> replace_sort(StraightLine& code, dag::Graph& graph, const Sort& sort) {
  const std::vector<Value> sorted = sorted_values(graph, sort);
  std::unordered_map<Value, Value> replacements;
  for (const auto& [value, rank] : sort.ranks) replacements[value] = sorted[rank];
  code.substitute(graph, replacements);
  return sorted;
}

}  // namespace

Programs remove_branches(const Target& target) {
  dag::Analysis analysis;
  StraightLine code(target, analysis);
  Programs programs;
  if (code.had_branches || x86::has_loop(target.program.code))
    add(programs, Attempt(target, analysis, code).run());
  const std::optional<Sort> sort = find_sort(code, analysis);
  if (!sort) return programs;
  const std::vector<Value> sorted = replace_sort(code, analysis.graph, *sort);
  add(programs, Attempt(target, analysis, code).run());
  VectorLibrary library(target, analysis);
  for (const SortPlanner planner : {sort_by_layers, sort_by_insertion, sort_in_lowest_lanes}) {
    Attempt attempt(target, analysis, code, &library, target.vector_sizes()[0]);
    if (attempt.plan_sort(planner, *sort, sorted)) add(programs, std::move(attempt).run());
  }
  return programs;
}

Programs pack(const Target& target) {
  dag::Analysis analysis;
  const StraightLine code(target, analysis);
  const std::vector<Value> parts = dag::parts_of(code.roots());
  const auto loads = std::ranges::count_if(
      parts, [&](Value part) { return analysis.loads.place_of(part) != nullptr; });
  const bool has_vectors = std::ranges::any_of(
      target.program.code, [](const x86::Instruction& it) { return it.form().vector_bits() > 0; });
  if (parts.size() < kLeastNodes ||
      (std::cmp_less(loads, kLeastTerms) && code.stores.size() < 16 && !has_vectors))
    return {};
  Programs programs;
  if (code.stores.size() >= 8) add(programs, Attempt(target, analysis, code).run());
  VectorLibrary library(target, analysis);
  unsigned used = UINT_MAX;
  for (const unsigned bits : target.vector_sizes()) {
    std::optional<x86::Program> program =
        bits < used ? Attempt(target, analysis, code, &library, bits).run() : std::nullopt;
    if (program)
      used = std::ranges::max(program->code, {},
                              [](const x86::Instruction& it) { return it.form().vector_bits(); })
                 .form()
                 .vector_bits();
    add(programs, std::move(program));
  }
  std::erase_if(programs, [&](const x86::Program& it) {
    return it.code.size() > code.instructions + kLeastNodes;
  });
  return programs;
}

}  // namespace supo::passes
