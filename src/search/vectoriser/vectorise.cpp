// A sum is computed along itself, with its addends in the lanes, or across its neighbours, with one
// sum in each lane. Along, the sums that fill 16 bytes share their loads and one reduction:
//
//   a = a0 a1 a2 a3     a0+a2 b0+b2 a1+a3 b1+b3
//   b = b0 b1 b2 b3                                 sum(a) sum(b) sum(c) sum(d)
//   c, d likewise       c0+c2 d0+d2 c1+c3 d1+d3
//
// Which of these is best, at what width and with how many accumulators, is left to the search.
#include "search/vectoriser/vectorise.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "binary/assembler.hpp"
#include "binary/file.hpp"
#include "search/vectoriser/sums.hpp"
#include "search/vectoriser/vector_code.hpp"
#include "semantics/lift.hpp"
#include "support/error.hpp"

namespace supo::search {
namespace {

struct Tiling {
  enum class Way : uint8_t { along_narrowing_first, along_narrowing_last, across };

  Way way = Way::across;
  unsigned width = 16;
  size_t accumulators = 1;  ///< For each sum.
};

class KernelWriter {
 public:
  KernelWriter(x86::Features features, unsigned number_bytes, Tiling tiling)
      : code_(features, number_bytes), number_bytes_(number_bytes), tiling_(tiling) {}

  /// Throws Unsupported.
  std::string write(std::span<const ScaledSum> sums, uint32_t usable) && {
    while (!sums.empty()) {
      const size_t count = group_size(sums);
      write_group(sums.first(count));
      sums = sums.subspan(count);
    }
    if (!uses_vectors_) fail<Unsupported>("nothing lies side by side");
    return code_.finish(usable);
  }

 private:
  using Value = VectorCode::Value;
  using Partial = std::optional<Value>;

  [[nodiscard]] bool is_across() const { return tiling_.way == Tiling::Way::across; }

  [[nodiscard]] size_t group_size(std::span<const ScaledSum> sums) const {
    for (unsigned width = is_across() ? tiling_.width : 16; width >= 16; width /= 2) {
      const size_t count = width / number_bytes_;
      if (count <= sums.size() && go_together(sums.first(count))) return count;
    }
    return 1;
  }

  [[nodiscard]] bool go_together(std::span<const ScaledSum> sums) const {
    VectorCode::Place next = sums[0].destination;
    for (const ScaledSum& sum : sums) {
      if (sum.destination != next || sum.scale != sums[0].scale || sum.scaled.empty()) return false;
      next.offset += number_bytes_;
    }
    return bundle_across(sums, &ScaledSum::rest, number_bytes_) &&
           (!is_across() || bundle_across(sums, &ScaledSum::scaled, number_bytes_));
  }

  void write_group(std::span<const ScaledSum> sums) {
    const auto across = [&](auto part) {
      return bundle_across(sums, part, number_bytes_).value_or(std::vector<Bundle>());
    };
    Partial total;
    if (!sums[0].scaled.empty()) {
      total = scale(is_across() ? add_up({across(&ScaledSum::scaled)})[0] : add_along(sums),
                    sums[0].scale);
    }
    for (const Bundle& bundle : across(&ScaledSum::rest)) accumulate(total, bundle);
    code_.put(sums[0].destination, total ? *total : code_.zero(number_bytes_));
  }

  Value add_along(std::span<const ScaledSum> sums) {
    std::vector<std::vector<Bundle>> rows;
    for (const ScaledSum& sum : sums) {
      rows.push_back(bundle_within(sum.scaled, number_bytes_, tiling_.width));
    }
    std::vector<Value> totals = add_up(rows);
    if (totals.size() == 1) return narrow(totals[0], number_bytes_);
    unsigned width = 16;
    if (tiling_.way == Tiling::Way::along_narrowing_last) {
      width = std::max(width, std::ranges::max(totals, {}, &Value::width).width);
    }
    for (Value& total : totals) total = {.id = narrow(total, width).id, .width = width};
    if (totals.size() == 4) {
      totals = {add_neighbours(totals[0], totals[1]), add_neighbours(totals[2], totals[3])};
    }
    const Value lower = code_.pair_halves(totals[0], totals[1], false);
    return narrow(code_.apply("add", lower, code_.pair_halves(totals[0], totals[1], true)), 16);
  }

  Value add_neighbours(const Value& a, const Value& b) {
    const Value lower = code_.apply("unpckl", a, b);
    return code_.apply("add", lower, code_.apply("unpckh", a, b));
  }

  Value narrow(Value value, unsigned width) {
    while (value.width > width) value = code_.apply("add", value, code_.upper_half(value));
    return value;
  }

  /// The rows advance together. A narrow result has zeros above it, so a wider one can be added.
  std::vector<Value> add_up(const std::vector<std::vector<Bundle>>& rows) {
    std::vector partials(rows.size(), std::vector<Partial>(tiling_.accumulators));
    const size_t steps = std::ranges::max(rows, {}, &std::vector<Bundle>::size).size();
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

  void load_shared(const std::vector<std::vector<Bundle>>& rows, size_t step) {
    shared_.clear();
    std::map<std::pair<VectorCode::Place, unsigned>, size_t> uses;
    for (const std::vector<Bundle>& row : rows) {
      if (step >= row.size()) continue;
      for (const auto& [place, advances] : row[step].factors) {
        const std::pair key(place, row[step].width);
        if (!advances || ++uses[key] != 2) continue;
        shared_.emplace(key, code_.in_register(VectorCode::at(place, key.second)));
      }
    }
  }

  Value merge(const std::vector<Partial>& partials) {
    std::vector<Value> values;
    for (const Partial& partial : partials) {
      if (partial) values.push_back(*partial);
    }
    for (size_t next = 0; next + 1 < values.size(); next += 2) {
      const auto [narrower, wider] =
          std::ranges::minmax(values[next], values[next + 1], {}, &Value::width);
      values.push_back(code_.apply("add", narrower, wider));
    }
    return values.back();
  }

  std::vector<Value> operands_of(const Bundle& bundle) {
    std::vector<Value> operands;
    for (const auto& [place, advances] : bundle.factors) {
      const auto loaded = shared_.find({place, bundle.width});
      operands.push_back(!advances
                             ? code_.broadcast(VectorCode::at(place, number_bytes_), bundle.width)
                         : loaded != shared_.end() ? loaded->second
                                                   : VectorCode::at(place, bundle.width));
    }
    if (operands.empty() || std::abs(bundle.coefficient) != 1) {
      operands.push_back(
          code_.broadcast(code_.constant(std::abs(bundle.coefficient)), bundle.width));
    }
    // Only an instruction's last operand can be in memory.
    std::ranges::stable_partition(operands,
                                  [](const Value& value) { return value.id.has_value(); });
    return operands;
  }

  void accumulate(Partial& sum, const Bundle& bundle) {
    uses_vectors_ |= bundle.width > number_bytes_;
    const std::vector<Value> operands = operands_of(bundle);
    const bool subtracts = bundle.coefficient < 0;
    if (!sum && subtracts) sum = code_.zero(bundle.width);
    Value product = operands[0];
    for (size_t i = 1; i < operands.size(); ++i) {
      if (sum && i + 1 == operands.size()) {
        sum = code_.multiply_add(*sum, product, operands[i], subtracts);
        return;
      }
      product = code_.apply("mul", product, operands[i]);
    }
    sum = sum ? code_.apply(subtracts ? "sub" : "add", *sum, product) : code_.in_register(product);
  }

  Value scale(Value total, const proof::real::Addend& by) {
    const auto apply = [&](const char* stem, const Value& number) {
      total = code_.apply(stem, total, code_.broadcast(number, total.width));
    };
    for (const VectorCode::Place& factor : by.factors) {
      apply("mul", VectorCode::at(factor, number_bytes_));
    }
    if (by.coefficient == 1) return total;
    // Such as the 1/3 of a mean, which no float holds.
    const double divisor = std::round(1 / by.coefficient);
    const bool divides = 1 / divisor == by.coefficient && std::exp2(std::logb(divisor)) != divisor;
    apply(divides ? "div" : "mul", code_.constant(divides ? divisor : by.coefficient));
    return total;
  }

  VectorCode code_;
  unsigned number_bytes_;
  Tiling tiling_;
  bool uses_vectors_ = false;
  std::map<std::pair<VectorCode::Place, unsigned>, Value> shared_;  ///< By place and width.
};

/// Of the two widest vectors: the widest are not the fastest everywhere.
std::vector<Tiling> tilings_for(x86::Features features) {
  using enum Tiling::Way;
  const unsigned widest = features.contains({x86::Feature::avx512f}) ? 64
                          : features.contains({x86::Feature::avx2})  ? 32
                                                                     : 16;
  std::vector<Tiling> tilings;
  for (unsigned width = widest; width >= std::max(16U, widest / 2); width /= 2) {
    for (const size_t accumulators : {1, 2, 4, 8}) {
      for (const Tiling::Way way : {along_narrowing_first, along_narrowing_last, across}) {
        tilings.push_back({way, width, accumulators});
      }
    }
  }
  return tilings;
}

std::set<std::string> write_kernels(const proof::real::Formulas& formulas, x86::Features features,
                                    uint32_t usable) {
  std::vector<ScaledSum> sums;
  std::ranges::transform(formulas.each, std::back_inserter(sums), take_out_scale);
  std::set<std::string> kernels;
  for (const Tiling& tiling : tilings_for(features)) {
    try {
      kernels.insert(KernelWriter(features, formulas.number_bytes, tiling).write(sums, usable));
    } catch (const Unsupported&) {
      continue;
    }
  }
  return kernels;
}

std::vector<Seed> assemble_kernels(const std::set<std::string>& kernels) {
  if (kernels.empty()) return {};
  std::string text = ".intel_syntax noprefix\n";
  size_t count = 0;
  for (const std::string& kernel : kernels) {
    text += fmt::format(".globl f{0}\n.type f{0}, @function\nf{0}:\n{1}ret\n.size f{0}, .-f{0}\n",
                        count++, kernel);
  }
  const binary::File file = binary::File::from_bytes("a seed", binary::assemble(text, "a seed"));
  std::vector<Seed> seeds;
  for (const binary::Function& function : file.functions()) {
    seeds.push_back({"vectoriser", semantics::decode_modelled(file.code(function))});
  }
  return seeds;
}

}  // namespace

std::vector<Seed> vectorise(const x86::Program& target, const contract::Contract& contract,
                            const x86::Cpu& cpu) {
  if (contract.numerics.mode != contract::Numerics::Mode::reassociate) return {};
  try {
    return assemble_kernels(write_kernels(proof::real::formulas_of(target, contract), cpu.features,
                                          contract.clobbers.indices(x86::RegisterFile::vector)));
  } catch (const Unsupported&) {
    return {};
  }
}

}  // namespace supo::search
