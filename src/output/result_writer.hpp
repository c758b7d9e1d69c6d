#pragma once

#include <deque>
#include <future>

#include "output/result_files.hpp"
#include "search/candidate.hpp"
#include "search/options.hpp"

namespace supo::output {

/// Puts a function's best rewrites on the disk while its search goes on. Its methods throw Error if
/// a file could not be written, even an earlier one.
class ResultWriter {
 public:
  /// `earlier` are the records in the folder that still hold. A rewrite never displaces one for
  /// other bounds than its own: those are compared when the function is done.
  ResultWriter(ResultFiles& files, const Original& original, std::vector<record::Record> earlier)
      : files_(files), original_(original), records_(std::move(earlier)) {}
  ~ResultWriter() { is_cancelled_ = true; }
  ResultWriter(const ResultWriter&) = delete;
  ResultWriter& operator=(const ResultWriter&) = delete;

  /// Assembles, proves and writes it on another thread. False if that is busy.
  bool write_later(const region::Region& region, const search::Candidate& rewrite,
                   const search::Options& options);
  /// Abandons a proof that is under way.
  void cancel();
  /// Assembles and proves it, unless that has been done. No proof may be under way, as for the
  /// next. Throws Unsupported.
  Artifact artifact_of(const region::Region& region, const search::Candidate& rewrite,
                       const search::Options& options, const std::atomic<bool>* cancel);
  void write(const Artifact& artifact);

 private:
  using Clock = std::chrono::steady_clock;

  ResultFiles& files_;
  Original original_;
  std::vector<record::Record> records_;
  std::deque<std::pair<x86::Program, Artifact>> made_;  ///< The latest few.
  Clock::time_point ready_at_;
  std::atomic<bool> is_cancelled_ = false;
  std::future<void> task_;
};

}  // namespace supo::output
