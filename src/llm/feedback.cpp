#include "llm/feedback.hpp"

#include <fmt/core.h>

#include "llm/listing.hpp"
#include "support/text.hpp"

namespace supo::llm {
namespace {

using Lines = std::vector<std::string>;

constexpr size_t kMaxRemark = 1000;
constexpr size_t kMaxListing = 6000;

constexpr std::string_view kAboutInvariants =
    "Write a version that is easier to prove. Or, if the prover lacks a fact that holds at the "
    "heads "
    "of the loops, send just an ```invariant block with one condition on each line. A prime marks "
    "your registers, and the others are the original's: `rdx' == rcx * rcx`, "
    "`eax == sum(ymm1'.d) + ymm2'.d[0]`, `rdi - old(rdi) <= 4 * old(rsi)`.";

std::string show_counterexample(const proof::Counterexample& example) {
  Lines inputs;
  for (const auto& input : example.inputs) inputs.push_back(input.name + " = " + input.value);
  Lines differences;
  for (const auto& [name, target, rewrite] : example.differences) {
    differences.push_back(
        fmt::format("{} should be {}, but yours gives {}", name, target, rewrite));
  }
  return fmt::format("Input:\n{}\nOutput:\n{}\n",
                     inputs.empty() ? "any" : abridge(join(inputs, "\n"), kMaxRemark),
                     abridge(join(differences, "\n"), kMaxRemark));
}

}  // namespace

std::string feedback(const search::Review& review, const search::Options& options,
                     bool was_compiled) {
  using enum search::Rejection::Kind;
  const std::optional<search::Rejection>& rejection = review.rejection;
  if (rejection && rejection->kind == unusable) return feedback_on_error(rejection->reason);
  if (rejection && rejection->kind != undecided) {
    return fmt::format(
        "That is wrong{}{}.\n{}Fix it.", rejection->kind == refuted ? " for some inputs" : "",
        rejection->reason.empty() ? "" : ": " + abridge(rejection->reason, kMaxRemark),
        rejection->counterexample ? show_counterexample(*rejection->counterexample) : "");
  }
  const x86::Program& program = review.candidate.program;
  const std::string listing =
      was_compiled ? fmt::format("It compiles to:\n{}\n", show_program(program, kMaxListing)) : "";
  if (rejection) {
    return fmt::format("That passes the tests, but could not be proved ({}).\n{}{}",
                       abridge(rejection->reason, kMaxRemark), listing,
                       x86::has_loop(program.code) ? kAboutInvariants
                                                   : "Write a version that is easier to prove.");
  }
  return fmt::format("That is right, {}: {}. The best before it: {}.\n{}{}{}",
                     review.is_best                               ? "and the best so far"
                     : options.objective == cost::Objective::size ? "but no smaller"
                                                                  : "but no faster",
                     show_cost(review.candidate, options), show_cost(review.earlier_best, options),
                     listing, show_bottleneck(review.candidate, options),
                     review.is_best ? "Improve it further." : "Try a different method.");
}

std::string feedback_on_error(std::string_view error) {
  return fmt::format("That cannot be used: {}\nFix it, and send the whole function.",
                     abridge(error, kMaxRemark));
}

}  // namespace supo::llm
