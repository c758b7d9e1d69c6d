#include "search/vectoriser/sums.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>

namespace supo::search {
namespace {

using proof::real::Addend;

/// Registers, and memory that most addends share.
std::set<proof::real::Place> uniform_factors(std::span<const Addend> addends) {
  std::map<proof::real::Place, size_t> uses;
  for (const Addend& addend : addends) {
    for (const auto& factor : addend.factors) ++uses[factor];
  }
  std::set<proof::real::Place> uniform;
  for (const auto& [factor, count] : uses) {
    if (!factor.is_memory || (count > 2 && 2 * count > addends.size())) uniform.insert(factor);
  }
  return uniform;
}

Addend moved_by(Addend addend, int64_t bytes) {
  for (auto& factor : addend.factors) factor.offset += bytes;
  return addend;
}

Bundle bundle_from(const Addend& first, unsigned width) {
  Bundle bundle{.coefficient = first.coefficient, .width = width};
  for (const auto& factor : first.factors) bundle.factors.push_back({factor});
  return bundle;
}

/// Whether the addend fits the lane that is `bytes` up. The second lane decides what advances.
bool fits_lane(Bundle& bundle, const Addend& addend, int64_t bytes, bool is_second) {
  if (addend.coefficient != bundle.coefficient || addend.factors.size() != bundle.factors.size()) {
    return false;
  }
  for (size_t i = 0; i < addend.factors.size(); ++i) {
    auto& [place, advances] = bundle.factors[i];
    if (is_second) advances = addend.factors[i] != place;
    proof::real::Place wanted = place;
    if (advances) wanted.offset += bytes;
    if (addend.factors[i] != wanted) return false;
  }
  return true;
}

}  // namespace

ScaledSum take_out_scale(const proof::real::Formula& formula) {
  const std::set<proof::real::Place> uniform = uniform_factors(formula.addends);
  const auto split = [&](const Addend& addend) {
    std::pair<Addend, Addend> parts{{.coefficient = std::abs(addend.coefficient)},
                                    {.coefficient = addend.coefficient < 0 ? -1.0 : 1.0}};
    for (const auto& factor : addend.factors) {
      (uniform.contains(factor) ? parts.first : parts.second).factors.push_back(factor);
    }
    return parts;
  };
  ScaledSum sum{formula.destination};
  std::map<Addend, size_t> votes;
  for (const Addend& addend : formula.addends) {
    const auto [scale, scaled] = split(addend);
    if (!scaled.factors.empty() && ++votes[scale] > votes[sum.scale]) sum.scale = scale;
  }
  for (const Addend& addend : formula.addends) {
    const auto [scale, scaled] = split(addend);
    const bool is_scaled = scale == sum.scale && !scaled.factors.empty();
    (is_scaled ? sum.scaled : sum.rest).push_back(is_scaled ? scaled : addend);
  }
  return sum;
}

std::vector<Bundle> bundle_within(std::span<const Addend> addends, unsigned number_bytes,
                                  unsigned width) {
  std::set<Addend> open(addends.begin(), addends.end());
  std::vector<Bundle> bundles;
  while (!open.empty()) {
    const Addend first = *open.begin();
    unsigned run = 0;
    while (run < width && open.contains(moved_by(first, run))) run += number_bytes;
    const unsigned taken = run < 16 ? number_bytes : std::bit_floor(run);
    for (unsigned at = 0; at < taken; at += number_bytes) open.erase(moved_by(first, at));
    bundles.push_back(bundle_from(first, taken));
  }
  std::ranges::stable_sort(bundles, {}, &Bundle::width);
  return bundles;
}

std::optional<std::vector<Bundle>> bundle_across(std::span<const ScaledSum> sums,
                                                 std::vector<Addend> ScaledSum::* part,
                                                 unsigned number_bytes) {
  std::vector<Bundle> bundles;
  for (const Addend& addend : sums[0].*part) {
    bundles.push_back(bundle_from(addend, static_cast<unsigned>(sums.size()) * number_bytes));
  }
  for (size_t lane = 1; lane < sums.size(); ++lane) {
    const std::vector<Addend>& addends = sums[lane].*part;
    if (addends.size() != bundles.size()) return std::nullopt;
    const auto bytes = static_cast<int64_t>(lane * number_bytes);
    for (size_t i = 0; i < addends.size(); ++i) {
      if (!fits_lane(bundles[i], addends[i], bytes, lane == 1)) return std::nullopt;
    }
  }
  return bundles;
}

}  // namespace supo::search
