#pragma once

#include "driver/cache.hpp"
#include "driver/plan.hpp"
#include "llm/task.hpp"
#include "output/result_writer.hpp"
#include "support/alarm.hpp"

namespace supo::driver {

/// The services that all functions of a run share.
struct Services {
  checkpoint::Store& checkpoints;
  Cache& cache;
  llm::Client* model;                    ///< Null if the run has no model.
  const baseline::Compilers* compilers;  ///< Null unless the target is C source.
  Warnings& warnings;
  std::function<void(Progress)> report;
};

struct RegionTask {
  RankedRegion ranked;                      ///< With weight 0, only `earlier` is assessed.
  std::optional<search::Budget> budget;     ///< If unset, only stored rewrites are assessed.
  std::optional<Seconds> patience;          ///< It gives up if it has proved nothing by then.
  std::optional<search::Proposal> earlier;  ///< Its rewrite in the output folder.
  std::optional<TimePoint> deadline;        ///< By then, whatever is still under way is abandoned.
};

/// A verifier for the region, under the job's options and with the testcases that were given.
search::Verifier make_verifier(const SearchInputs& inputs, const Services& services,
                               region::Region region, const std::atomic<bool>* hurry);

llm::Background background_of(const SearchInputs& inputs, const binary::Function& function);

/// The first prompt of a search of the job's one function or region, as a command would get it.
std::string first_prompt(const SearchJob& job);

/// From the region's code to the proved bytes of its best rewrite. It adds the testcases that it
/// used to `used`, if they are to be saved.
RegionOutcome optimise_region(const SearchInputs& inputs, const Services& services,
                              const RegionTask& task, output::ResultWriter& writer,
                              record::Testcases& used);

/// Optimises the function's regions, and leaves in the output folder what the outcome says.
Outcome optimise_function(const SearchInputs& inputs, const Services& services,
                          const binary::Function& function, std::optional<search::Budget> budget);

}  // namespace supo::driver
