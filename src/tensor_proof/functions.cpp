#include "tensor_proof/functions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <mutex>
#include <numbers>

#include "support/parallel.hpp"

namespace supo::tensor_proof {
namespace {

using semantics::Op;

constexpr double kRelativeError = 0x1p-20;
constexpr double kAbsoluteError = 0x1p-124;
constexpr uint32_t kBatch = 512;
constexpr uint32_t kSignBit = 0x8000'0000;
constexpr uint32_t kInfinity = 0x7f80'0000;

struct alignas(64) Batch : std::array<uint32_t, kBatch> {};

float real(uint32_t bits) { return std::bit_cast<float>(bits); }
uint32_t word(float value) { return std::bit_cast<uint32_t>(value); }

float rounded(float value, uint32_t mode) {
  if (mode == semantics::kRoundNearest) return std::nearbyint(value);
  if (mode == semantics::kRoundToZero) return std::trunc(value);
  return mode == semantics::kRoundDown ? std::floor(value) : std::ceil(value);
}

/// False if the step is not one of those that are known here.
[[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]] bool run_step(
    const Step& step, uint32_t* __restrict out, const uint32_t* a, const uint32_t* b,
    const uint32_t* c) {
  const auto each = [&](auto operation) __attribute__((always_inline)) {
    for (uint32_t i = 0; i < kBatch; ++i) out[i] = operation(a[i], b[i], c[i]);
    return true;
  };
  using Word = uint32_t;
  const Word mode = step.immediate & semantics::kRoundingMask;
  const auto floats = [&](auto operation) __attribute__((always_inline)) {
    return mode == semantics::kRoundNearest &&
           each([&](Word x, Word y, Word z) { return word(operation(real(x), real(y), real(z))); });
  };
  const auto as_int = [](Word x) { return static_cast<int32_t>(x); };
  const Word ones = step.bits == 1 ? 1 : ~0U;
  const Word product_sign = (step.immediate & semantics::kNegateProduct) != 0 ? kSignBit : 0;
  const Word addend_sign = (step.immediate & semantics::kNegateAddend) != 0 ? kSignBit : 0;
  switch (step.op) {
    case Op::add: return each([&](Word x, Word y, Word) { return (x + y) & ones; });
    case Op::sub: return each([&](Word x, Word y, Word) { return (x - y) & ones; });
    case Op::bit_and: return each([](Word x, Word y, Word) { return x & y; });
    case Op::bit_or: return each([](Word x, Word y, Word) { return x | y; });
    case Op::bit_xor: return each([](Word x, Word y, Word) { return x ^ y; });
    case Op::bit_not: return each([&](Word x, Word, Word) { return x ^ ones; });
    case Op::shift_left:
      return each([&](Word x, Word y, Word) { return y < 32 ? x << (y % 32) & ones : 0; });
    case Op::shift_right:
      return each([](Word x, Word y, Word) { return y < 32 ? x >> (y % 32) : 0; });
    case Op::shift_right_signed:
      return each(
          [&](Word x, Word y, Word) { return static_cast<Word>(as_int(x) >> std::min(y, 31U)); });
    case Op::equal: return each([](Word x, Word y, Word) { return x == y; });
    case Op::less_unsigned: return each([](Word x, Word y, Word) { return x < y; });
    case Op::less_signed: return each([&](Word x, Word y, Word) { return as_int(x) < as_int(y); });
    case Op::select: return each([](Word x, Word y, Word z) { return x != 0 ? y : z; });
    case Op::sign_extend: return each([](Word x, Word, Word) { return -x; });
    case Op::zero_extend:
    case Op::truncate: return each([&](Word x, Word, Word) { return x & ones; });
    case Op::float_add: return floats([](float x, float y, float) { return x + y; });
    case Op::float_sub: return floats([](float x, float y, float) { return x - y; });
    case Op::float_mul: return floats([](float x, float y, float) { return x * y; });
    case Op::float_div: return floats([](float x, float y, float) { return x / y; });
    case Op::float_fma:
      return floats([&](float x, float y, float z) {
        return std::fma(real(word(x) ^ product_sign), y, real(word(z) ^ addend_sign));
      });
    case Op::float_equal: return each([](Word x, Word y, Word) { return real(x) == real(y); });
    case Op::float_less: return each([](Word x, Word y, Word) { return real(x) < real(y); });
    case Op::float_round:
      return each([&](Word x, Word, Word) { return word(rounded(real(x), mode)); });
    case Op::float_from_signed:
      return mode == semantics::kRoundNearest &&
             each([&](Word x, Word, Word) { return word(static_cast<float>(as_int(x))); });
    case Op::float_to_signed:
      return each([&](Word x, Word, Word) {
        const float whole = rounded(real(x), mode);
        return static_cast<Word>(
            static_cast<int32_t>(std::abs(whole) < 0x1p31F ? whole : -0x1p31F));
      });
    default: return false;
  }
}

class Batches {
 public:
  explicit Batches(const std::vector<Step>& steps) : steps_(steps), values_(steps.size()) {
    for (size_t i = 0; i < steps.size(); ++i) values_[i].fill(steps[i].immediate);
  }

  Batch& input() { return values_.front(); }
  [[nodiscard]] const Batch& output() const { return values_.back(); }

  bool run() {
    for (size_t i = 1; i < steps_.size(); ++i) {
      const auto& [a, b, c] = steps_[i].args;
      if (steps_[i].op != Op::constant && !run_step(steps_[i], values_[i].data(), values_[a].data(),
                                                    values_[b].data(), values_[c].data()))
        return false;
    }
    return true;
  }

 private:
  const std::vector<Step>& steps_;
  std::vector<Batch> values_;
};

double exact(const Approximation& claim, float x) {
  constexpr double kFarPastFloats = 200;
  const double y = claim.scale * x;
  if (claim.function == Function::exp)
    return std::exp(std::clamp(y, -kFarPastFloats, kFarPastFloats));
  return claim.function == Function::log ? std::log(y) : std::tanh(y);
}

bool is_in_range(const Approximation& claim, float x) {
  return claim.function == Function::log ? x > 0 : !claim.is_bounded || claim.scale * x <= 1;
}

bool is_accurate(double given, double wanted) {
  const double allowed = kRelativeError * std::abs(wanted) + kAbsoluteError;
  const double bounded = std::min(given, 0x1p128);
  return std::abs(bounded - std::min(wanted, 0x1p128)) <= std::min(allowed, 0x1p108);
}

/// On 512 neighbouring normal floats, a parabola is within 2^-30 of each of the functions.
[[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]] bool follows_parabola(
    const Batch& given, double first, double middle, double last) {
  constexpr double kMiddle = kBatch / 2.0;
  constexpr double kLast = kBatch - 1;
  const double slope = (middle - first) / kMiddle;
  const double bend = ((last - middle) / (kLast - kMiddle) - slope) / kLast;
  int64_t right = 0;
  for (int i = 0; i < int{kBatch}; ++i)
    right += is_accurate(real(given[i]), first + i * (slope + (i - kMiddle) * bend)) ? 1 : 0;
  return right == kBatch;
}

std::optional<float> find_wrong_input(const Approximation& claim, uint32_t begin, uint32_t end) {
  Batches batches(claim.steps);
  for (uint32_t first = begin; first != end; first += kBatch) {
    const uint32_t last = first + kBatch - 1;
    if (!is_in_range(claim, real(first)) && !is_in_range(claim, real(last))) continue;
    for (uint32_t i = 0; i < kBatch; ++i) batches.input()[i] = first + i;
    if (!batches.run()) return real(first);
    const bool is_smooth = claim.function != Function::log || real(first) >= FLT_MIN;
    if (is_smooth &&
        follows_parabola(batches.output(), exact(claim, real(first)),
                         exact(claim, real(first + kBatch / 2)), exact(claim, real(last))))
      continue;
    for (uint32_t i = 0; i < kBatch; ++i) {
      const float x = real(first + i);
      if (is_in_range(claim, x) && !is_accurate(real(batches.output()[i]), exact(claim, x)))
        return x;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Approximation> guess_approximation(std::vector<Step> steps, bool is_bounded) {
  constexpr double kLn2 = std::numbers::ln2;
  Approximation claim{.steps = std::move(steps), .is_bounded = is_bounded};
  Batches batches(claim.steps);
  // Both signs, from 2^-3 to 2^13.
  for (uint32_t i = 0; i < kBatch; ++i)
    batches.input()[i] = word(0.125F) + i / 2 * 0x8'0123 + i % 2 * kSignBit;
  // These show a log from one with an epsilon, a clamp or an absolute value.
  std::ranges::copy(std::array{1U, word(1e-30F), word(FLT_MAX), word(3), word(-3)},
                    batches.input().begin());
  if (!batches.run() || batches.output()[3] == batches.output()[4]) return std::nullopt;
  const std::array<std::pair<Function, double>, 6> candidates{{{Function::exp, 1},
                                                               {Function::exp, -1},
                                                               {Function::exp, kLn2},
                                                               {Function::exp, -kLn2},
                                                               {Function::log, 1},
                                                               {Function::tanh, 1}}};
  for (const auto& candidate : candidates) {
    std::tie(claim.function, claim.scale) = candidate;
    bool fits = !is_bounded || claim.function == Function::exp;
    for (uint32_t i = 0; i < kBatch && fits; ++i) {
      const float x = real(batches.input()[i]);
      fits = !is_in_range(claim, x) || is_accurate(real(batches.output()[i]), exact(claim, x));
    }
    if (fits) return claim;
  }
  return std::nullopt;
}

std::optional<std::string> find_inaccuracy(const Approximation& claim, unsigned threads) {
  constexpr uint32_t kBinade = 1 << 23;
  constexpr uint32_t kBinades = kInfinity / kBinade;
  std::vector<std::optional<float>> wrong(size_t{2} * kBinades);
  parallel_for(wrong.size(), threads, [&](size_t i) {
    const auto begin = static_cast<uint32_t>(i / 2 * kBinade + i % 2 * kSignBit);
    wrong[i] = find_wrong_input(claim, begin, begin + kBinade);
  });
  for (const float x : {-HUGE_VALF, HUGE_VALF}) {
    Batches batches(claim.steps);
    batches.input().fill(word(x));
    if (is_in_range(claim, x) &&
        !(batches.run() && is_accurate(real(batches.output()[0]), exact(claim, x))))
      wrong.emplace_back(x);
  }
  constexpr std::array kNames{"exp", "log", "tanh"};
  for (const std::optional<float>& x : wrong) {
    if (x) {
      return fmt::format("its {} is not accurate at {}",
                         kNames.at(static_cast<size_t>(claim.function)), claim.scale * *x);
    }
  }
  return std::nullopt;
}

}  // namespace supo::tensor_proof
