// A kernel's loops take some stride at a time, and a block is a multiple of them all. Every length
// is then short, or is a first block, any number of middle ones, and one of a few tails. With
// blocks of 48:
//
//   1, 2, ..., 48                                   each run as it is
//   48 + 48 * blocks + r, for r = 1, 2, ..., 48     each by induction on `blocks`
//
// In each case the kernel has one path, and every element of its results must have the normal form
// that the specification gives. The block and the least tail are guesses, which decide only whether
// the kernel can be followed.
#include "tensor_proof/prove.hpp"

#include <fmt/format.h>

#include <atomic>
#include <mutex>
#include <numeric>

#include "support/parallel.hpp"
#include "tensor_proof/execution.hpp"

namespace supo::tensor_proof {
namespace {

constexpr int64_t kLongestBlock = 512;
/// With this many blocks, every test for a short input fails.
constexpr int64_t kManyBlocks = 1 << 16;

/// One run of the kernel, on some lengths.
class Case {
 public:
  Case(const tensor::Spec& spec, const Code& code, Lengths lengths, bool has_data)
      : spec_(spec),
        code_(code),
        lengths_(lengths),
        values_(spec.computes_in(tensor::Type::f64) ? kDoubleRounding : kFloatRounding,
                Bounds(has_data ? 0 : kManyBlocks, (int64_t{1} << spec.log_of_longest()) /
                                                       std::max<int64_t>(lengths.block, 1))),
        inputs_(spec, lengths, values_),
        memory_(spec, code.program, lengths, values_, inputs_, has_data) {}

  void follow(const Strides& strides) {
    Machine machine(spec_, code_, values_, inputs_, memory_);
    Execution(code_, lengths_, strides, values_, memory_, machine).run();
  }

  void prove(const Strides& strides) {
    std::vector<std::vector<Polynomial>> expected;
    try {
      expected = inputs_.expected_results();
    } catch (const DivisionByZero&) {
      // As in x / (max(x) - min(x)) for one element. Any result will do, but no stray access.
      const bool may_guard =
          std::ranges::count(spec_.nodes, tensor::Op::choose, &tensor::Node::op) != 0;
      if (may_guard || spec_.length.empty() || lengths_.in_model() != 1) throw;
    }
    values_.algebra.end_specification();
    const bool is_double = spec_.computes_in(tensor::Type::f64);
    values_.forms.require_precision(is_double ? 64 : 32,
                                    spec_.computes_in(tensor::Type::f32) || !is_double ? 32 : 64);
    follow(strides);
    if (code_.role == Role::target) require_whole_arrays();
    for (size_t result = 0; result < expected.size(); ++result) {
      for (size_t i = 0; i < expected[result].size(); ++i)
        compare(result, static_cast<int64_t>(i), expected[result][i]);
    }
  }

  [[nodiscard]] std::set<Approximation> approximations() const {
    return values_.forms.approximations();
  }
  [[nodiscard]] int64_t stack_bytes() const { return memory_.stack_bytes(); }
  [[nodiscard]] int64_t wanted_factor() const { return values_.wanted_factor; }

 private:
  void require_whole_arrays() const {
    for (unsigned input = 0; input < spec_.inputs.size(); ++input) {
      const tensor::Array& array = spec_.inputs[input];
      const Memory::Use& use = memory_.use_of(input);
      const auto used = spec_.result_over(input) ? use.written.size() : use.read.size();
      if (!array.shape.empty() && std::cmp_not_equal(used, array.elements(lengths_.in_model())))
        fail<Unsupported>("it leaves part of `{}` alone", array.name);
    }
  }

  void compare(size_t result, int64_t element, const Polynomial& expected) {
    const tensor::Array& array = spec_.results[result].array;
    const unsigned size = size_of(array.type);
    const Value value =
        memory_.state[kFirstResult + result].load(element * size, 8 * size, values_);
    if (value.kind != Value::Kind::data && value.kind != Value::Kind::number)
      fail<Undecided>("element {} of `{}` is not written, or could not be followed", element,
                      array.name);
    const Polynomial given =
        values_.forms.expand(values_.expression_of(value), sort_of(array.type));
    const bool is_equal =
        is_float(array.type) ? values_.algebra.are_equal(given, expected) : given == expected;
    if (!is_equal)
      fail<Unsupported>("element {} of `{}` is not the specification's", element, array.name);
  }

  const tensor::Spec& spec_;
  const Code& code_;
  Lengths lengths_;
  Values values_;
  Inputs inputs_;
  Memory memory_;
};

class Prover {
 public:
  Prover(const tensor::Spec& spec, const x86::MachineCode& code, unsigned threads, Role role)
      : spec_(spec), code_(code, role), threads_(threads) {}

  Proof prove() {
    if (spec_.length.empty()) prove_cases({Lengths{}});
    while (!spec_.length.empty() && !prove_all_lengths()) {
    }
    for (const Approximation& claim : approximations_) {
      Approximation wider = claim;
      wider.is_bounded = false;
      if (claim.is_bounded && approximations_.contains(wider)) continue;
      if (const auto inaccuracy = find_inaccuracy(claim, threads_))
        fail<Unsupported>("{}", *inaccuracy);
    }
    return {.stack_bytes = stack_bytes_};
  }

 private:
  void lengthen_block(int64_t multiple_of) {
    block_ = std::lcm(block_, multiple_of);
    if (block_ > kLongestBlock)
      fail<Unsupported>("its loops keep in step only over more than {} indices", kLongestBlock);
  }

  /// False if it has learned of a longer block or of another loop, and must start again.
  bool prove_all_lengths() try {
    if (!survey()) return false;
    for (int64_t tail = 1;; tail = tail == 1 ? std::max<int64_t>(block_, 2) : 2 * tail) {
      try {
        std::vector<Lengths> cases;
        for (int64_t i = 0; i < block_; ++i) cases.push_back({block_, tail + i});
        for (int64_t length = 1; length < block_ + tail; ++length) cases.push_back({0, length});
        prove_cases(cases);
        return true;
      } catch (const Undecided&) {
        if (tail > block_) throw;
      }
    }
  } catch (const NewLoop& loop) {
    strides_[loop.head] = loop.stride;
    lengthen_block(loop.stride.indices * (loop.stride.start + 1));
    return false;
  }

  /// Follows the counters alone, on a long input.
  bool survey() {
    Case trial(spec_, code_, {block_, 2 * block_}, false);
    try {
      trial.follow(strides_);
    } catch (const Undecided&) {
      if (trial.wanted_factor() == 1) throw;
      lengthen_block(block_ * trial.wanted_factor());
      return false;
    }
    return true;
  }

  [[nodiscard]] std::string describe(Lengths lengths) const {
    if (spec_.length.empty()) return "";
    return fmt::format("where {} = {}{}, ", spec_.length, lengths.block + lengths.tail,
                       lengths.block == 0 ? "" : fmt::format(" + {} * k", lengths.block));
  }

  void prove_case(Lengths lengths) try {
    Case each(spec_, code_, lengths, true);
    each.prove(strides_);
    const std::scoped_lock lock(mutex_);
    approximations_.merge(each.approximations());
    stack_bytes_ = std::max(stack_bytes_, each.stack_bytes());
  } catch (const Undecided& error) {
    fail<Undecided>("{}{}", describe(lengths), error.what());
  } catch (const Unsupported& error) {
    fail<Unsupported>("{}{}", describe(lengths), error.what());
  }

  /// Throws what the first case to fail has thrown.
  void prove_cases(const std::vector<Lengths>& cases) {
    std::vector<std::exception_ptr> failures(cases.size());
    std::atomic<size_t> first_failure = cases.size();
    parallel_for(cases.size(), threads_, [&](size_t i) {
      try {
        if (i < first_failure) prove_case(cases[i]);
      } catch (...) {
        failures[i] = std::current_exception();
        first_failure = std::min(i, first_failure.load());
      }
    });
    for (const std::exception_ptr& failure : failures) {
      if (failure) std::rethrow_exception(failure);
    }
  }

  const tensor::Spec& spec_;
  Code code_;
  unsigned threads_;
  int64_t block_ = 1;
  Strides strides_;
  std::mutex mutex_;
  std::set<Approximation> approximations_;
  int64_t stack_bytes_ = 0;
};

}  // namespace

Proof prove(const tensor::Spec& spec, const x86::MachineCode& code, unsigned threads,
            Role role) try {
  return Prover(spec, code, threads, role).prove();
} catch (const Unsupported& obstacle) {
  return {.obstacle = obstacle.what()};
}

std::vector<std::string> assumptions(const tensor::Spec& spec, const x86::MachineCode& code,
                                     bool is_guarded) {
  std::vector<std::string> all{
      "floats are real numbers: sums and products may be regrouped, and constants rounded",
      "the inputs are finite, the specification is defined on them, and no sum, product or "
      "quotient overflows or underflows"};
  if (!is_guarded) all.emplace_back("no result overlaps another array");
  if (spec.c)
    all.emplace_back(
        "expf and its kin are the C library's, and nothing reads what they put in errno");
  if (std::ranges::any_of(spec.nodes, [](const tensor::Node& it) {
        return it.op >= tensor::Op::exp && it.op <= tensor::Op::tanh;
      }))
    all.emplace_back("exp, log and tanh may be off by 2^-20 of their size, or by 2^-124");
  if (std::ranges::count(spec.nodes, -0x1p110, &tensor::Node::value) != 0)
    all.emplace_back("a mask of -inf is -2^110, and each row has an unmasked value far above that");
  if (!spec.length.empty() && !is_guarded)
    all.push_back(fmt::format("1 <= {} <= 2^{}", spec.length, spec.log_of_longest()));
  if (std::ranges::count(code.symbols, "memset", &x86::Symbol::name) != 0)
    all.emplace_back("memset is the C library's");
  return all;
}

}  // namespace supo::tensor_proof
