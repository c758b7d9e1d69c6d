#pragma once

#include "binary/profile.hpp"
#include "checkpoint/store.hpp"
#include "cluster/leader.hpp"
#include "contract/windows.hpp"
#include "driver/outcome.hpp"

namespace supo::driver {

enum class Mode : uint8_t { automatic, function, windows };

struct TestcaseOptions {
  std::filesystem::path load;
  std::filesystem::path save;
  std::string capture;  ///< A shell command.
  /// The copy of the target that it runs, if it is a workload. That need not reach any region.
  std::filesystem::path captured_file;
};

struct SearchJob {
  /// Resolves the names and fills in the defaults. Unless the user `names_cpu`, the flags of the
  /// compiler choose it. Throws Error.
  SearchJob(const SearchOptions& options, bool names_cpu);

  Target target;
  std::filesystem::path out;
  search::Options settings;
  search::Budget budget;  ///< For each function or, with a profile, for all the hot ones together.
  const std::atomic<bool>* cancel = nullptr;
  ModelOptions llm;
  checkpoint::Options checkpoints;
  std::filesystem::path start_from;
  Mode mode = Mode::automatic;
  std::filesystem::path profile;
  std::optional<binary::Profile> given_profile;  ///< In place of that file's.
  unsigned window_instructions = contract::kMostInstructions;
  std::filesystem::path cache;  ///< A folder. Without one, only this run's results are reused.
  TestcaseOptions testcases;
  cluster::Leader* leader = nullptr;  ///< If other ranks search too.
  std::optional<unsigned> stop_at;    ///< A proved result this short ends its function's search.
  std::filesystem::path config;       ///< The file that the options came from, if there is one.

  [[nodiscard]] bool is_cancelled() const { return cancel != nullptr && *cancel; }
  /// Of all ranks.
  [[nodiscard]] unsigned threads() const {
    return settings.threads + (leader != nullptr ? leader->other_threads() : 0);
  }
  [[nodiscard]] bool is_repeatable() const {
    return !budget.time && settings.threads == 1 && leader == nullptr;
  }
};

struct Progress {
  std::string_view step;  ///< "compiling", "searching", "timing" or "proving".
  std::optional<region::Place> place;
  search::Statistics statistics;
  search::PerformanceCost target;
  search::PerformanceCost best;
  std::string_view function;
  size_t position = 0;  ///< Of the function among the `count` that are searched, from 1.
  size_t count = 0;
};

struct SearchObserver {
  std::function<void(const Progress&)> on_progress = [](const Progress&) {};
  std::function<void(const Outcome&)> on_outcome = [](const Outcome&) {};
  std::function<void(std::string_view)> on_warning = [](std::string_view) {};
};

/// Searches each selected function in turn, and writes the files of those that improve. Throws
/// Error for bad input, before any search begins.
std::vector<Outcome> run_search(const SearchJob& job, const SearchObserver& observer = {});

}  // namespace supo::driver
