#include <fmt/core.h>

#include <algorithm>

#include "cli/common_options.hpp"
#include "cli/json.hpp"
#include "cli/junit.hpp"
#include "cli/layout.hpp"
#include "cli/terminal.hpp"
#include "record/record.hpp"
#include "support/error.hpp"
#include "support/output_file.hpp"
#include "support/visible.hpp"

namespace supo::cli {
namespace {

using driver::Check;
using CheckStatus = Check::Status;

std::string check_text(const Check& check) {
  const std::string path = visible(check.path.string());
  std::string text = check.status == CheckStatus::holds ? styled(Style::good, "ok    ")
                                                        : styled(Style::bad, "FAILED");
  // The reason why a record cannot be read names it already.
  text += check.status == CheckStatus::damaged ? "  " : fmt::format("  {}: ", path);
  text += visible(check.reason) + "\n";
  if (const auto* const refuted =
          check.verdict ? std::get_if<proof::Refuted>(&*check.verdict) : nullptr) {
    text += counterexample_fields(refuted->counterexample);
  }
  return text;
}

std::string report_text(std::span<const Check> checks, bool failures_only) {
  std::string text;
  for (const Check& check : checks) {
    if (!failures_only || check.status != CheckStatus::holds) text += check_text(check);
  }
  return text + fmt::format("{} of {} {}\n",
                            std::ranges::count(checks, CheckStatus::holds, &Check::status),
                            checks.size(), checks.size() == 1 ? "record holds" : "records hold");
}

CheckOptions read_options(const Arguments& arguments) {
  const std::vector<std::string> paths = arguments.operands();
  CheckOptions options{.records = {paths.begin(), paths.end()},
                       .against = arguments.text("against").value_or(""),
                       .accept = arguments.list("accept"),
                       .update = arguments.has("update"),
                       .threads = arguments.count<unsigned>("threads")};
  options.effort = arguments.real("effort").value_or(options.effort);
  options.applied = arguments.has("applied");
  options.force = arguments.has("force");
  options.policy = read_policy(arguments);
  return options;
}

std::optional<OutputFile> junit_file(const Arguments& arguments, const CheckOptions& options) {
  if (!arguments.has("junit")) return std::nullopt;
  Paths in_use = record::find_records(options.records, record::Kernels::include);
  in_use.insert(in_use.end(), {options.against, arguments.text("config").value_or("")});
  OutputFile file(arguments.required("junit"), {"a JUnit report", is_junit_xml}, in_use);
  file.check("--junit");
  return file;
}

ExitStatus perform_check(const Arguments& arguments) {
  const CheckOptions options = read_options(arguments);
  const std::optional<OutputFile> junit = junit_file(arguments, options);
  const std::vector<Check> checks =
      driver::run_check(options, arguments.text("emit-smt").value_or(""));
  if (junit) junit->write(junit_xml(checks));
  print(arguments.has("json") ? check_json(checks) : report_text(checks, arguments.has("quiet")));

  const auto damaged = std::ranges::find(checks, CheckStatus::damaged, &Check::status);
  if (damaged != checks.end()) fail("{}", damaged->reason);
  return std::ranges::count(checks, CheckStatus::failed, &Check::status) == 0 ? ExitStatus::success
                                                                              : ExitStatus::failure;
}

}  // namespace

Command check_command() {
  const OptionGroup checking{
      "The check",
      {{"against", "BINARY", "Confirm that this build has each record's target or rewrite"},
       {"applied", "", "Fail unless that build has the rewrite"},
       {"force", "", "Pass a record that only `replace --force` would apply"},
       {"update", "", "Refresh each record that still holds, but is out of date"},
       {"accept", "VERDICT", "Let a weaker result pass too: bounded or tested", true},
       {"effort", "N", "The solver's work on each proof, in units of about a second (default 60)"},
       {"threads", "N", "Records checked at once (default: one for each core)"},
       {"junit", "FILE", "Write the results there as JUnit XML"},
       {"emit-smt", "DIR", "Write the solver's queries there"}}};
  return {.name = "check",
          .summary = "Prove stored records again, and compare them with today's build",
          .usage = "RECORD_OR_DIR... [--against BINARY] [--junit FILE]",
          .example = "--against build/app --junit supo.xml proofs/",
          .groups = {checking, policy_options(), general_options()},
          .perform = perform_check,
          .takes_operands = true};
}

}  // namespace supo::cli
