#include "driver/search_inputs.hpp"

#include "binary/object.hpp"
#include "region/rewrite.hpp"
#include "support/error.hpp"

namespace supo::driver {
namespace {

/// With a profile and no name, the functions that have samples share the budget, the hottest first.
void choose_functions(SearchInputs& inputs) {
  const Target& target = inputs.job.target;
  if (!inputs.profile || !target.function.empty() || !target.signature.empty()) {
    inputs.functions = select_functions(inputs.input, target);
    return;
  }
  const auto samples = [&](const binary::Function& each) { return inputs.samples_in(each); };
  std::ranges::copy_if(inputs.input.file.functions(), std::back_inserter(inputs.functions),
                       samples);
  if (inputs.functions.empty()) {
    fail("{} has no samples in the functions of {}; profile a longer run",
         inputs.job.profile.string(), target.file.string());
  }
  std::ranges::stable_sort(inputs.functions, std::greater(), samples);
  for (const binary::Function& function : inputs.functions) {
    inputs.weights.push_back(static_cast<double>(samples(function)));
  }
}

void load_testcases(SearchInputs& inputs) {
  const std::filesystem::path& path = inputs.job.testcases.load;
  inputs.testcases = record::read_testcases(path);
  const auto is_searched = [&](const auto& set) {
    return std::ranges::count(inputs.functions, set.first.function, &binary::Function::name) > 0;
  };
  if (std::ranges::none_of(inputs.testcases, is_searched)) {
    fail("{} has no testcases for the functions that are to be searched", path.string());
  }
}

/// They must fit each function, and some input must satisfy them.
void check_assumptions(const SearchInputs& inputs) {
  for (const binary::Function& function : inputs.functions) {
    try {
      build_contract(inputs.input, function, inputs.job.target);
    } catch (const Unsupported&) {
      continue;  // Its search will say why it is skipped.
    } catch (const Error& error) {
      if (inputs.functions.size() == 1) throw;
      fail("in {} (--function chooses one function), {}", function.demangled, error.what());
    }
  }
}

Start read_start(const SearchInputs& inputs, const binary::Function& function,
                 const binary::File& file, const binary::Function& rewrite) {
  const Target& target = inputs.job.target;
  const binary::File& original = inputs.input.file;
  if (!target.region) return {region::load_body(file, rewrite, {.lender = &original}).program};
  const region::Region part =
      select_region(inputs.input, function, build_contract(inputs.input, function, target), target);
  return {region::load_rewrite(file, rewrite, original, part).program, part.place};
}

void read_starts(SearchInputs& inputs) {
  const SearchJob& job = inputs.job;
  if (job.mode == Mode::windows) fail("--start-from takes a whole function; drop --mode windows");
  Target rewrites = job.target;
  rewrites.file = job.start_from;
  rewrites.function.clear();
  const Input input = open_input(rewrites, job.settings.cpu);
  add_files_read(input, job.start_from, inputs.files_read);

  const bool is_obvious = inputs.functions.size() == 1 && input.file.functions().size() == 1;
  for (const binary::Function& function : inputs.functions) {
    const binary::Function* const rewrite = is_obvious
                                                ? input.file.functions().data()
                                                : region::function_named(input.file, function.name);
    if (rewrite == nullptr) continue;
    try {
      inputs.starts[function.name] = read_start(inputs, function, input.file, *rewrite);
    } catch (const Unsupported& unsupported) {
      fail("cannot start from {} in {}: {}", rewrite->name, job.start_from.string(),
           unsupported.what());
    }
  }
  if (inputs.starts.empty()) {
    fail("{} has none of the functions that are to be searched; name the rewrite as its target is",
         job.start_from.string());
  }
}

}  // namespace

SearchInputs::SearchInputs(const SearchJob& search_job)
    : job(search_job),
      input(open_input(job.target, job.settings.cpu)),
      files_read{job.config, job.profile, job.testcases.load, job.llm.replay} {
  add_files_read(input, job.target.file, files_read);
  if (!job.profile.empty() && !input.file.object().is_linked()) {
    fail("--profile needs the executable or the shared library that ran, and {} is neither",
         job.target.file.string());
  }
  profile = job.given_profile;
  if (!job.profile.empty() && !profile) profile = binary::read_profile(job.profile, input.file);
  choose_functions(*this);
  if (job.target.region && functions.size() > 1) fail("--region needs --function");
  if (!job.testcases.load.empty()) load_testcases(*this);
  if (!job.target.assume.empty()) check_assumptions(*this);
  if (!job.start_from.empty()) read_starts(*this);
}

Paths SearchInputs::in_use() const {
  Paths paths = files_read;
  paths.insert(paths.end(), {job.testcases.save, job.llm.log});
  return paths;
}

uint64_t SearchInputs::samples_in(const binary::Function& function) const {
  if (!profile) return 0;
  uint64_t samples = 0;
  for (const binary::Extent& part : input.file.parts(function))
    samples += profile->samples_in(part);
  return samples;
}

}  // namespace supo::driver
