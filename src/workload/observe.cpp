#include "workload/observe.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "capture/sampler.hpp"
#include "capture/thread.hpp"
#include "contract/joined.hpp"
#include "sandbox/execute.hpp"
#include "semantics/lift.hpp"
#include "support/alarm.hpp"
#include "support/error.hpp"

namespace supo::workload {
namespace {

using contract::Step;
using contract::Stretch;

constexpr uint32_t kRoundsInSample = 1000;
constexpr uint64_t kPageBytes = 4096;
constexpr unsigned kLineShift = 6;

/// Two-bit counters for one branch, under histories of a few lengths.
class Predictors {
 public:
  void update(uint64_t history, bool is_taken) {
    for (size_t i = 0; i < kHistoryBits.size(); ++i) {
      uint8_t& counter = counters_.at(i)
                             .try_emplace(history & low_bits(kHistoryBits.at(i)), counters_[0][0])
                             .first->second;
      misses_.at(i) += (counter >= 2) != is_taken ? 1 : 0;
      counter = static_cast<uint8_t>(std::clamp(counter + (is_taken ? 1 : -1), 0, 3));
    }
  }
  [[nodiscard]] uint64_t least_misses() const { return std::ranges::min(misses_); }

 private:
  static constexpr std::array<unsigned, 4> kHistoryBits{0, 4, 10, 24};

  std::array<std::unordered_map<uint64_t, uint8_t>, kHistoryBits.size()> counters_;
  std::array<uint64_t, kHistoryBits.size()> misses_{};
};

/// All of a function that can be emulated, from one instruction on.
struct Emulated {
  x86::Program program;
  std::vector<std::optional<uint64_t>> addresses;  ///< Of its symbols.
  std::vector<std::optional<uint64_t>> origins;    ///< Of its instructions.
};

Emulated emulated_from(const binary::Object& object, Stretch steps, uint64_t address) {
  const auto is_plain = [](const Step& it) { return it.obstacle == contract::Obstacle::none; };
  const auto start =
      std::ranges::find(steps, address, [](const Step& it) { return it.code.begin; });
  if (start == steps.end() || !is_plain(*start)) fail<Unsupported>("it cannot be emulated");
  std::vector<Stretch> stretches;
  for (const Stretch half : {Stretch(start, steps.end()), Stretch(steps.begin(), start)}) {
    for (auto first = half.begin();
         (first = std::find_if(first, half.end(), is_plain)) != half.end();)
      first = stretches.emplace_back(first, std::find_if_not(first, half.end(), is_plain)).size() +
              first;
  }
  auto [bound, ways_out, origins] = contract::join_stretches(object, stretches, true);
  // What the file calls constant is read from the process too.
  for (x86::Symbol& symbol : bound.code.symbols) {
    if (symbol.kind == x86::Symbol::Kind::got_entry) symbol = {.name = symbol.name + "@GOT"};
    if (symbol.kind == x86::Symbol::Kind::constant) symbol = {.name = symbol.name};
  }
  for (const auto& [field, destination] : ways_out) {
    bound.code.relocations.push_back({field, x86::Relocation::Kind::relative32,
                                      static_cast<x86::SymbolId>(bound.code.symbols.size()), -4});
  }
  bound.code.symbols.push_back({.name = "the rest"});
  std::ranges::sort(bound.code.relocations, {}, &x86::Relocation::offset);
  Emulated emulated{semantics::decode_modelled(bound.code), bound.addresses};
  for (const uint32_t offset : emulated.program.offsets)
    emulated.origins.push_back(origins.contains(offset) ? std::optional(origins[offset])
                                                        : std::nullopt);
  return emulated;
}

/// Those that SSE code has.
std::vector<x86::Register> watched_registers() {
  std::vector<x86::Register> registers;
  for (unsigned i = 0; i < 16; ++i)
    registers.insert(registers.end(), {x86::gpr(i), x86::vector(i, 128)});
  return registers;
}

void add_arrival(Arrivals& arrivals, const sandbox::Registers& registers) {
  if (arrivals.count++ == 0) arrivals.first = registers;
  for (const x86::Register reg : watched_registers()) {
    if (!std::ranges::equal(registers.bytes(reg), arrivals.first.bytes(reg)))
      arrivals.varying |= reg;
  }
}

class Observer {
 public:
  explicit Observer(const binary::File& file) : file_(file), object_(file.object()) {}

  void add(const capture::Sample& sample, bool emulates) try {
    ++result_.profile.total;
    const std::optional<binary::Place> place =
        sample.file_offset ? place_of(*sample.file_offset) : std::nullopt;
    if (!place) return;
    ++result_.profile.in_file;
    ++result_.profile.samples[*place];
    const auto function = std::ranges::find_if(file_.functions(), [&](const binary::Function& it) {
      return extent_of(it).contains(place->first, place->second);
    });
    if (!emulates || function == file_.functions().end()) return;
    const auto [outline, is_new] = outlines_.try_emplace(&*function);
    if (is_new) outline->second = contract::outline_of(file_, *function);
    if (!programs_.contains(*place))
      programs_[*place] = emulated_from(object_, outline->second.steps, place->second);
    emulate(sample, *place, programs_[*place]);
  } catch (const Unsupported&) {
    return;
  }

  Observation finish() && {
    for (const auto& [place, predictors] : predictors_)
      result_.counts[place].mispredicted = predictors.least_misses();
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::optional<binary::Place> place_of(uint64_t file_offset) const {
    for (uint32_t index = 1; index < object_.sections.size(); ++index) {
      const uint64_t address = file_offset - object_.file_offset({index, 0});
      if (object_.sections[index].is_code() && address < object_.sections[index].size)
        return binary::Place{index, address};
    }
    return std::nullopt;
  }

  void emulate(const capture::Sample& sample, binary::Place place, const Emulated& code) {
    sandbox::Testcase testcase{.registers = capture::all_registers(sample.thread)};
    sandbox::ExecutionOptions options{.max_backward_jumps = kRoundsInSample};
    for (size_t id = 0; id < code.addresses.size(); ++id) {
      options.symbol_addresses.push_back(
          code.program.symbols[id].kind == x86::Symbol::Kind::thread_base
              ? capture::general_registers(sample.thread).fs_base
              : code.addresses[id].value_or(0) + sample.address - object_.virtual_address(place));
    }
    std::unordered_set<uint64_t> pages;
    options.before_read = [&](uint64_t address, size_t size) {
      for (const uint64_t page : {address / kPageBytes, (address + size - 1) / kPageBytes}) {
        if (!pages.insert(page).second) continue;
        Bytes bytes(kPageBytes);
        capture::read_memory(sample.thread, page * kPageBytes, bytes);
        testcase.memory.write(page * kPageBytes, bytes);
      }
    };
    std::vector<uint32_t> path;
    const auto place_at = [&](uint32_t index) {
      return binary::Place{place.first, code.origins[index].value_or(UINT64_MAX)};
    };
    std::set<uint32_t> heads;
    options.on_step = [&](uint32_t index, const sandbox::Registers& registers) {
      if (!path.empty() && code.origins[path.back()] > code.origins[index] &&
          heads.insert(index).second)
        add_arrival(result_.arrivals[place_at(index)], registers);
      path.push_back(index);
    };
    const sandbox::Execution run = sandbox::execute(code.program, testcase, options);

    for (uint32_t index = 0; index < run.visits.size(); ++index) {
      if (run.visits[index] != 0) result_.counts[place_at(index)].runs += run.visits[index];
    }
    uint64_t history = 0;
    for (size_t i = 0; i < path.size(); ++i) {
      if (code.program.code[path[i]].form().flow != x86::Flow::branch) continue;
      const bool is_taken = i + 1 == path.size() || path[i + 1] != path[i] + 1;
      result_.counts[place_at(path[i])].taken += is_taken ? 1 : 0;
      predictors_[place_at(path[i])].update(history, is_taken);
      history = 2 * history + (is_taken ? 1 : 0);
    }
    std::unordered_set<uint64_t> lines;
    for (const sandbox::Access& access : run.accesses) {
      const uint64_t line = access.address >> kLineShift;
      const bool is_far =
          lines.insert(line).second && !lines.contains(line - 1) && !lines.contains(line + 1);
      if (access.is_write || !is_far) continue;
      Counts& counts = result_.counts[place_at(access.instruction)];
      ++counts.far_loads;
      if (std::exchange(last_loaded_by_[place_at(access.instruction)], sample.thread) !=
          sample.thread)
        counts.lowest_load = counts.highest_load =
            access.address;  // Each process has addresses of its own.
      counts.lowest_load = std::min(counts.lowest_load, access.address);
      counts.highest_load = std::max(counts.highest_load, access.address);
    }
  }

  const binary::File& file_;
  const binary::Object& object_;
  Observation result_;
  std::map<const binary::Function*, contract::Outline> outlines_;
  std::map<binary::Place, Emulated> programs_;
  std::map<binary::Place, Predictors> predictors_;
  std::map<binary::Place, pid_t> last_loaded_by_;
};

}  // namespace

std::vector<passes::UsualValue> Observation::usual_values(const binary::Extent& code) const {
  constexpr unsigned kFewestArrivals = 3;
  constexpr uint64_t kLargestNumber = 1 << 16;  // Above it, a number may be a pointer.
  const auto head = arrivals.lower_bound(code.start());
  if (head == arrivals.end() || !code.contains(head->first.first, head->first.second)) return {};
  const auto& [count, first, varying] = head->second;
  std::vector<passes::UsualValue> values;
  for (const x86::Register reg : watched_registers()) {
    const bool is_large = reg.file == x86::RegisterFile::gpr &&
                          !sandbox::is_near(first.gprs.at(reg.index), 0, kLargestNumber);
    if (count >= kFewestArrivals && !varying.overlaps(reg) && !is_large)
      values.push_back({reg, {first.bytes(reg).begin(), first.bytes(reg).end()}});
  }
  return values;
}

Observation observe(const Command& command, const binary::File& file, Seconds time,
                    const std::atomic<bool>* cancel) {
  constexpr double kStopsInRun = 300;
  constexpr uint64_t kEnoughStops = 4000;
  const Seconds period(std::max(command.first_seconds() / kStopsInRun, 2e-4));
  const TimePoint end = after(TimePoint::clock::now(), time);
  const TimePoint last = after(end, time + Seconds(command.first_seconds()));
  Observer observer(file);
  uint64_t stops = 0;
  do {
    capture::sample(
        command.quiet_script(), command.file(), period,
        [&](const capture::Sample& sample) {
          ++stops, observer.add(sample, TimePoint::clock::now() < last);
        },
        cancel);
  } while (stops < kEnoughStops && TimePoint::clock::now() < end);
  return std::move(observer).finish();
}

}  // namespace supo::workload
