// Paired, interleaved microbenchmarks. With a target T and a rewrite R, a round takes one sample of
// each at each of 16 code addresses, in random order but on the same inputs:
//
//   address 0: R T    address 1: T R    address 2: T R    ...
//
// A sample is a few passes. A pass takes the next inputs of a long shuffled sequence, as many as
// fit in the first-level cache, restores their memory, and then runs them all by the clock. So the
// data is always in the cache, but the branch predictor seldom sees an input again.
#include "cost/timer.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "cost/timing/guard.hpp"
#include "cost/timing/statistics.hpp"
#include "sandbox/generate.hpp"
#include "semantics/effects.hpp"
#include "support/error.hpp"

namespace supo::cost {
namespace timing {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMinRounds = 3;
constexpr size_t kMaxRounds = 15;
constexpr Seconds kSampleTime{60e-6};  ///< Including the time to prepare its passes.
constexpr double kPassNanoseconds = 20'000;
constexpr size_t kPassBytes = 24 << 10;
constexpr size_t kSequenceLength = 0x1'0000;
constexpr std::array kModes{Mode::latency, Mode::throughput};

std::vector<size_t> shuffled(size_t count, Random& random) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (size_t i = count; i > 1; --i) std::swap(order[i - 1], order[random.below(i)]);
  return order;
}

/// The mean of the quicker half of many runs, in nanoseconds.
double overhead_of(Harness::Loop* loop) {
  std::array<double, 256> times{};
  for (double& time : times) time = run_guarded(loop, {}).value_or(0);
  std::ranges::sort(times);
  return std::accumulate(times.begin(), times.begin() + times.size() / 2, 0.0) /
         (times.size() / 2.0);
}

[[gnu::noinline]] void do_nothing(const uint8_t* /*begin*/, const uint8_t* /*end*/) {
  asm volatile("");
}

constexpr int kEmptyCalls = 1000;
void make_empty_calls(const uint8_t* begin, const uint8_t* end) {
  for (int i = 0; i < kEmptyCalls; ++i) do_nothing(begin, end);
}

void prepend_jumps(std::vector<x86::Instruction>& code, unsigned count) {
  const x86::OperandSpec label{x86::OperandKind::label};
  const x86::FormId jump = x86::find_form(ZYDIS_MNEMONIC_JMP, x86::Encoding::legacy, {{label}})->id;
  for (unsigned i = 0; i < count; ++i) {
    code.insert(code.begin(), {.form_id = jump});
    for (x86::Instruction& each : code) each.immediate += each.jumps_within() ? 1 : 0;
  }
}

bool only_stores(const x86::Program& target, const contract::Contract& contract) {
  return contract.owns_frame && contract.outputs.empty() &&
         std::ranges::any_of(target.code,
                             [](const auto& it) { return semantics::effects(it).stores; });
}

class Benchmark {
 public:
  /// The first program is the target.
  Benchmark(std::vector<x86::Program> programs, const contract::Contract& contract,
            const TimingLimits& limits)
      : programs_(std::move(programs)),
        contract_(contract),
        limit_(limits.time),
        usual_time_(limits.usual_time) {
    install_guard(memory_, limit_ / 64);
    clock_nanoseconds_ = overhead_of(do_nothing);
  }

  std::vector<std::optional<Measurement>> run(std::span<const sandbox::Testcase> testcases,
                                              std::span<const unsigned> jumps) {
    if (testcases.empty()) {
      generated_ = sandbox::generate_timing_inputs(programs_[0], contract_).testcases;
      testcases = generated_;
    }
    const x86::Program loop = sandbox::close_loop(programs_[0], contract_);
    const bool is_loop = loop != programs_[0] && trace_inputs(loop, testcases, true);
    if (!is_loop) trace_inputs(programs_[0], testcases, false);
    for (size_t i = 0; i < programs_.size(); ++i) {
      if (is_loop) programs_[i] = sandbox::close_loop(programs_[i], contract_);
      prepend_jumps(programs_[i].code, jumps[i]);
    }
    lay_out();
    for (size_t round = 0; round < kMaxRounds; ++round) {
      if ((round >= kMinRounds && elapsed() > usual_time_) || !run_round()) break;
    }

    const double call = contract_.owns_frame ? overhead_of(make_empty_calls) / kEmptyCalls : 0;
    std::vector<std::optional<Measurement>> results(programs_.size() - 1);
    for (size_t i = 1; i < programs_.size(); ++i) {
      const auto& [latency, throughput] = series_;
      if (has_failed_[0] || has_failed_[i] || throughput.samples[i].back().empty()) continue;
      results[i - 1] = {compare(latency.samples[0], latency.samples[i], call),
                        compare(throughput.samples[0], throughput.samples[i], call), is_loop,
                        only_stores(programs_[0], contract_)};
    }
    return results;
  }

 private:
  /// The code and the samples of one Mode.
  struct Series {
    std::vector<std::vector<Harness::Loop*>> loops;  ///< By program and placement.
    std::vector<Samples> samples;                    ///< By program.
    size_t passes = 1;                               ///< In a sample.
    unsigned copies = 1;                             ///< Of the program in a loop.
  };

  [[nodiscard]] Seconds elapsed() const { return Clock::now() - start_; }

  /// Each placement is at one of the four 16-byte offsets in a cache line, as a linker would
  /// choose.
  Harness::Loop* place(const Harness& harness, const x86::Program& program, Mode mode,
                       size_t placement) {
    return harness.place(program, memory_.addresses_of(program), mode,
                         kLineBytes * random_.below(16) + 16 * (placement % 4), free_pages_);
  }

  /// Keeps the testcases on which the target ends. With `needs_most`, it gives up once most fail.
  bool trace_inputs(const x86::Program& target, std::span<const sandbox::Testcase> testcases,
                    bool needs_most) {
    const Harness harness({&target, 1}, contract_, 0);
    Harness::Loop* const loop = place(harness, target, Mode::throughput, 0);
    inputs_.clear();
    const Seconds deadline = elapsed() + limit_ / 6;
    for (size_t i = 0; i < testcases.size() && elapsed() < deadline; ++i) {
      const Bytes record = harness.record({&testcases[i]});
      const auto ends = [&] { return run_guarded(loop, record).has_value(); };
      if (auto input = memory_.trace(testcases[i], ends)) inputs_.push_back(std::move(*input));
      if (needs_most && 2 * inputs_.size() + 1 < i) return false;
    }
    return !inputs_.empty();
  }

  void lay_out() {
    memory_.lay_out(inputs_);
    size_t patches = 0;
    for (const Input& input : inputs_) patches = std::max(patches, input.patches.size());
    const Harness harness(programs_, contract_, patches);
    for (const Mode mode : kModes) {
      Series& series = series_[static_cast<size_t>(mode)];
      series = {std::vector<std::vector<Harness::Loop*>>(programs_.size()),
                std::vector(programs_.size(), Samples(kPlacements)), 1, harness.copies(mode)};
      for (size_t placement = 0; placement < kPlacements; ++placement) {
        for (const size_t i : shuffled(programs_.size(), random_)) {
          series.loops[i].push_back(place(harness, programs_[i], mode, placement));
        }
      }
    }
    // An input may behave differently now that it shares pages with the others.
    std::erase_if(inputs_, [&](Input& input) {
      input.record = harness.record(input);
      std::optional<double> time = 0;
      for (int run = 0; run < 2 && time; ++run) {
        input.restore();
        time = run_guarded(series_.back().loops[0][0], input.record);
      }
      input.nanoseconds = time.value_or(0) - clock_nanoseconds_;
      return !time;
    });
    if (inputs_.empty()) fail("no testcase can be run");
    while (sequence_.size() < kSequenceLength) {
      std::ranges::copy(shuffled(inputs_.size(), random_), std::back_inserter(sequence_));
    }
    for (Series& series : series_) {
      Seconds quickest = kSampleTime;
      for (int trial = 0; trial < 4; ++trial) {
        const Seconds before = elapsed();
        run_passes(0, series.loops[0][0], 1);
        quickest = std::min(quickest, elapsed() - before);
      }
      series.passes = static_cast<size_t>(kSampleTime / quickest);
    }
  }

  /// False if time ran out.
  bool run_round() {
    for (size_t placement = 0; placement < kPlacements; ++placement) {
      for (Series& series : series_) {
        if (has_failed_[0] || elapsed() > 0.85 * limit_) return false;
        const size_t first = next_;
        for (const size_t i : shuffled(programs_.size(), random_)) {
          next_ = first;
          run_passes(i, series.loops[i][placement], 1);
          series.samples[i][placement].push_back(
              run_passes(i, series.loops[i][placement], series.passes) / series.copies);
        }
      }
    }
    return true;
  }

  /// Returns the nanoseconds for one input.
  double run_passes(size_t program, Harness::Loop* loop, size_t passes) {
    double total = 0;
    size_t calls = 0;
    for (size_t pass = 0; pass < passes && !has_failed_[program]; ++pass) {
      const std::span<const uint8_t> records = prepare_pass();
      const std::optional<double> time = run_guarded(loop, records);
      has_failed_[program] = !time;
      total += time.value_or(0) - clock_nanoseconds_;
      calls += records.size() / inputs_[0].record.size();
    }
    return std::max(total, 1.0) / static_cast<double>(std::max<size_t>(calls, 1));
  }

  std::span<const uint8_t> prepare_pass() {
    last_passes_.resize(inputs_.size());
    lines_.clear();
    ++pass_;
    size_t size = 0;
    size_t footprint = 0;
    for (double time = 0; time < kPassNanoseconds; ++next_) {
      const size_t index = sequence_[next_ % sequence_.size()];
      const Input& input = inputs_[index];
      footprint += input.record.size() + kLineBytes * input.lines.size();
      const bool is_spent = last_passes_[index] == pass_ && !input.restored.empty();
      if (size > 0 && (footprint > kPassBytes || is_spent || input.runs_alone)) break;
      input.restore();
      lines_.insert(lines_.end(), input.lines.begin(), input.lines.end());
      std::ranges::copy(input.record, &records_[size]);
      size += input.record.size();
      last_passes_[index] = pass_;
      time += input.runs_alone ? kPassNanoseconds : input.nanoseconds;
    }
    // The data comes into the cache last, so that the work above does not evict it.
    for (size_t i = 0; i < size; i += kLineBytes)
      lines_.push_back(reinterpret_cast<uint64_t>(&records_[i]));
    for (const uint64_t line : lines_) static_cast<void>(*at<volatile uint8_t>(line));
    return std::span(records_).first(size);
  }

  alignas(kLineBytes) std::array<uint8_t, kPassBytes> records_{};
  Clock::time_point start_ = Clock::now();
  std::vector<x86::Program> programs_;
  const contract::Contract& contract_;
  Seconds limit_;
  Seconds usual_time_;
  BenchmarkMemory memory_{programs_, contract_};
  Random random_{static_cast<uint64_t>(start_.time_since_epoch().count())};
  uint64_t free_pages_ = kCodeAddress;
  double clock_nanoseconds_ = 0;

  std::vector<sandbox::Testcase> generated_;
  std::vector<Input> inputs_;
  std::vector<size_t> sequence_;  ///< Indices of inputs.
  size_t next_ = 0;
  std::vector<size_t> last_passes_;  ///< By input.
  size_t pass_ = 0;
  std::vector<uint64_t> lines_;  ///< The cache lines that the pass uses.
  std::array<Series, kModes.size()> series_;
  std::vector<bool> has_failed_ = std::vector<bool>(programs_.size());
};

}  // namespace
}  // namespace timing

// A store through fs would change the timer's own thread-local data.
bool can_run_natively(const x86::Program& program) {
  return x86::host_cpu().features.contains(x86::required_features(program.code)) &&
         std::ranges::none_of(program.code, [&](const x86::Instruction& instruction) {
           const x86::SymbolId symbol = instruction.address.symbol;
           return symbol != x86::kNoSymbol && semantics::effects(instruction).stores &&
                  program.symbols[symbol].kind == x86::Symbol::Kind::thread_base;
         });
}

Comparison Measurement::of(Objective objective) const {
  if (objective == Objective::latency) return latency;
  if (objective == Objective::throughput || only_stores) return throughput;
  constexpr double kClearlySlower = 0.95;
  for (const Comparison& each : {throughput, latency}) {
    if (each.is_slower() && each.speedup < kClearlySlower) return each;
  }
  Comparison mean{(latency.target_nanoseconds + throughput.target_nanoseconds) / 2,
                  (latency.rewrite_nanoseconds + throughput.rewrite_nanoseconds) / 2};
  if (mean.rewrite_nanoseconds == 0) return mean;
  mean.speedup = mean.target_nanoseconds / mean.rewrite_nanoseconds;
  mean.noise = (latency.noise * latency.rewrite_nanoseconds +
                throughput.noise * throughput.rewrite_nanoseconds) /
               (2 * mean.rewrite_nanoseconds);
  for (size_t i = 0; i < kPlacements; ++i) {
    mean.target_spread[i] = (latency.target_spread[i] + throughput.target_spread[i]) / 2;
    mean.rewrite_spread[i] = (latency.rewrite_spread[i] + throughput.rewrite_spread[i]) / 2;
  }
  return mean;
}

std::vector<std::optional<Measurement>> measure(const x86::Program& target,
                                                std::span<const x86::Program> rewrites,
                                                const contract::Contract& contract,
                                                std::span<const sandbox::Testcase> testcases,
                                                const TimingLimits& limits,
                                                std::span<const unsigned> jumps) {
  using Result = std::optional<Measurement>;
  std::vector<Result> results(rewrites.size());
  std::vector<x86::Program> programs{target};
  std::vector<unsigned> delays{0};
  for (size_t i = 0; i < rewrites.size(); ++i) {
    if (!can_run_natively(rewrites[i])) continue;
    programs.push_back(rewrites[i]);
    delays.push_back(jumps.empty() ? 0 : jumps[i]);
  }
  if (!can_run_natively(target) || programs.size() == 1) return results;

  const auto job = [&] {
    const std::vector<Result> own =
        timing::Benchmark(programs, contract, limits).run(testcases, delays);
    return std::string(reinterpret_cast<const char*>(own.data()), own.size() * sizeof(Result));
  };
  const ProcessResult child = run_isolated(job, {.time = limits.time, .cancel = limits.cancel});
  for (size_t i = 0, next = 0; child.succeeded() && i < rewrites.size(); ++i) {
    if (!can_run_natively(rewrites[i])) continue;
    results[i] = load_unaligned<Result>(&child.output[sizeof(Result) * next++]);
  }
  return results;
}

}  // namespace supo::cost
