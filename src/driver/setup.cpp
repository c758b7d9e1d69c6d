// What a region's search is given: its verifier, and what a model is told.
#include "driver/optimise.hpp"
#include "llm/proposer.hpp"
#include "llm/source.hpp"
#include "patch/plan.hpp"
#include "sandbox/preconditions.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::driver {

search::Verifier make_verifier(const SearchInputs& inputs, const Services& services,
                               region::Region region, const std::atomic<bool>* hurry) {
  search::Options settings = inputs.job.settings;
  settings.seed = services.checkpoints.seed(settings.seed);
  settings.avoided = search::slow_on_a_member(settings);
  settings.is_repeatable = inputs.job.is_repeatable();
  if (const auto given = inputs.testcases.find(region.key()); given != inputs.testcases.end()) {
    settings.given_testcases = given->second;
    const size_t broken = std::erase_if(
        settings.given_testcases,
        [&](const sandbox::Testcase& each) { return !sandbox::admits(region.contract, each); });
    if (broken != 0) {
      services.warnings.add_once(
          "testcases of " + region.function.name,
          fmt::format("left out {} of {}, captured or loaded, on which the assumptions are false; "
                      "check that every real call satisfies them",
                      count_of(broken, "testcase"), region.function.demangled));
    }
  }
  const x86::Cpu usable = patch::cpu_at(inputs.input.file, region.function, region.extent(),
                                        region.body.program, region.contract, settings.cpu);
  region.placement.tested = usable.tested;
  region.placement.excluded = settings.cpu.features - usable.features;
  return {std::move(region), std::move(settings), {}, hurry};
}

llm::Background background_of(const SearchInputs& inputs, const binary::Function& function) {
  const ModelOptions& llm = inputs.job.llm;
  return {llm.no_source ? "" : llm::find_source(inputs.input.file, function), llm.hint};
}

std::string first_prompt(const SearchJob& job) {
  const SearchInputs inputs(job);
  const binary::Function function = select_function(inputs.input, job.target);
  const contract::Contract contract = build_contract(inputs.input, function, job.target);
  search::Options settings = job.settings;
  settings.avoided = search::slow_on_a_member(settings);
  search::Verifier verifier(select_region(inputs.input, function, contract, job.target), settings);
  return as_one_text(
      llm::first_request(verifier, background_of(inputs, function), job.llm.context));
}

}  // namespace supo::driver
