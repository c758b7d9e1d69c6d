#include "driver/search.hpp"

#include "binary/object.hpp"
#include "driver/budget.hpp"
#include "driver/optimise.hpp"
#include "output/purposes.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace supo::driver {
namespace {

void validate(const SearchJob& job) {
  search::validate(job.settings);
  if (contract::parse_numerics(job.target.fp).mode == contract::Numerics::Mode::ulp &&
      !job.settings.accept.tested) {
    fail("a result under --fp {} is only tested, never proved; add --accept tested to allow that",
         job.target.fp);
  }
}

OutputFile testcases_file(const SearchInputs& inputs) {
  Paths in_use = inputs.files_read;
  in_use.push_back(inputs.job.llm.log);
  return {inputs.job.testcases.save, output::for_document(record::kTestcasesFormat), in_use};
}

void check_outputs(const SearchInputs& inputs) {
  for (const binary::Function& function : inputs.functions) {
    output::ResultFiles(inputs.job.out, function.name, inputs.in_use())
        .check(inputs.input.source != nullptr);
  }
  if (!inputs.job.testcases.save.empty()) testcases_file(inputs).check("--save-testcases");
}

/// Given testcases come before generated ones. With no testcases, an existing file is left alone.
void save_testcases(const SearchInputs& inputs, std::span<Outcome> outcomes) {
  const std::filesystem::path& path = inputs.job.testcases.save;
  record::Testcases testcases = inputs.testcases;
  for (Outcome& outcome : outcomes) testcases.merge(outcome.testcases);
  std::error_code ignored;
  if (path.empty() || (testcases.empty() && exists(path, ignored))) return;
  testcases_file(inputs).write(record::to_text(testcases));
}

/// What a compiler makes of C source has paths in it, so there only the code counts.
std::string fingerprint(const SearchInputs& inputs) {
  const binary::File& file = inputs.input.file;
  uint64_t hash = inputs.input.source ? 0 : hash_bytes(file.bytes());
  for (const binary::Function& function : inputs.functions) {
    hash = hash_bytes(function.name, hash);
    for (const binary::Extent& part : file.parts(function))
      hash = hash_bytes(file.object().bytes(part), hash);
  }
  return fmt::format("{:016x}", hash);
}

checkpoint::Store open_checkpoint(const SearchInputs& inputs, Warnings& warnings) {
  const SearchJob& job = inputs.job;
  const Target& target = job.target;
  const search::Options& settings = job.settings;
  // Searches of different functions of one file may share a folder.
  const std::string name =
      inputs.functions.size() == 1 ? inputs.functions[0].name : target.file.filename().string();
  return {job.out / (output::safe_file_name(name) + ".checkpoint.json"),
          {{"target", fingerprint(inputs)},
           {"--signature", target.signature},
           {"--live-out", target.live_out},
           {"--assume", join(target.assume, "; ")},
           {"--fp", target.fp},
           {"--keep-accesses", target.keep_accesses ? "yes" : "no"},
           {"--no-keep-accesses", target.no_keep_accesses ? "yes" : "no"},
           {"--constant-time", target.constant_time ? "yes" : ""},
           {"--window-size", std::to_string(job.window_instructions)},
           {"--cpu", settings.cpu.name},
           {"--objective", std::string(search::name(settings.objective))},
           {"--accept", fmt::format("proved{}{}", settings.accept.bounded ? ",bounded" : "",
                                    settings.accept.tested ? ",tested" : "")},
           {"--allow", join(settings.allow, ",")},
           {"--deny", join(settings.deny, ",")}},
          job.checkpoints,
          inputs.in_use(),
          warnings};
}

/// Part of the cache's key: a search that failed alone may succeed with a model or more ranks.
std::string helpers_of(const SearchJob& job) {
  return job.llm.url + job.llm.command + job.llm.model + join(job.settings.without, ",") +
         job.llm.replay.string() +
         (job.leader != nullptr ? fmt::format(" {} ranks", job.leader->ranks()) : "");
}

void check_sizes(const SearchInputs& inputs) {
  for (const auto& [name, value] : inputs.job.settings.size.values) {
    const auto has_argument = [&, &wanted = name](const binary::Function& function) {
      try {
        const contract::Contract contract =
            build_contract(inputs.input, function, inputs.job.target);
        return std::ranges::count(contract.parameters, wanted, &contract::Parameter::name) != 0;
      } catch (const Unsupported&) {
        return false;
      }
    };
    if (!x86::parse_register(name) && std::ranges::none_of(inputs.functions, has_argument))
      fail("--size names '{}', which is neither an argument nor a register", name);
  }
}

std::optional<TimePoint> time_to_compile(const SearchInputs& inputs, TimePoint start) {
  constexpr Seconds kLeast{1.2};
  const std::optional<Seconds> each = inputs.job.budget.time;
  if (!each) return std::nullopt;
  return after(start, std::max(*each * static_cast<double>(inputs.functions.size()) / 2, kLeast));
}

std::vector<Outcome> optimise_all(const SearchInputs& inputs, Services services, TimePoint start,
                                  const SearchObserver& observer) {
  const SearchJob& job = inputs.job;
  std::vector<Outcome> outcomes;
  std::vector<std::string> shown;
  const auto show_warnings = [&] {
    for (const std::string& text : services.warnings.take())
      observer.on_warning(shown.emplace_back(text));
  };
  services.report = [&](Progress progress) {
    show_warnings();
    progress.function = inputs.functions[outcomes.size()].demangled;
    progress.position = outcomes.size() + 1;
    progress.count = inputs.functions.size();
    observer.on_progress(progress);
  };
  // What the set-up or an earlier function has overspent, the next makes up for.
  const auto within = [&](search::Budget budget, size_t shares) {
    const Seconds spent = services.checkpoints.now() - start;
    if (const auto time = budget.time)
      budget.time = std::clamp(*time * static_cast<double>(shares) - spent, *time / 4, *time);
    return budget;
  };
  BudgetSplitter splitter(within(job.budget, 1), [&] { return services.checkpoints.now(); });
  for (const binary::Function& function : inputs.functions) {
    std::optional<search::Budget> budget = within(job.budget, outcomes.size() + 1);
    if (!inputs.weights.empty()) {
      budget = splitter.share(std::span(inputs.weights).subspan(outcomes.size()));
      if (job.is_cancelled() || (!budget && !services.checkpoints.has_begun(function.name))) break;
    }
    Outcome& outcome = outcomes.emplace_back(optimise_function(inputs, services, function, budget));
    splitter.spend(outcome.statistics.proposals);
    if (services.model != nullptr) outcome.llm = services.model->take_usage();
    if (outcome.llm && outcome.llm->replies == 0 && outcome.llm->unanswered_tokens > 0 &&
        !job.is_cancelled()) {
      services.warnings.add_once("slow",
                                 "the search ended before the model had answered; a model that "
                                 "reasons needs a --time of minutes");
    }
    if (inputs.profile && inputs.profile->total > 0) {
      outcome.share = static_cast<double>(inputs.samples_in(function)) /
                      static_cast<double>(inputs.profile->total);
    }
    outcome.ranks = job.leader != nullptr ? job.leader->ranks() : 1;
    outcome.threads = job.threads();
    show_warnings();
    outcome.warnings = std::exchange(shown, {});
    observer.on_outcome(outcome);
  }
  return outcomes;
}

}  // namespace

SearchJob::SearchJob(const SearchOptions& options, bool names_cpu)
    : target(options.target),
      out(options.out),
      budget{.iterations = options.iterations},
      cancel(options.cancel),
      llm(options.llm),
      checkpoints{options.resume},
      start_from(options.start_from) {
  constexpr double kUsualSeconds = 10;
  if (options.seconds || !options.iterations)
    budget.time = Seconds(options.seconds.value_or(kUsualSeconds));
  settings.cpu = choose_cpu(names_cpu ? options.cpu : "", options.target);
  settings.objective = static_cast<cost::Objective>(
      find_choice("objective", options.objective, search::kObjectives));
  settings.preset =
      static_cast<search::Preset>(find_choice("preset", options.preset, search::kPresets));
  settings.threads = options.threads.value_or(usable_cores());
  settings.seed = options.seed;
  settings.accept = proof::parse_acceptance(options.accept);
  settings.bound = options.bound;
  settings.model_weight = options.llm.weight.value_or(settings.model_weight);
}

std::vector<Outcome> run_search(const SearchJob& job, const SearchObserver& observer) {
  TimePoint start = TimePoint::clock::now();
  validate(job);
  SearchInputs inputs(job);
  check_sizes(inputs);
  Warnings warnings;
  // A repeatable search stands still while it asks, so it does not wait for a server that is down.
  const std::unique_ptr<llm::Client> model =
      llm::Client::open(job.llm, !job.is_repeatable(), warnings);
  check_outputs(inputs);
  checkpoint::Store checkpoints = open_checkpoint(inputs, warnings);
  if (!job.llm.log.empty())
    model->start_log(job.llm.log, inputs.files_read, job.checkpoints.resume);
  if (!job.testcases.capture.empty()) {
    // The user's command takes as long as it takes.
    const TimePoint before = TimePoint::clock::now();
    capture_testcases(inputs, warnings);
    start += TimePoint::clock::now() - before;
    if (!is_stream(job.testcases.save)) save_testcases(inputs, {});  // The search may be killed.
  }
  std::optional<baseline::Compilers> compilers;
  if (inputs.input.source && job.settings.preset == search::Preset::supo) {
    observer.on_progress({.step = "compiling", .function = inputs.functions[0].demangled});
    const Alarm late(time_to_compile(inputs, start), job.cancel);
    compilers.emplace(*inputs.input.source, contract::parse_numerics(job.target.fp), late.flag());
  }
  Cache cache(job.cache, helpers_of(job), warnings);
  std::vector<Outcome> outcomes = optimise_all(
      inputs, {checkpoints, cache, model.get(), compilers ? &*compilers : nullptr, warnings}, start,
      observer);
  checkpoints.close(job.is_cancelled());
  save_testcases(inputs, outcomes);
  return outcomes;
}

}  // namespace supo::driver
