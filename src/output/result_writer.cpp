#include "output/result_writer.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace supo::output {

bool ResultWriter::write_later(const region::Region& region, const search::Candidate& rewrite,
                               const search::Options& options) {
  if (task_.valid() && task_.wait_for(Seconds(0)) != std::future_status::ready) return false;
  if (task_.valid()) task_.get();
  if (Clock::now() < ready_at_) return false;
  task_ = std::async(std::launch::async, [this, region, rewrite, options] {
    const Clock::time_point start = Clock::now();
    try {
      const Artifact artifact = artifact_of(region, rewrite, options, &is_cancelled_);
      if (!is_cancelled_) write(artifact);
    } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch)
      // If it is still the best at the end, the report says why.
    }
    // Improvements are frequent at first, so this leaves most of the time to the chains.
    const Clock::duration pause = 4 * (Clock::now() - start);
    ready_at_ = Clock::now() + std::min<Clock::duration>(pause, std::chrono::seconds(5));
  });
  return true;
}

Artifact ResultWriter::artifact_of(const region::Region& region, const search::Candidate& rewrite,
                                   const search::Options& options,
                                   const std::atomic<bool>* cancel) {
  constexpr size_t kMostKept = 8;
  for (const auto& [program, artifact] : made_) {
    if (artifact.record.window == region.place && program == rewrite.program) return artifact;
  }
  const proof::Limits limits{
      .bound = options.bound, .cancel = cancel, .relation = rewrite.relation};
  made_.emplace_front(rewrite.program,
                      make_artifact(region, rewrite.program, options.cpu, limits, options.accept));
  if (made_.size() > kMostKept) made_.pop_back();
  return made_.front().second;
}

void ResultWriter::cancel() {
  is_cancelled_ = true;
  if (task_.valid()) task_.get();
  is_cancelled_ = false;
}

void ResultWriter::write(const Artifact& artifact) {
  const std::optional<region::Place>& place = artifact.record.window;
  const auto is_in_the_way = [&](const record::Record& other) {
    return other.window != place && overlap(other.window, place);
  };
  if (std::ranges::any_of(records_, is_in_the_way)) return;
  std::erase_if(records_, [&](const record::Record& other) { return other.window == place; });
  records_.push_back(artifact.record);
  files_.write(place ? Result{records_} : package({&artifact, 1}, original_));
}

}  // namespace supo::output
