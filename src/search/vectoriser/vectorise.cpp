// Superword-level vectorisation of sums of products. A sum is vectorised either along itself, with
// its addends in the lanes, or across adjacent results, with one sum in each lane. Along, the sums
// whose results fill 16 bytes share their loads and one horizontal reduction:
//
//   a = a0 a1 a2 a3     a0+a2 b0+b2 a1+a3 b1+b3
//   b = b0 b1 b2 b3                                 sum(a) sum(b) sum(c) sum(d)
//   c, d likewise       c0+c2 d0+d2 c1+c3 d1+d3
//
// Each strategy, width and number of accumulators gives a seed, and the search keeps the best.

#include "search/vectoriser/vectorise.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "mir/lower.hpp"
#include "search/vectoriser/float_builder.hpp"
#include "search/vectoriser/sums.hpp"
#include "support/error.hpp"

namespace supo::search {
namespace {

struct Tiling {
  enum class Strategy : uint8_t { along_reducing_first, along_reducing_last, across };

  Strategy strategy = Strategy::across;
  unsigned width = 16;
  size_t accumulators = 1;  ///< For each sum.
};

class KernelGenerator {
 public:
  KernelGenerator(mir::Function& function, unsigned element_bytes, Tiling tiling)
      : builder_(function, element_bytes), element_bytes_(element_bytes), tiling_(tiling) {}

  /// Throws Unsupported.
  void generate(std::span<const ScaledSum> sums) && {
    while (!sums.empty()) {
      const size_t count = group_size(sums);
      generate_group(sums.first(count));
      sums = sums.subspan(count);
    }
    if (!uses_vectors_) fail<Unsupported>("no operands are adjacent");
    builder_.ret();
  }

 private:
  using Value = FloatBuilder::Value;
  using Partial = std::optional<Value>;

  [[nodiscard]] bool is_across() const { return tiling_.strategy == Tiling::Strategy::across; }

  [[nodiscard]] size_t group_size(std::span<const ScaledSum> sums) const {
    for (unsigned width = is_across() ? tiling_.width : 16; width >= 16; width /= 2) {
      const size_t count = width / element_bytes_;
      if (count <= sums.size() && can_group(sums.first(count))) return count;
    }
    return 1;
  }

  [[nodiscard]] bool can_group(std::span<const ScaledSum> sums) const {
    FloatBuilder::Place next = sums[0].destination;
    for (const ScaledSum& sum : sums) {
      if (sum.destination != next || sum.scale != sums[0].scale || sum.scaled.empty()) return false;
      next.offset += element_bytes_;
    }
    return pack_across(sums, &ScaledSum::rest, element_bytes_) &&
           (!is_across() || pack_across(sums, &ScaledSum::scaled, element_bytes_));
  }

  void generate_group(std::span<const ScaledSum> sums) {
    const auto across = [&](auto part) {
      return pack_across(sums, part, element_bytes_).value_or(std::vector<Pack>());
    };
    Partial total;
    if (!sums[0].scaled.empty()) {
      total = scale(is_across() ? sum_rows({across(&ScaledSum::scaled)})[0] : sum_along(sums),
                    sums[0].scale);
    }
    for (const Pack& pack : across(&ScaledSum::rest)) accumulate(total, pack);
    builder_.store(sums[0].destination, total ? *total : builder_.zero(element_bytes_));
  }

  Value sum_along(std::span<const ScaledSum> sums) {
    std::vector<std::vector<Pack>> rows;
    for (const ScaledSum& sum : sums) {
      rows.push_back(pack_along(sum.scaled, element_bytes_, tiling_.width));
    }
    std::vector<Value> totals = sum_rows(rows);
    if (totals.size() == 1) return reduce(totals[0], element_bytes_);
    unsigned width = 16;
    if (tiling_.strategy == Tiling::Strategy::along_reducing_last) {
      width = std::max(width, std::ranges::max(totals, {}, &Value::width).width);
    }
    for (Value& total : totals) total = reduce(total, width).as(width);
    if (totals.size() == 4) {
      totals = {add_pairwise(totals[0], totals[1]), add_pairwise(totals[2], totals[3])};
    }
    const Value lower = builder_.interleave_halves(totals[0], totals[1], false);
    return reduce(
        builder_.apply("add", lower, builder_.interleave_halves(totals[0], totals[1], true)), 16);
  }

  Value add_pairwise(const Value& a, const Value& b) {
    const Value lower = builder_.apply("unpckl", a, b);
    return builder_.apply("add", lower, builder_.apply("unpckh", a, b));
  }

  Value reduce(Value value, unsigned width) {
    while (value.width > width) value = builder_.apply("add", value, builder_.upper_half(value));
    return value;
  }

  /// The rows are interleaved, to share loads. The lanes above a narrow partial sum are zero, so a
  /// wider pack can be added to it.
  std::vector<Value> sum_rows(const std::vector<std::vector<Pack>>& rows) {
    std::vector partials(rows.size(), std::vector<Partial>(tiling_.accumulators));
    const size_t steps = std::ranges::max(rows, {}, &std::vector<Pack>::size).size();
    for (size_t step = 0; step < steps; ++step) {
      load_shared(rows, step);
      for (size_t row = 0; row < rows.size(); ++row) {
        if (step >= rows[row].size()) continue;
        accumulate(partials[row][step % tiling_.accumulators], rows[row][step]);
      }
    }
    shared_.clear();
    std::vector<Value> totals;
    totals.reserve(partials.size());
    for (const std::vector<Partial>& each : partials) totals.push_back(merge(each));
    return totals;
  }

  void load_shared(const std::vector<std::vector<Pack>>& rows, size_t step) {
    shared_.clear();
    std::map<std::pair<FloatBuilder::Place, unsigned>, size_t> uses;
    for (const std::vector<Pack>& row : rows) {
      if (step >= row.size()) continue;
      for (const auto& [place, is_consecutive] : row[step].factors) {
        const std::pair key(place, row[step].width);
        if (!is_consecutive || ++uses[key] != 2) continue;
        shared_.emplace(key, load(builder_.at(place, key.second)));
      }
    }
  }

  Value load(const Value& value) { return {builder_.in_register(value), {}, value.width}; }

  Value merge(const std::vector<Partial>& partials) {
    std::vector<Value> values;
    for (const Partial& partial : partials) {
      if (partial) values.push_back(*partial);
    }
    for (size_t next = 0; next + 1 < values.size(); next += 2) {
      const auto [narrower, wider] =
          std::ranges::minmax(values[next], values[next + 1], {}, &Value::width);
      values.push_back(builder_.apply("add", narrower, wider));
    }
    return values.back();
  }

  std::vector<Value> operands_of(const Pack& pack) {
    std::vector<Value> operands;
    for (const auto& [place, is_consecutive] : pack.factors) {
      const auto loaded = shared_.find({place, pack.width});
      operands.push_back(!is_consecutive
                             ? builder_.broadcast(builder_.at(place, element_bytes_), pack.width)
                         : loaded != shared_.end() ? loaded->second
                                                   : builder_.at(place, pack.width));
    }
    if (operands.empty() || std::abs(pack.coefficient) != 1) {
      operands.push_back(builder_.constant(std::abs(pack.coefficient), pack.width));
    }
    // Only an instruction's last operand can be in memory.
    std::ranges::stable_partition(operands,
                                  [](const Value& value) { return value.reg.has_value(); });
    return operands;
  }

  void accumulate(Partial& sum, const Pack& pack) {
    uses_vectors_ |= pack.width > element_bytes_;
    const std::vector<Value> operands = operands_of(pack);
    const bool subtracts = pack.coefficient < 0;
    if (!sum && subtracts) sum = builder_.zero(pack.width);
    Value product = operands[0];
    for (size_t i = 1; i < operands.size(); ++i) {
      if (sum && i + 1 == operands.size()) {
        sum = builder_.multiply_add(*sum, product, operands[i], subtracts);
        return;
      }
      product = builder_.apply("mul", product, operands[i]);
    }
    sum = sum ? builder_.apply(subtracts ? "sub" : "add", *sum, product) : load(product);
  }

  Value scale(Value total, const proof::real::Addend& by) {
    for (const FloatBuilder::Place& factor : by.factors) {
      total = builder_.apply("mul", total,
                             builder_.broadcast(builder_.at(factor, element_bytes_), total.width));
    }
    if (by.coefficient == 1) return total;
    // A coefficient such as the 1/3 of a mean is not a float, so it becomes a division.
    const double divisor = std::round(1 / by.coefficient);
    const bool divides = 1 / divisor == by.coefficient && std::exp2(std::logb(divisor)) != divisor;
    return builder_.apply(divides ? "div" : "mul", total,
                          builder_.constant(divides ? divisor : by.coefficient, total.width));
  }

  FloatBuilder builder_;
  unsigned element_bytes_;
  Tiling tiling_;
  bool uses_vectors_ = false;
  std::map<std::pair<FloatBuilder::Place, unsigned>, Value> shared_;  ///< By place and width.
};

/// Covers the two widest vector sizes, since the widest is not the fastest on every processor.
std::vector<Tiling> tilings_for(x86::Features features) {
  using enum Tiling::Strategy;
  const unsigned widest = features.contains({x86::Feature::avx512f}) ? 64
                          : features.contains({x86::Feature::avx2})  ? 32
                                                                     : 16;
  std::vector<Tiling> tilings;
  for (unsigned width = widest; width >= std::max(16U, widest / 2); width /= 2) {
    for (const size_t accumulators : {1, 2, 4, 8}) {
      for (const Tiling::Strategy strategy : {along_reducing_first, along_reducing_last, across}) {
        tilings.push_back({strategy, width, accumulators});
      }
    }
  }
  return tilings;
}

std::vector<x86::Program> generate_seeds(const proof::real::Formulas& formulas,
                                         const contract::Contract& contract,
                                         x86::Features features) {
  std::vector<ScaledSum> sums;
  std::ranges::transform(formulas.each, std::back_inserter(sums), factor_out_scale);
  std::vector<x86::Program> seeds;
  for (const Tiling& tiling : tilings_for(features)) {
    mir::Function function(features);
    function.wants_vzeroupper = false;  // The search adds it to its results.
    try {
      KernelGenerator(function, formulas.number_bytes, tiling).generate(sums);
      x86::Program program = mir::lower(std::move(function), contract);
      if (std::ranges::count(seeds, program) == 0) seeds.push_back(std::move(program));
    } catch (const Unsupported&) {
      continue;
    }
  }
  return seeds;
}

}  // namespace

std::vector<x86::Program> vectorise(const x86::Program& target, const contract::Contract& contract,
                                    const x86::Cpu& cpu) {
  if (contract.numerics.mode != contract::Numerics::Mode::reassociate) return {};
  try {
    return generate_seeds(proof::real::formulas_of(target, contract), contract, cpu.features);
  } catch (const Unsupported&) {
    return {};
  }
}

}  // namespace supo::search
