#include "analysis/neighbourhood.hpp"

#include <algorithm>

#include "binary/sweep.hpp"

namespace supo::analysis {
namespace {

constexpr unsigned kStepsToCallers = 3;
constexpr size_t kMostRoutines = 500;

using Routines = std::set<RoutineId>;

class Neighbours {
 public:
  Neighbours(const binary::Object& object, const FlowGraph& graph)
      : object_(object), graph_(graph), parts_(graph.routines.size()) {
    for (auto it = graph.starts.begin(); it != graph.starts.end(); ++it) {
      const auto [section, begin] = it->first;
      const auto next = std::next(it);
      const bool is_last = next == graph.starts.end() || next->first.first != section;
      parts_[it->second].push_back(
          {section, begin, is_last ? object.sections[section].size : next->first.second});
    }
  }

  /// Those with four bytes that lead into one of `routines`, as a distance or as an address.
  [[nodiscard]] Routines callers_of(const Routines& routines) const {
    std::map<uint64_t, uint64_t> starts;  // By the end.
    for (const RoutineId routine : routines) {
      for (const binary::Extent& part : parts_[routine]) {
        const uint64_t start = object_.virtual_address(part.start());
        starts[start + part.size()] = start;
      }
    }
    if (starts.empty()) return {};
    const uint64_t low = starts.begin()->second;
    const uint64_t span = starts.rbegin()->first - low;
    const auto is_inside = [&](uint64_t address) {
      return address - low < span && starts.upper_bound(address)->second <= address;
    };
    return having([&](const uint8_t* bytes, uint64_t address) {
      const auto number = load_unaligned<int32_t>(bytes);
      return is_inside(address + sizeof number + number) ||
             (object_.kind == binary::Object::Kind::fixed_executable && is_inside(number));
    });
  }

  [[nodiscard]] Routines callees_of(RoutineId routine) const {
    Routines found;
    for (const binary::Extent& part : parts_[routine]) {
      binary::sweep(object_.bytes(part), part.begin, [&](const binary::PlacedInstruction& it) {
        const auto distance = it.relative_field();
        if (!distance) return;
        const auto to =
            object_.place_at(object_.virtual_address({part.section, it.end()}) + distance->value);
        if (to && object_.sections[to->first].is_code()) found.insert(graph_.routine_at(*to));
      });
    }
    return found;
  }

  /// ldmxcsr is 0f ae /2. Under VEX, the prefix before ae ends with 78 or f8.
  [[nodiscard]] Routines loading_mxcsr() const {
    return having([](const uint8_t* bytes, uint64_t /*address*/) {
      return bytes[1] == 0xae && (bytes[0] == 0x0f || (bytes[0] & 0x7f) == 0x78) &&
             (bytes[2] & 0x38) == 0x10 && bytes[2] < 0xc0;
    });
  }

 private:
  template <typename Test>
  [[nodiscard]] Routines having(Test test) const {
    Routines found;
    for (uint32_t index = 0; index < object_.sections.size(); ++index) {
      const binary::Section& section = object_.sections[index];
      for (uint64_t at = 0; section.is_code() && at + sizeof(int32_t) <= section.bytes.size();
           ++at) {
        if (test(&section.bytes[at], section.address + at))
          found.insert(graph_.routine_at({index, at}));
      }
    }
    return found;
  }

  const binary::Object& object_;
  const FlowGraph& graph_;
  std::vector<std::vector<binary::Extent>> parts_;  ///< By routine.
};

}  // namespace

std::set<RoutineId> neighbourhood_of(const binary::Object& object, const FlowGraph& graph,
                                     Place place) {
  const Neighbours neighbours(object, graph);
  const RoutineId own = graph.routine_at(place);
  Routines all{own};
  for (unsigned step = 0; step < kStepsToCallers && all.size() < kMostRoutines; ++step)
    all.merge(neighbours.callers_of(all));
  std::vector<RoutineId> queue{own};
  std::ranges::copy(all, std::back_inserter(queue));
  for (size_t i = 0; i < std::min(queue.size(), kMostRoutines); ++i) {
    for (const RoutineId callee : neighbours.callees_of(queue[i])) {
      if (all.insert(callee).second) queue.push_back(callee);
    }
  }
  // A short jump may come from next door.
  const auto first = std::prev(graph.starts.upper_bound(place));
  if (first != graph.starts.begin()) all.insert(std::prev(first)->second);
  if (std::next(first) != graph.starts.end()) all.insert(std::next(first)->second);
  all.merge(neighbours.loading_mxcsr());
  return all;
}

}  // namespace supo::analysis
