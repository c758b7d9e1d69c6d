#include <fmt/core.h>

#include "cli/common_options.hpp"
#include "cli/json.hpp"
#include "cli/kernel.hpp"
#include "cli/layout.hpp"
#include "cli/terminal.hpp"
#include "contract/deviation.hpp"
#include "support/text.hpp"
#include "support/visible.hpp"

namespace supo::cli {
namespace {

ExitStatus status_of(const proof::Verdict& verdict) {
  if (std::holds_alternative<proof::Proved>(verdict)) return ExitStatus::success;
  return std::holds_alternative<proof::Refuted>(verdict) ? ExitStatus::failure
                                                         : ExitStatus::undecided;
}

Style style_of(ExitStatus status) {
  if (status == ExitStatus::success) return Style::good;
  return status == ExitStatus::failure ? Style::bad : Style::doubtful;
}

std::string needs_text(x86::Features needed, const x86::Cpu& cpu) {
  const std::string lacking = join((needed - cpu.features).names(), " ");
  return join(needed.names(), " ") +
         (lacking.empty() ? "" : fmt::format(" ({} lacks {})", cpu.name, lacking));
}

std::string timing_text(const std::optional<cost::Measurement>& timing) {
  if (!timing) return {};
  return fmt::format("latency {:.2f} -> {:.2f} ns, throughput {:.2f} -> {:.2f} ns",
                     timing->latency.target_nanoseconds, timing->latency.rewrite_nanoseconds,
                     timing->throughput.target_nanoseconds, timing->throughput.rewrite_nanoseconds);
}

std::string kept_text(const std::filesystem::path& record) {
  if (record.empty()) return {};
  return fmt::format("{}, which is better and was proved again; give this rewrite another --out",
                     record.string());
}

std::string verification_text(const driver::Verification& verification, const x86::Cpu& cpu) {
  const proof::Verdict& verdict = verification.proof.verdict;
  std::string text = fmt::format(
      "{}: {}: {}\n\n",
      styled(Style::heading, title(verification.function.demangled, verification.place)),
      styled(style_of(status_of(verdict)), name(verdict)), visible(reason(verdict)));
  if (const auto* const refuted = std::get_if<proof::Refuted>(&verdict)) {
    text += counterexample_fields(refuted->counterexample) + "\n";
  }
  return text + field("covers", verification.covers) + contract_fields(verification.contract) +
         field("assumes", verification.proof.assumptions) +
         field("invariant", verification.proof.invariants) +
         field("reveals", verification.proof.reveals) +
         field("observed", contract::describe(verification.proof.deviation)) +
         field("needs", needs_text(verification.features, cpu)) +
         field("measured", timing_text(verification.timing)) +
         field("took", fmt::format("{:.2f} s", verification.proof.seconds)) +
         (verification.files ? written_field(*verification.files) : "") +
         field("kept", kept_text(verification.kept));
}

ExitStatus perform_verify(const Arguments& arguments) {
  if (targets_kernel(arguments)) return verify_kernel(arguments);
  VerifyOptions options{.target = read_target(arguments),
                        .rewrite = arguments.required("rewrite"),
                        .bound = arguments.count<unsigned>("bound")};
  options.timeout_seconds = arguments.seconds("timeout").value_or(options.timeout_seconds);
  const x86::Cpu cpu = read_cpu(arguments);
  const driver::Verification verification =
      driver::run_verify(options, {.queries = arguments.text("emit-smt").value_or(""),
                                   .result = arguments.text("out").value_or(""),
                                   .cpu = cpu,
                                   .accept = proof::parse_acceptance(arguments.list("accept")),
                                   .measures = arguments.has("measure"),
                                   .config = arguments.text("config").value_or(""),
                                   .size = read_size(arguments)});
  if (arguments.has("measure") && !verification.timing) warn("this host cannot time the two");
  print(arguments.has("json") ? verify_json(verification) : verification_text(verification, cpu));
  return status_of(verification.proof.verdict);
}

}  // namespace

Command verify_command() {
  const OptionGroup proof{
      "The proof",
      {{"rewrite", "FILE", "Holds a function of the same name as the target's, or only one"},
       {"bound", "N", "The most rounds of each loop (default: the prover chooses)"},
       {"timeout", "TIME", "When the solver gives up (default 60s)"},
       {"out", "DIR", "If it is proved, write its assembly, object and record there"},
       {"accept", "VERDICT", "Let --out write a weaker result too: bounded or tested", true},
       {"measure", "", "Time both on this processor, whatever the verdict"},
       size_option(),
       {"emit-smt", "DIR", "Write the solver's queries there"},
       cpu_option("What C source is compiled for; the result says which extensions it lacks")}};
  return {
      .name = "verify",
      .summary = "Prove that a rewrite can replace a function, or show an input where it cannot",
      .usage = "--target FILE --rewrite FILE [--function NAME]",
      .example = "--target old.o --rewrite new.s --signature 'int f(int a, int b)'",
      .groups = {region_options(), proof, general_options()},
      .perform = perform_verify};
}

}  // namespace supo::cli
