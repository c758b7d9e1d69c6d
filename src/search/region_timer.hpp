#pragma once

#include <mutex>

#include "region/region.hpp"
#include "search/candidate.hpp"
#include "search/options.hpp"

namespace supo::search {

/// Times the rewrites of one region, all on the same inputs, and one batch at a time. The code runs
/// with no guards, so what a model wrote must be proved first. Any thread may call it.
class RegionTimer {
 public:
  /// Both must outlive it.
  RegionTimer(const region::Region& region, const Options& options)
      : region_(region), options_(options) {}

  /// Why nothing is timed, if nothing is.
  [[nodiscard]] std::optional<std::string> why_untimed() const;
  [[nodiscard]] bool can_time(const x86::Program& rewrite) const {
    return !why_untimed() && cost::can_run_natively(rewrite);
  }
  /// Whether timings rank the rewrites and guide the search. Otherwise the estimate does, because
  /// the search must be repeatable or is for another processor, and a timing can only reject.
  [[nodiscard]] bool steers() const;

  /// Those of a real run if there are any, and otherwise generated ones of the usual size. Throws
  /// Unsupported if that size is too large.
  std::span<const sandbox::Testcase> inputs();
  /// A few of the generated ones if a loop runs long on them, and otherwise none.
  std::span<const sandbox::Testcase> long_inputs();

  /// Gives each a timing against `reference`, if it can be timed within the limits. `spare` inputs
  /// serve if no others were found.
  void measure(std::span<Candidate> candidates, const x86::Program& reference,
               std::span<const sandbox::Testcase> spare, const cost::TimingLimits& limits);

 private:
  void generate();

  const region::Region& region_;
  const Options& options_;
  std::once_flag is_generated_;
  std::vector<sandbox::Testcase> generated_;
  bool is_long_ = false;
  std::mutex mutex_;
  bool has_worked_ = false;
  std::atomic<bool> has_no_input_ = false;  ///< The target ends on none, when it runs natively.
};

}  // namespace supo::search
