#include "passes/vector/reductions.hpp"

#include <algorithm>

#include "passes/vector/rules.hpp"

namespace supo::passes {
namespace {

constexpr size_t kLongestFold = 512;

bool is_idempotent(const Operation& operation) {
  const uint64_t number = mix(1) & low_bits(operation.in - 2);
  return operation(number, number) == number;
}

bool can_fold(const Operation& operation, bool may_reassociate) {
  if (operation.arity() != 2 || operation.in != operation.out) return false;
  if (operation.is_float)
    return may_reassociate && operation.function.inner().back()->is(Op::float_add);
  for (uint64_t seed = 1; seed < 48; seed += 3) {
    const uint64_t a = mix(seed), b = mix(seed + 1), c = mix(seed + 2);
    if (operation(a, b) != operation(b, a) ||
        operation(operation(a, b), c) != operation(a, operation(b, c)))
      return false;
  }
  return is_idempotent(operation) || operation.function.inner().back()->is(Op::bit_xor);
}

void flatten(VectorLibrary& library, Value value, Fold& fold) {
  const Operation& operation = *fold.operation;
  const std::vector<Match>& matches = library.matcher.of(value, operation.out);
  const auto match = std::ranges::find_if(matches, [&](const Match& it) {
    return it.operation == &operation && it.args[0] != it.args[1] && !it.args[0]->is_constant() &&
           !it.args[1]->is_constant();
  });
  if (fold.terms.size() < kLongestFold && match != matches.end()) {
    flatten(library, match->args[0], fold);
    flatten(library, match->args[1], fold);
  } else if (operation.is_float && value->is(Op::float_fma) && value->immediate == 0) {
    flatten(library, value->args[2], fold);
    fold.terms.push_back(
        library.analysis.graph.apply(Op::float_mul, value->args[0], value->args[1]));
  } else {
    fold.terms.push_back(value);
  }
}

/// In groups of one shape.
std::vector<std::vector<Value>> grouped(dag::Analysis& analysis, std::vector<Value> terms) {
  sort_terms(analysis, terms);
  std::vector<std::vector<Value>> groups;
  for (const Value term : terms) {
    if (groups.empty() || analysis.shape(groups.back()[0], 1) != analysis.shape(term, 1))
      groups.emplace_back();
    groups.back().push_back(term);
  }
  return groups;
}

/// Deals the values to as many vectors as they need, and combines those in a balanced tree.
template <typename Combine>
const Step* deal(Packer& packer, std::span<const Value> values, unsigned width, unsigned bits,
                 Value padding, Combine combine) {
  const size_t lanes = bits / width;
  if (values.size() <= lanes) {
    Pack pack{width, {values.begin(), values.end()}};
    pack.lanes.resize(lanes, padding);
    return packer.build_leniently(pack);
  }
  const size_t half = align_up(values.size() / 2, lanes);
  Retained retained;
  const Step* const first =
      retained(deal(packer, values.first(half), width, bits, padding, combine));
  return first ? combine(first, deal(packer, values.subspan(half), width, bits, padding, combine))
               : nullptr;
}

/// With `run` neighbouring terms to a lane of `lane_width` bits.
const Step* sums_of_runs(Packer& packer, const dag::Sum& sum, std::span<const Value> terms,
                         size_t run, unsigned lane_width, unsigned width, unsigned bits) {
  dag::Analysis& analysis = packer.analysis;
  std::vector<Value> runs;
  for (size_t first = 0; first < terms.size(); first += run) {
    dag::Sum part;
    for (const Value term : terms.subspan(first, std::min(run, terms.size() - first)))
      part.terms[term] = sum.coefficient(term);
    // A wider lane serves as a narrow one with zeros beside it.
    if (lane_width > width && !analysis.sums.interval(part).fits_unsigned(width)) return nullptr;
    runs.push_back(analysis.sums.value(part));
  }
  return deal(packer, runs, lane_width, bits, analysis.graph.constant(64, 0),
              [&](const Step* a, const Step* b) {
                return packer.steps.op(sized("vpadd", width), bits, {a, b});
              });
}

}  // namespace

Fold as_fold(VectorLibrary& library, Value value, bool may_reassociate) {
  Fold best;
  const dag::Range& range = library.analysis.ranges.of(value);
  for (unsigned width = 8; width <= std::max(value->bits, 8U) && best.terms.empty(); width *= 2) {
    if (width < value->bits && !range.as_unsigned.fits_unsigned(width)) continue;
    const Value low = library.analysis.low_part(value, width);
    const Value sum = low->is(Op::float_fma)
                          ? library.analysis.graph.apply(Op::float_add, low->args[0], low->args[2])
                          : low;
    for (const Match& match : library.matcher.of(sum, width)) {
      if (!can_fold(*match.operation, may_reassociate)) continue;
      Fold fold{match.operation};
      flatten(library, low, fold);
      if (fold.terms.size() > std::max<size_t>(best.terms.size(), 1)) best = fold;
    }
  }
  return best;
}

const Step* partial_sums(Packer& packer, const dag::Sum& sum, unsigned width, unsigned bits) {
  std::vector<Value> terms;
  for (const auto& [term, multiple] : sum.terms) terms.push_back(term);
  Retained retained;
  const Step* total = nullptr;
  for (const std::vector<Value>& group : grouped(packer.analysis, terms)) {
    const Step* best = nullptr;
    for (size_t run = 1; run <= 8; run *= 2) {
      const unsigned lane_width = run == 8 ? 64 : width;
      // A narrow vector is no way to add many terms one by one.
      const size_t vectors = group.size() * lane_width / (run * bits);
      if ((run == 1 || vectors > 0) && (vectors <= 1 || bits == packer.widest) &&
          (run == 1 || lane_width > 16 || run == 2))
        best = Steps::cheaper(best, sums_of_runs(packer, sum, group, run, lane_width, width, bits));
    }
    total = retained(
        total == nullptr ? best : packer.steps.op(sized("vpadd", width), bits, {total, best}));
    if (total == nullptr) break;
  }
  return total;
}

Value padding_of(dag::Graph& graph, const Operation& operation, Value term) {
  return is_idempotent(operation) ? term : graph.constant(64, 0);
}

const Step* partial_folds(Packer& packer, const Fold& fold, unsigned bits) {
  const Operation& operation = *fold.operation;
  const auto combine = [&](const Step* a, const Step* b) {
    return apply(packer, operation, bits, a, b);
  };
  Retained retained;
  const Step* total = nullptr;
  for (const std::vector<Value>& group : grouped(packer.analysis, fold.terms)) {
    const Step* const part =
        deal(packer, group, operation.out, bits,
             padding_of(packer.analysis.graph, operation, group.back()), combine);
    total = retained(total == nullptr ? part : combine(total, part));
    if (total == nullptr) break;
  }
  return total;
}

const Step* combine_lanes(Packer& packer, const Step* vector, unsigned bits, unsigned width,
                          const Operation* operation) {
  for (unsigned half = bits / 2; half >= width && vector != nullptr; half /= 2) {
    const Step* const upper = packer.reorder(vector, half, {1});
    const unsigned size = std::max(half, 128U);
    vector = operation != nullptr ? apply(packer, *operation, size, vector, upper)
                                  : packer.steps.op(sized("vpadd", width), size, {vector, upper});
  }
  return vector;
}

}  // namespace supo::passes
