#include "workload/branches.hpp"

#include <algorithm>

#include "patch/image.hpp"

namespace supo::workload {
namespace {

using contract::Step;
using contract::Stretch;
using Indices = std::vector<size_t>;

constexpr size_t kLongestArm = 20;

size_t index_at(Stretch steps, uint64_t address) {
  const auto found =
      std::ranges::lower_bound(steps, address, {}, [](const Step& it) { return it.code.begin; });
  return found != steps.end() && found->code.begin == address ? found - steps.begin()
                                                              : steps.size();
}

/// It passes over one branch. Its last step is where it could go no further.
Indices path_from(Stretch steps, size_t index, size_t start) {
  Indices path;
  for (unsigned branches = 0; index < steps.size() && std::ranges::count(path, index) == 0;) {
    const Step& step = steps[index];
    path.push_back(index);
    branches += step.destination && step.falls_through ? 1 : 0;
    if (step.obstacle != contract::Obstacle::none || branches > 1 || index == start ||
        path.size() > kLongestArm)
      break;
    index = step.falls_through ? index + 1 : index_at(steps, step.destination.value_or(0));
  }
  return path;
}

}  // namespace

std::optional<contract::Place> place_of_arms(const binary::Function& function, Stretch steps,
                                             size_t branch) {
  // The window's own bytes must hold a jump.
  size_t first = branch;
  size_t end = branch + 1;
  const auto bytes = [&] { return steps[end - 1].code.end - steps[first].code.begin; };
  const auto has_comparison = [&] {
    return std::any_of(&steps[first], &steps[branch],
                       [](const Step& it) { return it.writes.flags() != 0; });
  };
  while ((!has_comparison() || bytes() < patch::kJumpBytes) && first > 0 &&
         steps[first].continues(UINT64_MAX) &&
         steps[first - 1].obstacle == contract::Obstacle::none && !steps[first - 1].destination)
    --first;
  if (!has_comparison()) return std::nullopt;

  std::array arms{path_from(steps, branch + 1, first),
                  path_from(steps, index_at(steps, steps[branch].destination.value_or(0)), first)};
  const auto join = std::ranges::find_first_of(arms[0], arms[1]);
  if (join == arms[0].end()) return std::nullopt;
  for (const size_t meeting = *join; Indices & arm : arms)
    arm.erase(std::ranges::find(arm, meeting), arm.end());

  Indices rest = arms[0];
  rest.insert(rest.end(), arms[1].begin(), arms[1].end());
  // Where the arms follow, they give the rewrite room. A jump of unknown reach is no room to lose.
  const bool is_in_one_piece = std::ranges::all_of(rest, [&, next = end](size_t it) mutable {
    return it == next++ && steps[it].continues(steps[first].code.begin);
  });
  while (!rest.empty() && rest[0] == end && (is_in_one_piece || bytes() < patch::kJumpBytes) &&
         steps[end].continues(steps[first].code.begin)) {
    rest.erase(rest.begin());
    ++end;
  }
  if (bytes() < patch::kJumpBytes || steps[end - 1].is_padding) return std::nullopt;

  contract::Place place{steps[first].code.begin - function.address, bytes()};
  for (const size_t index : rest) {
    const contract::Span span{steps[index].code.begin - function.address, steps[index].code.size()};
    if (place.copies.empty() ||
        place.copies.back().offset + place.copies.back().size != span.offset) {
      place.copies.push_back(span);
    } else {
      place.copies.back().size += span.size;
    }
  }
  return place;
}

}  // namespace supo::workload
