// Chooses windows greedily. Each runs as far as it may, and is then shortened to end with its loop,
// or at a place where no flag is waiting for its branch.

#include <algorithm>
#include <map>

#include "contract/outline.hpp"

namespace supo::contract {
namespace {

/// How many of the steps the longest window at their start holds.
size_t reach(Stretch steps, unsigned most_instructions) {
  size_t size = 1;
  for (unsigned count = 1; size < steps.size() && count < most_instructions; ++size) {
    if (!steps[size].continues(steps.front().code.begin)) break;
    if (!steps[size].is_padding) ++count;
  }
  return size;
}

/// Just past the last jump back to the start, or else past the first that closes another loop.
std::optional<size_t> end_of_loop(Stretch steps) {
  for (size_t size = steps.size(); size > 0; --size) {
    if (steps[size - 1].destination == steps.front().code.begin) return size;
  }
  for (size_t size = 1; size < steps.size(); ++size) {
    const Step& last = steps[size - 1];
    const bool goes_back = last.destination && *last.destination < last.code.begin;
    if (goes_back && steps[size].loop_depth < last.loop_depth) return size;
  }
  return std::nullopt;
}

size_t end_without_flags(const Outline& outline, Stretch steps) {
  for (size_t size = steps.size(); size > steps.size() / 2; --size) {
    const binary::Extent& last = steps[size - 1].code;
    const analysis::NodeId next = outline.analysis->node_after_padding({last.section, last.end});
    const x86::RegisterSet live = outline.analysis->liveness().summary(next).reads;
    if (!live.overlaps(x86::RegisterSet::status_flags())) return size;
  }
  return steps.size();
}

Stretch first_window(const Outline& outline, Stretch rest, unsigned most_instructions) {
  Stretch window = rest.first(reach(rest, most_instructions));
  if (const std::optional<size_t> size = end_of_loop(window)) return window.first(*size);
  if (window.size() < rest.size() && rest[window.size()].continues(rest.front().code.begin)) {
    window = window.first(end_without_flags(outline, window));
  }
  while (window.back().is_padding) window = window.first(window.size() - 1);
  return window;
}

/// The shortest stretch that holds `body` and has one entry. Empty if there is none. It grows
/// backwards for a loop that is entered by a jump to its test, as at -Os.
Stretch close_entries(Stretch all, Stretch body) {
  for (;;) {
    const uint64_t begin = body.front().code.begin;
    const uint64_t end = body.back().code.end;
    const Stretch rest = body.subspan(1);
    const auto open = std::ranges::find_if_not(
        rest, [&](const Step& step) { return step.continues(begin, end); });
    if (body.front().obstacle != Obstacle::none) return {};
    if (open == rest.end()) return body;
    if (open->obstacle != Obstacle::none || open->must_lead) return {};
    const Stretch wider = stretch_between(all, std::min(begin, open->first_source),
                                          std::max(end, open->last_source_end));
    if (wider.empty()) return {};
    body = wider;
  }
}

}  // namespace

Stretch stretch_between(Stretch steps, uint64_t begin, uint64_t end) {
  const auto first =
      std::ranges::find_if(steps, [&](const Step& step) { return step.code.begin == begin; });
  const auto last =
      std::find_if(first, steps.end(), [&](const Step& step) { return step.code.end == end; });
  return last == steps.end() ? Stretch() : Stretch(first, last + 1);
}

std::vector<Stretch> loops_in(const Outline& outline) {
  std::map<uint64_t, Stretch> by_start;
  const Stretch all = outline.steps;
  for (size_t last = 0; last < all.size(); ++last) {
    const Step& jump = all[last];
    if (!jump.destination || *jump.destination > jump.code.begin || jump.loop_depth == 0) continue;
    const auto head = std::ranges::lower_bound(all, *jump.destination, {},
                                               [](const Step& step) { return step.code.begin; });
    if (head->code.begin != *jump.destination) continue;
    const Stretch loop = close_entries(all, {head, all.begin() + static_cast<ptrdiff_t>(last) + 1});
    if (loop.empty()) continue;
    Stretch& longest = by_start[loop.front().code.begin];
    if (loop.size() > longest.size()) longest = loop;
  }
  std::vector<Stretch> loops;
  for (const auto& [start, loop] : by_start) loops.push_back(loop);
  return loops;
}

Stretch with_constants(const Outline& outline, Stretch loop) {
  constexpr ptrdiff_t kLongestPreheader = 16;
  const uint64_t end = loop.back().code.end;
  x86::RegisterSet invariants;
  for (const Step& step : loop) invariants |= step.reads;
  for (const Step& step : loop) invariants -= step.writes.widened();
  const Step* first = loop.data();
  for (const Step* step = first; step != outline.steps.data() &&
                                 loop.data() - step < kLongestPreheader &&
                                 step->continues(UINT64_MAX, end);) {
    --step;
    if (step->obstacle != Obstacle::none || step->destination) break;
    const bool is_constant =
        step->reads.empty() &&
        (!step->accesses_memory || step->writes.indices(x86::RegisterFile::vector) != 0);
    if (is_constant && step->writes.overlaps(invariants)) first = step;
    invariants -= step->writes.widened();
  }
  return {first, loop.data() + loop.size()};
}

std::vector<Stretch> cut(const Outline& outline, unsigned most_instructions) {
  std::vector<Stretch> windows;
  for (Stretch rest = outline.steps; !rest.empty();) {
    const bool can_begin = rest.front().obstacle == Obstacle::none && !rest.front().is_padding;
    if (can_begin) windows.push_back(first_window(outline, rest, most_instructions));
    rest = rest.subspan(can_begin ? windows.back().size() : 1);
  }
  return windows;
}

}  // namespace supo::contract
