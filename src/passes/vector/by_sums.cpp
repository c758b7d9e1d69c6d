// Goals that are a linear map of other values. The matrix is read off the graph, so that it does
// not matter how the code has factored it, and is factored anew:
//
//   {1000a + 100b + 10c + d, ...}   by pairs       vpmaddwd of {10a + b, 10c + d} by {100, 1}
//   {a + b + c + d, a + b - c - d}  by butterfly   from {a + b, c + d} and a shuffle of it
//   {a, a + b, a + b + c, ...}      by butterfly   Sklansky's prefix sum
#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "passes/vector/rules.hpp"

namespace supo::passes {
namespace {

using dag::Sum;

constexpr size_t kMostTermsOneByOne = 16;
/// With no more than these, every way is tried.
constexpr size_t kFewTerms = 4;
constexpr size_t kMostTerms = 64;

/// The greatest factor that divides all coefficients, with the sign of the first.
int64_t content(const Sum& sum) {
  int64_t factor = 0;
  for (const auto& [term, multiple] : sum.terms)
    factor = multiple == INT64_MIN ? 1 : std::gcd(factor, multiple);
  return sum.terms.empty() ? 0 : sum.terms.begin()->second < 0 ? -factor : factor;
}

Sum divided(Sum sum, int64_t factor) {
  for (auto& [term, multiple] : sum.terms) multiple /= factor;
  return sum;
}

class Factoriser {
 public:
  Factoriser(Packer& packer, const Pack& goal)
      : packer_(packer),
        analysis_(packer.analysis),
        steps_(packer.steps),
        goal_(goal),
        width_(goal.width),
        bits_(goal.bits()) {
    for (const Value lane : goal.lanes) {
      rows_.push_back(lane != nullptr ? analysis_.sums.of(lane, width_) : Sum());
      terms_ = std::max(terms_, rows_.back().terms.size());
    }
  }

  const Step* factored() {
    if (terms_ == 0 || terms_ > kMostTerms) return nullptr;
    if (const Step* const split = without_common_part()) return split;
    if (terms_ == 1) return nullptr;
    const Step* best = by_butterfly();
    for (const auto rule :
         {&Factoriser::by_content, &Factoriser::by_pairs, &Factoriser::by_distances}) {
      if (best == nullptr || terms_ <= kFewTerms) best = Steps::cheaper(best, (this->*rule)());
    }
    if (best != nullptr && terms_ <= kFewTerms) best = Steps::cheaper(best, by_terms());
    return with_constants(best);
  }

  const Step* term_by_term() { return with_constants(by_terms()); }

 private:
  template <typename Change>
  Pack pack_of(Change change) {
    Pack pack = goal_;
    for (size_t i = 0; i < rows_.size(); ++i) {
      if (pack.lanes[i] != nullptr) pack.lanes[i] = analysis_.sums.value(change(rows_[i]));
    }
    return pack;
  }

  const Step* add(const Step* a, const Step* b) {
    return steps_.op(sized("vpadd", width_), bits_, {a, b});
  }

  const Step* with_constants(const Step* terms) {
    if (std::ranges::count(rows_, 0, &Sum::constant) == std::ssize(rows_)) return terms;
    return add(terms, packer_.build(pack_of([](const Sum& row) { return Sum{{}, row.constant}; })));
  }

  const Step* add_multiple(const Step* total, const Step* step,
                           const std::vector<int64_t>& factors) {
    const auto is_negative = [&](size_t i) {
      return goal_.lanes[i] == nullptr || factors[i] == -1;
    };
    if (std::ranges::all_of(std::views::iota(size_t{0}, factors.size()), is_negative))
      return steps_.op(sized("vpsub", width_), bits_, {total, step});
    return add(total, scaled(step, factors));
  }

  const Step* scaled(const Step* step, std::vector<int64_t> factors) {
    const auto used = std::ranges::find_if(goal_.lanes, std::identity()) - goal_.lanes.begin();
    for (size_t i = 0; i < factors.size(); ++i)
      factors[i] = factors[goal_.lanes[i] != nullptr ? i : used];
    return scale(packer_, step, bits_, width_, factors);
  }

  std::vector<Value> sorted_terms(const Sum& row) {
    std::vector<Value> terms;
    for (const auto& [term, multiple] : row.terms) terms.push_back(term);
    sort_terms(analysis_, terms);
    return terms;
  }

  /// What all lanes share is computed once.
  const Step* without_common_part() {
    Sum common{analysis_.sums.of(goal_.tallest(analysis_), width_).terms};
    std::erase_if(common.terms, [&](const auto& term) {
      const bool is_data =
          analysis_.loads.first_in(term.first) != nullptr && !steps_.is_invariant(term.first);
      return is_data || !goal_.all_of([&](Value lane) {
        return analysis_.sums.of(lane, width_).coefficient(term.first) == term.second;
      });
    });
    const Pack rest = pack_of([&](Sum row) { return row.add(common, -1, width_); });
    if (common.terms.empty() || rest.all_of([](Value lane) { return lane->equals(0); }))
      return nullptr;
    Retained retained;
    const Step* const own = retained(packer_.build(rest));
    return add(
        packer_.build({width_, std::vector(goal_.lanes.size(), analysis_.sums.value(common))}),
        own);
  }

  const Step* by_terms() {
    if (terms_ == 0 || terms_ > kMostTermsOneByOne) return nullptr;
    std::vector<Pack> packs(terms_, {width_, std::vector<Value>(rows_.size())});
    std::vector<std::vector<int64_t>> factors(terms_, std::vector<int64_t>(rows_.size()));
    for (size_t i = 0; i < rows_.size(); ++i) {
      const std::vector<Value> terms = sorted_terms(rows_[i]);
      for (size_t k = 0; k < terms.size(); ++k) {
        packs[k].lanes[i] = terms[k];
        factors[k][i] = rows_[i].coefficient(terms[k]);
      }
    }
    // A sum starts with a term that is added.
    std::vector<size_t> order(terms_);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_partition(order,
                                  [&](size_t k) { return std::ranges::max(factors[k]) > 0; });
    Retained retained;
    const Step* total = nullptr;
    for (const size_t k : order) {
      const Step* const term = packer_.build(packs[k]);
      total = retained(k == order[0] ? scaled(term, factors[k])
                                     : add_multiple(total, term, factors[k]));
      if (total == nullptr) break;
    }
    return total;
  }

  const Step* by_content() {
    std::vector<int64_t> factors;
    for (const Sum& row : rows_) factors.push_back(std::max<int64_t>(std::abs(content(row)), 1));
    if (std::ranges::max(factors) == 1) return nullptr;
    const Pack rest =
        pack_of([](const Sum& row) { return divided({row.terms}, std::abs(content(row))); });
    const bool are_narrow =
        width_ == 64 && std::ranges::max(factors) <= UINT32_MAX && rest.all_of([&](Value lane) {
          return analysis_.ranges.of(lane).as_unsigned.fits_unsigned(32);
        });
    if (!are_narrow) return scaled(packer_.build(rest), factors);
    return steps_.op("vpmuludq", bits_,
                     {packer_.build(rest),
                      steps_.constant(64, std::vector<uint64_t>(factors.begin(), factors.end()))});
  }

  /// Some terms as one product. The second factor is a constant, unless they are one plain product.
  std::array<Value, 2> as_product(const Sum& row, std::span<const Value> terms) {
    Sum part;
    for (const Value term : terms) part.terms[term] = row.coefficient(term);
    const int64_t factor = content(part);
    const Value inner = terms.size() == 1 && terms[0]->is_resize() ? terms[0]->args[0]
                        : terms.size() == 1                        ? terms[0]
                                                                   : nullptr;
    if (factor == 1 && inner != nullptr && inner->is(Op::mul)) {
      const auto exact = [&](Value it) {
        return analysis_.graph.resize(it, 64, analysis_.ranges.of(it).is_signed());
      };
      std::array factors{exact(inner->args[0]), exact(inner->args[1])};
      const dag::Place* const a = analysis_.loads.first_in(factors[0]);
      const dag::Place* const b = analysis_.loads.first_in(factors[1]);
      if (a != nullptr && b != nullptr && *b < *a) std::swap(factors[0], factors[1]);
      return factors;
    }
    return {analysis_.sums.value(divided(part, factor)),
            analysis_.graph.constant(64, static_cast<uint64_t>(factor))};
  }

  /// vpmaddubsw and vpmaddwd add two products of half the width.
  const Step* by_pairs() {
    if (width_ != 16 && width_ != 32) return nullptr;
    std::array<Pack, 2> factors{Pack{width_ / 2}, Pack{width_ / 2}};
    for (size_t i = 0; i < rows_.size(); ++i) {
      const std::vector<Value> terms = sorted_terms(rows_[i]);
      const size_t half = (terms.size() + 1) / 2;
      if (width_ == 16 && !analysis_.sums.interval({rows_[i].terms}).fits_signed(16))
        return nullptr;
      for (const std::span<const Value> part :
           {std::span(terms).first(half), std::span(terms).subspan(half)}) {
        const auto [x, y] = as_product(rows_[i], part);
        factors[0].lanes.push_back(part.empty() ? nullptr : x);
        factors[1].lanes.push_back(goal_.lanes[i] == nullptr ? nullptr : y);
      }
    }
    const auto fit = [&](const Pack& pack, bool is_signed) {
      return pack.all_of([&](Value lane) {
        const dag::Interval range = analysis_.sums.interval(analysis_.sums.of(lane, 64));
        return is_signed ? range.fits_signed(pack.width) : range.fits_unsigned(pack.width);
      });
    };
    const bool is_signed = width_ == 32;
    if (!fit(factors[0], is_signed) || !fit(factors[1], true)) std::swap(factors[0], factors[1]);
    if (!fit(factors[0], is_signed) || !fit(factors[1], true)) return nullptr;
    Retained retained;
    const Step* const first = retained(packer_.build(factors[0]));
    return steps_.op(is_signed ? "vpmaddwd" : "vpmaddubsw", bits_,
                     {first, first ? packer_.build(factors[1]) : nullptr});
  }

  /// The bytes a and b of which a term is |a - b|.
  std::optional<std::array<Value, 2>> as_distance(Value term) {
    const auto is_byte = [&](Value it) {
      return analysis_.ranges.of(it).as_unsigned.fits_unsigned(8);
    };
    for (const dag::Cone& cone : analysis_.cones.of(term)) {
      const std::vector<Value>& leaves = cone.leaves();
      if (leaves.size() != 2 || !std::ranges::all_of(leaves, is_byte) ||
          !std::ranges::all_of(analysis_.ranges.samples(cone), [](const dag::Sample& it) {
            return it.root ==
                   std::max(it.leaves[0], it.leaves[1]) - std::min(it.leaves[0], it.leaves[1]);
          })) {
        continue;
      }
      std::vector<Value> both = leaves;
      sort_terms(analysis_, both);
      return std::array{both[0], both[1]};
    }
    return is_byte(term) ? std::optional(std::array{term, analysis_.graph.constant(8, 0)})
                         : std::nullopt;
  }

  /// vpsadbw adds eight of them.
  const Step* by_distances() {
    if (width_ != 64 || terms_ > 8) return nullptr;
    const Value zero = analysis_.graph.constant(8, 0);
    std::array<Pack, 2> sides{Pack{8}, Pack{8}};
    for (size_t i = 0; i < rows_.size(); ++i) {
      for (const Value term : sorted_terms(rows_[i])) {
        const std::optional<std::array<Value, 2>> distance = as_distance(term);
        if (!distance || rows_[i].coefficient(term) != 1) return nullptr;
        for (const size_t side : {0, 1}) sides.at(side).lanes.push_back(distance->at(side));
      }
      for (Pack& side : sides)
        side.lanes.resize(8 * (i + 1), goal_.lanes[i] != nullptr ? zero : nullptr);
    }
    return steps_.op("vpsadbw", bits_, {packer_.build(sides[0]), packer_.build(sides[1])});
  }

  const Step* by_butterfly() {
    Sum all;
    for (const Sum& row : rows_) all.terms.insert(row.terms.begin(), row.terms.end());
    const std::vector<Value> columns = sorted_terms(all);
    if (columns.size() >=
        terms_ * static_cast<size_t>(std::ranges::count_if(goal_.lanes, std::identity())))
      return nullptr;
    // As Hillis and Steele's scan does, by the place of a term in its own row.
    const Step* const sliding = butterfly([&](const Sum& row, Value term) {
      const auto later = std::count_if(std::ranges::find(columns, term), columns.end(),
                                       [&](Value it) { return row.terms.contains(it); });
      return std::cmp_less_equal(later, std::bit_floor(terms_ - 1));
    });
    for (size_t bit = std::bit_floor(columns.size() - 1); bit > 0 && sliding == nullptr; bit /= 2) {
      const Step* const step = butterfly([&](const Sum&, Value term) {
        return ((std::ranges::find(columns, term) - columns.begin()) & bit) != 0;
      });
      if (step != nullptr) return step;
    }
    return sliding;
  }

  /// Splits each row in two. The halves of all rows must fit one vector.
  const Step* butterfly(const std::function<bool(const Sum&, Value)>& is_first) {
    using Half = std::pair<Value, int64_t>;
    std::vector<std::array<Half, 2>> halves(rows_.size());
    std::set<Value> distinct;
    for (size_t i = 0; i < rows_.size(); ++i) {
      for (const bool side : {false, true}) {
        Sum half{rows_[i].terms};
        std::erase_if(half.terms,
                      [&](const auto& term) { return is_first(rows_[i], term.first) == side; });
        if (half.terms.size() == terms_) return nullptr;
        if (half.terms.empty()) continue;
        halves[i][side ? 1 : 0] = {analysis_.sums.value(divided(half, content(half))),
                                   content(half)};
        distinct.insert(halves[i][side ? 1 : 0].first);
      }
    }
    if (distinct.size() > rows_.size()) return nullptr;
    // Each lane keeps one of its halves where it is, and fetches the other.
    std::array<Pack, 2> packs{Pack{width_}, Pack{width_}};
    std::array<std::vector<int64_t>, 2> factors;
    for (size_t i = 0; i < rows_.size(); ++i) {
      auto& [own, other] = halves[i];
      const bool is_taken = std::ranges::count(packs[0].lanes, own.first) != 0;
      if (own.first == nullptr || (other.first != nullptr && is_taken)) std::swap(own, other);
      if (other.first == nullptr && goal_.lanes[i] != nullptr)
        other = {analysis_.graph.constant(64, 0), 1};
      for (const size_t k : {0, 1}) {
        packs.at(k).lanes.push_back(halves[i].at(k).first);
        factors.at(k).push_back(halves[i].at(k).second);
      }
    }
    if (!std::ranges::all_of(
            distinct, [&](Value half) { return std::ranges::count(packs[0].lanes, half) != 0; }))
      return nullptr;
    // A half that is fetched with a minus sign is better negated where it is made.
    for (size_t i = 0; i < rows_.size(); ++i) {
      const Value half = packs[1].lanes[i];
      if (factors[1][i] != -1 || std::ranges::count(packs[1].lanes, half) != 1) continue;
      const Value negated =
          analysis_.sums.value(Sum().add(analysis_.sums.of(half, width_), -1, width_));
      for (size_t j = 0; j < 2 * rows_.size(); ++j) {
        Value& lane = packs.at(j % 2).lanes[j / 2];
        if (lane != half) continue;
        lane = negated;
        factors.at(j % 2)[j / 2] *= -1;
      }
    }
    Retained retained;
    const Step* const kept = retained(packer_.build(packs[0]));
    if (kept == nullptr) return nullptr;
    packer_.add(packs[0], kept);
    return add_multiple(scaled(kept, factors[0]), packer_.build(packs[1]), factors[1]);
  }

  Packer& packer_;
  dag::Analysis& analysis_;
  Steps& steps_;
  const Pack& goal_;
  unsigned width_;
  unsigned bits_;
  std::vector<Sum> rows_;
  size_t terms_ = 0;  ///< The most in a row.
};

/// (x - y) >> k is (x >> k) - (y >> k) where the low bits cancel, as in Montgomery's reduction.
/// Null unless samples bear that out.
Value with_shift_distributed(dag::Analysis& analysis, Value value, unsigned width) {
  constexpr uint64_t kTrials = 24;
  dag::Graph& graph = analysis.graph;
  const auto [whole, count] = analysis.bit_sources.of(value)[0];
  if (whole == nullptr || count == 0 || count + width > 64) return nullptr;
  const Sum& sum = analysis.sums.of(whole, whole->bits);
  if (sum.terms.size() < 2 || sum.constant != 0) return nullptr;
  Value total = graph.constant(64, 0);
  for (const auto& [term, multiple] : sum.terms) {
    const auto size = static_cast<uint64_t>(std::abs(multiple));
    const Value high =
        size % (uint64_t{1} << count) == 0
            ? graph.apply(Op::mul, term, size >> count)
            : graph.apply(Op::shift_right_signed, graph.apply(Op::mul, term, size), count);
    if (analysis.ranges.of(high).ones != 0)
      total = graph.apply(multiple < 0 ? Op::sub : Op::add, total, high);
  }
  const dag::Evaluator both(graph, std::array{value, total});
  for (uint64_t seed = 0; seed < kTrials; ++seed) {
    const uint64_t wanted = analysis.loads.sample(both, seed);
    if (((wanted ^ both.root(1)) & low_bits(width)) != 0) return nullptr;
  }
  return total;
}

}  // namespace

void sort_terms(dag::Analysis& analysis, std::vector<Value>& terms) {
  std::ranges::sort(terms, {}, [&](Value term) {
    const dag::Place* const place = analysis.loads.first_in(term);
    return std::tuple(analysis.shape(term, 1), place ? place->base->id : 0,
                      place ? place->offset : 0, term->id);
  });
}

const Step* scale(Packer& packer, const Step* step, unsigned bits, unsigned width,
                  const std::vector<int64_t>& factors) {
  Steps& steps = packer.steps;
  const auto [least, most] = std::ranges::minmax(factors);
  std::vector<uint64_t> lanes(factors.begin(), factors.end());
  if (least == most && least > 0 && std::has_single_bit(lanes[0])) {
    if (least <= 2) return least == 1 ? step : steps.op(sized("vpadd", width), bits, {step, step});
    return steps.op(sized("vpsll", width), bits, {step}, std::countr_zero(lanes[0]));
  }
  if (least == -1 && most == -1)
    return steps.op(sized("vpsub", width), bits, {steps.constant({}), step});
  const Step* const constant = steps.constant(width, lanes);
  const Step* const product = steps.op(sized("vpmull", width), bits, {step, constant});
  if (least < -1 || most > 1) return product;
  if (least < 0)
    return Steps::cheaper(steps.op(sized("vpsign", width), bits, {step, constant}), product);
  for (uint64_t& lane : lanes) lane = -lane;
  return steps.logic("and", bits, step, steps.constant(width, lanes));
}

const Step* by_terms(Packer& packer, const Pack& goal) {
  return Factoriser(packer, goal).term_by_term();
}

const Step* by_factoring(Packer& packer, const Pack& goal) {
  return Factoriser(packer, goal).factored();
}

const Step* by_high_halves(Packer& packer, const Pack& goal) {
  const auto distribute = [&](Value lane) {
    return with_shift_distributed(packer.analysis, lane, goal.width);
  };
  return goal.all_of(distribute) ? packer.build(goal.map(distribute)) : nullptr;
}

}  // namespace supo::passes
