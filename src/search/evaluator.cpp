// Early termination, with self-organising testcases. A proposal runs only until its distance must
// exceed the limit, and the testcase that alone rejects it moves halfway to the front. So if just
// the 20th input shows the mistake that a chain keeps making, it is soon the 10th, the 5th, and
// then the first.
#include "search/evaluator.hpp"

#include <cmath>

namespace supo::search {
namespace {

/// Past this many, a new counterexample takes the place of the testcase that rejects least.
constexpr size_t kMostCounterexamples = 64;
constexpr int kFar = 1 << 30;

cost::Penalties penalties(const Options& options) {
  return {.misplacement = static_cast<unsigned>(std::lround(options.misplacement_penalty)),
          .fault = static_cast<unsigned>(std::lround(options.fault_penalty))};
}

}  // namespace

Evaluator::Evaluator(const Problem& problem)
    : problem_(problem),
      distance_(problem.contract, penalties(problem.options)),
      emulator_(sandbox::make_emulator()),
      held_out_(problem.held_out) {
  if (problem.options.engine != EngineChoice::emulated) native_ = sandbox::make_native_engine();
  for (const cost::Example& example : problem.examples) add(example);
  const float bits_each =
      cost::spread(problem.examples, problem.contract) / static_cast<float>(examples_.size());
  few_ = std::min<size_t>(examples_.size(), bits_each > 40 ? 4 : 8);
  for (cost::Example& example : held_out_) {
    distance_.learn(example);
    held_out_inputs_.push_back(&example.input);
  }
}

bool Evaluator::load(std::span<const Line* const> lines) {
  listing_.assign(lines);
  candidate_ = {listing_.code, listing_.constants,
                listing_.reads | distance_.prepare(listing_.writes)};
  const bool is_native = native_ && native_->load(candidate_);
  ++loads_[is_native ? 0 : 1];
  engine_ = is_native ? native_.get() : emulator_.get();
  return is_native || emulator_->load(candidate_);
}

std::optional<unsigned> Evaluator::measure(float margin) {
  const auto allowed = static_cast<int>(std::min<float>(margin, kFar));
  const int limit = reference_total_ + allowed;
  // A wrong reference leaves room for being worse on some testcases and better on others. A rewrite
  // that is half a testcase's worth behind on the first few very seldom catches up.
  const int patience = std::max(allowed, 0) + half_a_testcase_;
  int total = 0;
  int behind = 0;
  backward_jumps_ = 0;
  for (size_t i = 0; i < examples_.size();) {
    for (const sandbox::Outcome& outcome : engine_->run(std::span(inputs_).subspan(i))) {
      const auto distance = static_cast<int>(distance_(*examples_[i], outcome));
      total += distance;
      behind += distance - reference_[i];
      if (total > limit || behind > patience) {
        if (total == distance) promote(i);
        return std::nullopt;
      }
      backward_jumps_ += outcome.backward_jumps;
      trial_[i++] = distance;
    }
  }
  return trial_total_ = total;
}

unsigned Evaluator::measure() { return measure(kFar).value_or(kFar); }

void Evaluator::adopt() {
  std::swap(reference_, trial_);
  reference_total_ = trial_total_;
  half_a_testcase_ = reference_total_ / static_cast<int>(2 * examples_.size());
}

void Evaluator::promote(size_t position) {
  const size_t ahead = position / 2;
  std::swap(examples_[position], examples_[ahead]);
  std::swap(inputs_[position], inputs_[ahead]);
  std::swap(reference_[position], reference_[ahead]);
}

template <typename Visit>
void Evaluator::run_few(Visit visit) {
  const std::span<sandbox::Input* const> inputs = std::span(inputs_).first(few_);
  for (size_t i = 0; i < inputs.size();) {
    for (const sandbox::Outcome& outcome : engine_->run(inputs.subspan(i))) {
      if (!visit(*examples_[i++], outcome)) return;
    }
  }
}

bool Evaluator::reload(size_t position, const Line& line) {
  ++probes_;
  x86::Instruction instruction = line.instruction;
  if (line.has_constant()) {
    instruction.address = listing_.code[position].address;
    listing_.constants[instruction.address.symbol - kOwnConstant] = line.constant;
  }
  return reload(position, instruction);
}

unsigned Evaluator::probe(size_t position, const Line& line, unsigned limit) {
  if (!reload(position, line)) return limit;
  unsigned total = 0;
  run_few([&](const cost::Example& example, const sandbox::Outcome& outcome) {
    return (total += distance_(example, outcome)) < limit;
  });
  return total;
}

cost::Profile Evaluator::profile(size_t position, const Line& line) {
  cost::Profile wrong{};
  if (!reload(position, line)) return wrong;
  run_few([&](const cost::Example& example, const sandbox::Outcome& outcome) {
    distance_.add_profile(example, outcome, wrong);
    return true;
  });
  return wrong;
}

bool Evaluator::float_errors(std::vector<double>& errors) {
  errors.clear();
  const auto add_all = [&](std::span<sandbox::Input* const> inputs, auto example_at) {
    probes_ += inputs.size() / few_;
    for (size_t i = 0; i < inputs.size();) {
      for (const sandbox::Outcome& outcome : engine_->run(inputs.subspan(i))) {
        if (!add_float_errors(*example_at(i++), outcome, errors)) return false;
      }
    }
    return true;
  };
  return add_all(inputs_, [&](size_t i) { return examples_[i]; }) &&
         add_all(held_out_inputs_, [&](size_t i) { return &held_out_[i]; });
}

std::optional<sandbox::VectorBytes> Evaluator::constant_after(std::span<const Line* const> lines,
                                                              x86::Register reg) {
  // A symbol has one address on every testcase, but no rewrite may know it.
  const auto is_known = [](const Line* line) {
    return line->is_plain() && (line->instruction.address.symbol == x86::kNoSymbol ||
                                line->form().accesses_memory_operand());
  };
  if (!std::ranges::all_of(lines, is_known) || !load(lines) || !listing_.writes.overlaps(reg)) {
    return std::nullopt;
  }
  std::optional<sandbox::VectorBytes> constant;
  run_few([&](const cost::Example& /*example*/, const sandbox::Outcome& outcome) {
    sandbox::VectorBytes value{};
    std::ranges::copy(outcome.registers.bytes(reg), value.begin());
    const bool agrees =
        outcome.ending == sandbox::Ending::returned && value == constant.value_or(value);
    constant = agrees ? std::optional(value) : std::nullopt;
    return agrees;
  });
  return constant;
}

bool Evaluator::passes_held_out() {
  for (size_t i = 0; i < held_out_.size();) {
    for (const sandbox::Outcome& outcome : engine_->run(std::span(held_out_inputs_).subspan(i))) {
      if (distance_(held_out_[i++], outcome) == 0) continue;
      add(held_out_[i - 1]);
      return false;
    }
  }
  return true;
}

void Evaluator::add(const cost::Example& example) {
  distance_.learn(example);
  if (examples_.size() >= problem_.examples.size() + kMostCounterexamples) {
    *examples_.back() = example;
  } else {
    examples_.push_back(&storage_.emplace_back(example));
    inputs_.push_back(&examples_.back()->input);
    reference_.push_back(0);
    trial_.push_back(0);
  }
  if (examples_.size() > problem_.examples.size()) promote(examples_.size() - 1);
}

}  // namespace supo::search
