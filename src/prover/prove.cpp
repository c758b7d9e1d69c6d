#include "prover/prove.hpp"

#include <array>
#include <chrono>

#include "prover/admitted_inputs.hpp"
#include "prover/strategy.hpp"
#include "prover/tolerance/verdict.hpp"
#include "prover/transport.hpp"
#include "semantics/lift.hpp"
#include "support/error.hpp"
#include "x86/calls.hpp"
#include "x86/print.hpp"

namespace supo::proof {
namespace {

using Status = ProcessResult::Status;

ProcessResult isolate(const std::function<std::string()>& job, const Limits& limits) {
  return run_isolated(job, {limits.timeout, limits.memory_bytes, limits.cancel});
}

/// This also builds the tables of forms and meanings and the stand-ins, which a forked child must
/// not wait for.
std::optional<std::string> find_unmodelled(const x86::Program& program) {
  x86::call_stand_in();
  x86::return_stand_in();
  for (size_t i = 0; i < program.code.size(); ++i) {
    if (!semantics::is_modelled(program.code[i].form())) {
      return x86::describe_instruction(program, i) + " is not modelled";
    }
  }
  return std::nullopt;
}

std::string describe_failure(const ProcessResult& child, const Limits& limits) {
  switch (child.status) {
    case Status::timed_out:
      return fmt::format("the proof took more than {:g} s",
                         limits.timeout.value_or(Seconds()).count());
    case Status::out_of_memory:
      return fmt::format("the proof needs more than {} MB of memory", limits.memory_bytes >> 20);
    case Status::cancelled: return "the proof was cancelled";
    case Status::crashed: return "the prover crashed";
    default: return child.output;
  }
}

}  // namespace

std::string_view name(const Verdict& verdict) {
  constexpr std::array<std::string_view, std::variant_size_v<Verdict>> kNames{
      "proved", "refuted", "bounded", "unknown", "tested"};
  return kNames[verdict.index()];
}

std::string reason(const Verdict& verdict) {
  if (const auto* const refuted = std::get_if<Refuted>(&verdict)) return refuted->reason;
  if (const auto* const unknown = std::get_if<Unknown>(&verdict)) return unknown->reason;
  if (const auto* const bounded = std::get_if<Bounded>(&verdict)) {
    return fmt::format("equivalent for the inputs on which no loop runs more than {} times",
                       bounded->bound);
  }
  if (std::holds_alternative<Tested>(verdict)) {
    return "within the tolerance on every input that was tried; that is no proof";
  }
  return "equivalent under the contract, for all inputs";
}

Acceptance parse_acceptance(const std::vector<std::string>& verdicts) {
  Acceptance acceptance;
  for (const std::string& verdict : verdicts) {
    if (verdict != "bounded" && verdict != "tested") {
      fail("--accept takes bounded or tested, not '{}'", verdict);
    }
    (verdict == "bounded" ? acceptance.bounded : acceptance.tested) = true;
  }
  return acceptance;
}

Result prove(const x86::Program& target, const x86::Program& rewrite,
             const contract::Contract& contract, const Limits& limits) {
  const auto start = std::chrono::steady_clock::now();
  for (const x86::Program* program : {&target, &rewrite}) {
    if (const auto reason = find_unmodelled(*program)) return {Unknown{*reason}};
  }
  if (const auto reason = find_unsatisfiable(contract, limits)) return {Unknown{*reason}};
  Limits rest = limits;
  if (rest.timeout) *rest.timeout -= std::chrono::steady_clock::now() - start;
  const ProcessResult child =
      isolate([&] { return pack(tolerance::decide(target, rewrite, contract, limits)); }, rest);
  Result result;
  if (child.succeeded()) {
    unpack(child.output, result);
  } else {
    result.verdict =
        Unknown{describe_failure(child, limits) + (child.note.empty() ? "" : "; " + child.note)};
  }
  result.seconds = Seconds(std::chrono::steady_clock::now() - start).count();
  return result;
}

std::vector<sandbox::Testcase> reach(const x86::Program& program,
                                     const contract::Contract& contract,
                                     const std::vector<uint32_t>& instructions,
                                     const Limits& limits) {
  std::vector<sandbox::Testcase> testcases;
  if (instructions.empty() || find_unmodelled(program)) return testcases;
  const ProcessResult child =
      isolate([&] { return pack(reach_here(program, contract, instructions, limits)); }, limits);
  if (child.succeeded()) unpack(child.output, testcases);
  return testcases;
}

}  // namespace supo::proof
