#include "checkpoint/resumable_search.hpp"

#include <algorithm>

#include "output/artifact.hpp"
#include "semantics/lift.hpp"
#include "support/error.hpp"

namespace supo::checkpoint {
namespace {

using search::Provenance;

Provenance provenance_of(const record::Checkpoint::Finalist& finalist) {
  if (finalist.is_from_model) return {Provenance::Kind::model};
  for (const auto kind : {Provenance::Kind::target, Provenance::Kind::synthesis}) {
    if (finalist.origin == stored_name(Provenance{kind})) return {kind};
  }
  return {Provenance::Kind::seed, finalist.origin};
}

}  // namespace

ResumableSearch::ResumableSearch(Store& store, search::Verifier& verifier, Warnings& warnings,
                                 const std::atomic<bool>* cancel)
    : store_(store), verifier_(verifier), entry_(store.begin(verifier.region().key())) {
  constexpr size_t kMostRecalled = 16;
  std::vector<search::Proposal> proved;
  for (const auto& finalist :
       std::span(entry_.finalists).first(std::min(entry_.finalists.size(), kMostRecalled))) {
    try {
      const search::Proposal proposal{semantics::decode_modelled(finalist.code),
                                      provenance_of(finalist), finalist.relation};
      if (const auto rejection = verifier.admit(proposal, {.cancel = cancel}))
        fail("{}", describe(*rejection));
      proved.push_back(proposal);
    } catch (const Error& error) {
      if (cancel != nullptr && *cancel) fail<Unsupported>("the search was interrupted");
      warnings.add(fmt::format("an earlier rewrite of {} is dropped: {}",
                               verifier.region().function.name, error.what()));
    }
  }
  for (const search::Proposal& proposal : proved) verifier.add_seed(proposal);
  for (const sandbox::Testcase& each : entry_.counterexamples) verifier.add_counterexample(each);
}

std::optional<search::Budget> ResumableSearch::remainder(search::Budget budget) const {
  budget.earlier_time = std::chrono::milliseconds(entry_.milliseconds);
  budget.earlier_proposals = entry_.proposals;
  if (entry_.milliseconds == 0 && entry_.proposals == 0) return budget;
  if (budget.time) {
    // A share of a budget differs a little between runs, which is no reason to search again.
    const Seconds least = entry_.is_done ? *budget.time / 10 : Seconds(0);
    if ((*budget.time -= budget.earlier_time) <= least) return std::nullopt;
  }
  if (budget.iterations) {
    if (*budget.iterations <= entry_.proposals) return std::nullopt;
    *budget.iterations -= entry_.proposals;
  }
  return budget;
}

search::Statistics ResumableSearch::spent() const {
  return {.proposals = entry_.proposals,
          .seconds = static_cast<double>(entry_.milliseconds) / 1000};
}

void ResumableSearch::update(const search::Statistics& statistics, State state) {
  entry_.milliseconds = static_cast<uint64_t>(1000 * statistics.seconds);
  entry_.proposals = statistics.proposals;
  entry_.is_done = state == State::done;
  entry_.counterexamples = verifier_.counterexamples();
  if (entry_.is_done) entry_.counterexamples.clear();
  const std::vector<search::Candidate> finalists = verifier_.finalists();
  const bool has_new_best =
      !finalists.empty() && (assembled_.empty() || assembled_[0].first != finalists[0].program);
  if (has_new_best || state != State::running || store_.is_due()) store_finalists(finalists);
  if (has_new_best || state == State::interrupted || store_.is_due()) store_.save();
}

void ResumableSearch::store_finalists(const std::vector<search::Candidate>& finalists) {
  const auto old = std::exchange(assembled_, {});
  entry_.finalists.clear();
  for (const search::Candidate& finalist : finalists) {
    const auto known =
        std::ranges::find_if(old, [&](const auto& each) { return each.first == finalist.program; });
    const auto& [program, code] = assembled_.emplace_back(
        finalist.program, known != old.end()
                              ? known->second
                              : output::assemble_unproved(verifier_.region(), finalist.program));
    const Provenance& provenance = finalist.provenance;
    if (code)
      entry_.finalists.push_back(
          {*code, stored_name(provenance), provenance.is_model(), finalist.relation});
  }
}

}  // namespace supo::checkpoint
