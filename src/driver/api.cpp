#include "driver/check.hpp"
#include "driver/replace.hpp"
#include "driver/search.hpp"
#include "driver/verify.hpp"
#include "supo/supo.hpp"

namespace supo {
namespace {

SearchResult to_public(const driver::Outcome& outcome) {
  SearchResult result{outcome.function.name, outcome.status(), outcome.reason};
  result.warnings = outcome.warnings;
  result.speedup = outcome.speedup;
  result.speedup_is_measured = outcome.after.cost.timing.has_value();
  result.assembly = outcome.files.assembly;
  result.object = outcome.files.object;
  result.header = outcome.files.header;
  result.record = outcome.files.record;
  for (const driver::RegionOutcome& each : outcome.regions) {
    if (!each.improvement) continue;
    if (!each.region.is_whole()) result.window_records.push_back(each.improvement->record_file);
    result.verdict = each.improvement->artifact.record.verdict;
    result.origin = describe(outcome.after.provenance);
  }
  return result;
}

VerifyResult::Verdict to_public(const proof::Verdict& verdict) {
  using enum VerifyResult::Verdict;
  if (std::holds_alternative<proof::Proved>(verdict)) return proved;
  if (std::holds_alternative<proof::Refuted>(verdict)) return refuted;
  if (std::holds_alternative<proof::Tested>(verdict)) return tested;
  return std::holds_alternative<proof::Bounded>(verdict) ? bounded : unknown;
}

}  // namespace

std::vector<SearchResult> search_file(const SearchOptions& options) {
  const driver::SearchJob job(options, options.cpu != "native");
  std::vector<SearchResult> results;
  for (const driver::Outcome& outcome : run_search(job)) results.push_back(to_public(outcome));
  return results;
}

VerifyResult verify_file(const VerifyOptions& options) {
  const proof::Result proof = driver::run_verify(options).proof;
  return {to_public(proof.verdict), reason(proof.verdict), proof.assumptions, proof.reveals};
}

std::vector<CheckResult> check_records(const CheckOptions& options) {
  std::vector<CheckResult> results;
  for (const driver::Check& check : driver::run_check(options)) {
    results.push_back({check.path, check.function, check.status, check.reason, check.is_updated});
  }
  return results;
}

std::vector<ReplaceResult> replace_file(const ReplaceOptions& options) {
  const driver::ReplaceResult done =
      driver::run_replace({.target = options.target,
                           .records = options.records,
                           .output = options.output,
                           .accept = {options.accept_bounded, options.accept_tested},
                           .is_forced = options.force,
                           .is_dry_run = options.dry_run,
                           .skips_stale = options.skip_stale,
                           .policy = options.policy});
  std::vector<ReplaceResult> results;
  for (const driver::Replacement& one : done.replacements) {
    results.push_back({one.record, one.function, one.status, one.reason, one.warnings});
  }
  return results;
}

}  // namespace supo
