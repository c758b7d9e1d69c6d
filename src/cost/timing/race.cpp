// Each program is placed at several addresses, with a latency and a throughput loop beside each
// copy. A round runs every loop for a short burst, the programs in random order but on the same
// stretch of one long, shuffled sequence of testcases.
#include "cost/timing/race.hpp"

#include <xmmintrin.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <numeric>

#include "cost/timing/harness.hpp"
#include "cost/timing/stage.hpp"
#include "cost/timing/statistics.hpp"
#include "support/random.hpp"
#include "x86/encode.hpp"

namespace supo::cost::timing {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMinRounds = 3;
constexpr size_t kMaxRounds = 15;
constexpr auto kPatience = std::chrono::milliseconds(500);
constexpr double kBurstNanoseconds = 40'000;
constexpr size_t kSequenceLength = 0x1'0000;  // Far more than a branch predictor can learn.
constexpr uint64_t kRecordsAddress = 0x0300'0000;
constexpr uint64_t kCodeAddress = 0x0400'0000;
constexpr std::array kModes{Mode::latency, Mode::throughput};

template <typename T>
void shuffle(std::vector<T>& items, Random& random) {
  for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[random.below(i)]);
}

class Race {
 public:
  Race(std::span<const x86::Program> programs, const contract::Contract& contract,
       std::span<const sandbox::Testcase> testcases)
      : stage_(pages_, programs, testcases), harness_(programs, contract, stage_) {
    make_sequence();
    for (Heat& heat : heats_) {
      heat.loops.resize(programs.size());
      heat.samples.assign(programs.size(), Samples(kPlacements));
    }
    for (size_t placement = 0; placement < kPlacements; ++placement) {
      for (const size_t i : shuffled(programs.size())) place(programs[i], i, placement);
    }
  }

  std::vector<Measurement> run() {
    for (Heat& heat : heats_) calibrate(heat);
    const Clock::time_point deadline = Clock::now() + kPatience;
    for (size_t round = 0; round < kMaxRounds; ++round) {
      if (round >= kMinRounds && Clock::now() > deadline) break;
      for (size_t placement = 0; placement < kPlacements; ++placement) {
        for (Heat& heat : heats_) sample(heat, placement);
      }
    }
    const auto& [latency, throughput] = heats_;
    std::vector<Measurement> measurements;
    for (size_t i = 1; i < latency.samples.size(); ++i) {
      measurements.push_back({compare(latency.samples[0], latency.samples[i]),
                              compare(throughput.samples[0], throughput.samples[i])});
    }
    return measurements;
  }

 private:
  /// All that belongs to one Mode.
  struct Heat {
    std::vector<std::vector<Harness::Loop*>> loops;  ///< By program and placement.
    std::vector<Samples> samples;                    ///< By program.
    size_t calls = 0;                                ///< In a burst.
  };

  std::vector<size_t> shuffled(size_t count) {
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    shuffle(order, random_);
    return order;
  }

  void make_sequence() {
    std::vector<uint32_t> records;
    uint64_t address = kRecordsAddress;
    for (const Stage::Call& call : stage_.calls()) {
      const Bytes record = harness_.record(call);
      pages_.place(address, record);
      records.push_back(static_cast<uint32_t>(address));
      address = align_up(address + record.size(), 64);
    }
    while (sequence_.size() < kSequenceLength) {
      shuffle(records, random_);
      sequence_.insert(sequence_.end(), records.begin(), records.end());
    }
  }

  /// At each of the four 16-byte offsets in a cache line in turn, as a linker would.
  void place(const x86::Program& program, size_t index, size_t placement) {
    const uint64_t start = next_code_;
    const uint64_t entry = start + 64 * random_.below(16) + 16 * (placement % 4);
    Bytes code(entry - start);
    std::ranges::copy(x86::encode(program, entry, stage_.symbol_addresses(index)),
                      std::back_inserter(code));
    for (const Mode mode : kModes) {
      code.resize(align_up(code.size() + 64, 64), 0xcc);
      const uint64_t origin = start + code.size();
      std::ranges::copy(harness_.loop(mode, origin, entry), std::back_inserter(code));
      heats_[static_cast<size_t>(mode)].loops[index].push_back(at<Harness::Loop>(origin));
    }
    pages_.place_code(start, code);
    next_code_ = align_up(start + code.size(), Pages::kSize);
  }

  /// Nanoseconds for a call.
  double burst(Harness::Loop* loop, size_t first, size_t calls) {
    stage_.reset();
    const Clock::time_point start = Clock::now();
    loop(&sequence_[first], &sequence_[first + calls]);
    const std::chrono::duration<double, std::nano> time = Clock::now() - start;
    return std::max(time.count(), 1.0) / static_cast<double>(calls);
  }

  void calibrate(Heat& heat) {
    constexpr size_t kFewestCalls = 64;
    double fastest = kBurstNanoseconds;
    for (int i = 0; i < 8; ++i)
      fastest = std::min(fastest, burst(heat.loops[0][0], 0, kFewestCalls));
    heat.calls = std::clamp(static_cast<size_t>(kBurstNanoseconds / fastest), kFewestCalls,
                            kSequenceLength / 4);
  }

  void sample(Heat& heat, size_t placement) {
    const size_t warm_up = heat.calls / 2;
    const size_t first = random_.below(kSequenceLength - warm_up - heat.calls);
    for (const size_t i : shuffled(heat.loops.size())) {
      Harness::Loop* const loop = heat.loops[i][placement];
      burst(loop, first, warm_up);
      heat.samples[i][placement].push_back(burst(loop, first + warm_up, heat.calls));
    }
  }

  Random random_{static_cast<uint64_t>(Clock::now().time_since_epoch().count())};
  Pages pages_;
  Stage stage_;
  Harness harness_;
  std::vector<uint32_t> sequence_;
  std::array<Heat, kModes.size()> heats_;
  uint64_t next_code_ = kCodeAddress;
};

}  // namespace

std::vector<Measurement> race(std::span<const x86::Program> programs,
                              const contract::Contract& contract,
                              std::span<const sandbox::Testcase> testcases) {
  Race race(programs, contract, testcases);
  // One denormal among the testcases would otherwise take more time than all the others.
  constexpr unsigned kFlushDenormals = 0x8040;
  _mm_setcsr(_mm_getcsr() | kFlushDenormals);
  return race.run();
}

}  // namespace supo::cost::timing
