#include "prover/admitted_inputs.hpp"

#include <fmt/core.h>

#include "proof/rules/preconditions.hpp"
#include "proof/solver/solver.hpp"
#include "prover/counterexample/model.hpp"
#include "prover/counterexample/shrink.hpp"
#include "prover/transport.hpp"
#include "sandbox/preconditions.hpp"
#include "support/text.hpp"

namespace supo::proof {
namespace {

constexpr double kWitnessEffort = 4;
constexpr size_t kMostWitnesses = 32;

/// Asks the solver about the preconditions alone. Z3 runs in this process.
class Witnesses {
 public:
  explicit Witnesses(const contract::Contract& contract)
      : preconditions_(contract.preconditions),
        unconditional_{.parameters = contract.parameters},
        inputs_(terms_, unconditional_),
        hints_(usual_addresses(inputs_)),
        solver_(kWitnessEffort, hints_) {
    for (const contract::Formula& each : preconditions_)
      conditions_.push_back(term_of(inputs_, each));
  }

  /// Some of the preconditions that cannot hold together, quoted; or nothing.
  std::string conflict() {
    if (!is_impossible(conditions_)) return "";
    std::vector<std::string> needed;
    for (size_t i = 0; i < conditions_.size(); ++i) {
      std::vector<Term> others = conditions_;
      others[i] = terms_.truth(true);
      if (is_impossible(others)) {
        conditions_ = others;
      } else {
        needed.push_back(fmt::format("'{}'", preconditions_[i].text));
      }
    }
    return join(needed, " and ");
  }

  /// Each differs from all before it, and has a few bits of random choice if it can.
  std::vector<sandbox::Testcase> find(uint64_t seed) {
    Random random(seed);
    const std::vector<Term> named = named_values();
    std::vector<sandbox::Testcase> found;
    while (!named.empty() && found.size() < kMostWitnesses) {
      Answer answer =
          solve_simply(solver_, conditions_, std::array{wish(random.pick(named), random)}, 0.1);
      if (!std::holds_alternative<Possible>(answer)) answer = solve(conditions_);
      const auto* const possible = std::get_if<Possible>(&answer);
      if (possible == nullptr) break;
      Model model(possible->assignment, hints_);
      found.push_back(model.testcase(inputs_));
      std::vector<Term> same;
      for (const Term value : named) same.push_back(equal(value, like(value, model(value))));
      conditions_.push_back(~bitwise(Kind::bit_and, same));
    }
    return found;
  }

 private:
  static std::vector<Hint> usual_addresses(const Inputs& inputs) {
    std::vector<Hint> hints;
    for (const Root& root : inputs.roots()) hints.push_back(root.hint);
    return hints;
  }

  static Term wish(Term value, Random& random) {
    const Term piece = extract(value, static_cast<unsigned>(random.below(value->bits - 3)), 4);
    return equal(piece, like(piece, random.below(16)));
  }

  Answer solve(const std::vector<Term>& conditions) {
    return solve_simply(solver_, conditions, std::array{terms_.truth(true)}, 0.5);
  }

  bool is_impossible(const std::vector<Term>& conditions) {
    return std::holds_alternative<Impossible>(solve(conditions));
  }

  std::vector<Term> named_values() {
    std::vector<Term> values;
    for (const contract::Formula& precondition : preconditions_) {
      for_each_part(*precondition.tree, [&](const contract::Expression& part) {
        if (part.op != contract::Expression::Op::variable) return;
        for (uint32_t lane = 0; lane < part.lanes; ++lane) {
          values.push_back(term_of(inputs_, part.variable, lane));
        }
      });
    }
    return values;
  }

  std::vector<contract::Formula> preconditions_;
  contract::Contract unconditional_;  ///< So that the inputs take nothing for granted.
  Terms terms_;
  Inputs inputs_;
  std::vector<Hint> hints_;
  Solver solver_;
  std::vector<Term> conditions_;
};

/// Empty if the job fails.
std::string ask_in_child(const std::function<std::string()>& job, const Limits& limits) {
  const ProcessResult child =
      run_isolated(job, {limits.timeout, limits.memory_bytes, limits.cancel});
  return child.succeeded() ? child.output : "";
}

}  // namespace

std::optional<std::string> find_unsatisfiable(const contract::Contract& contract,
                                              const Limits& limits) {
  Random random(1);
  sandbox::Testcase testcase;
  testcase.registers.gprs[x86::rsp] = sandbox::kStackPointer;
  if (sandbox::satisfy(contract, testcase, random)) return std::nullopt;
  const std::string conflict = ask_in_child([&] { return Witnesses(contract).conflict(); }, limits);
  if (conflict.empty()) return std::nullopt;
  return fmt::format("no input satisfies {}, so nothing can be proved", conflict);
}

sandbox::Generated generate_admitted(const x86::Program& target, const contract::Contract& contract,
                                     size_t count, uint64_t seed, const std::atomic<bool>* cancel) {
  sandbox::Generated generated =
      sandbox::generate_testcases(target, contract, count, seed, {}, cancel);
  if (contract.preconditions.empty() || generated.testcases.size() >= count) return generated;
  const std::string packed =
      ask_in_child([&] { return pack(Witnesses(contract).find(seed)); }, {.cancel = cancel});
  std::vector<sandbox::Testcase> witnesses;
  if (!packed.empty()) unpack(packed, witnesses);
  if (witnesses.empty()) return generated;
  return sandbox::generate_testcases(target, contract, count, seed, witnesses, cancel);
}

}  // namespace supo::proof
