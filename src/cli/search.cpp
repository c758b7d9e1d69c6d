#include <fmt/format.h>

#include <thread>

#include "cli/common_options.hpp"
#include "cli/interrupt.hpp"
#include "cli/json.hpp"
#include "cli/kernel.hpp"
#include "cli/search_report.hpp"
#include "cli/terminal.hpp"
#include "cli/workload_report.hpp"
#include "cluster/launch.hpp"
#include "driver/cache.hpp"
#include "kernel/ranks.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::cli {
namespace {

constexpr unsigned kMostThreads = 1024;
constexpr unsigned kLargestWindow = 200;

OptionGroup goal_options() {
  return {"The goal and the budget",
          {cpu_option("The processor to tune for"),
           {"objective", "NAME", "speed (default), latency, throughput or size"},
           {"accept", "VERDICT", "Take a weaker result too: bounded or tested", true},
           {"bound", "N", "The most rounds of each loop (default: the prover chooses)"},
           size_option(),
           {"out", "DIR", "Where the results go (default supo-out)"},
           {"time", "TIME", "For each function, such as 500ms, 10s (default) or 5m"},
           {"iterations", "N",
            "Proposals for each function, such as 2M. Without --time there is no time limit, and "
            "one thread then gives the same result every time"},
           {"stop-at", "N", "Stop once the best proved result has at most N instructions"},
           {"threads", "N", "Chains that run at once (default: one for each core)"},
           {"seed", "N", "Of the random numbers (default 1)"},
           {"testcases", "N",
            fmt::format("Inputs to generate (default {})", search::Options{}.testcases)}}};
}

OptionGroup long_run_options() {
  return {
      "Long runs",
      {{"resume", "", "Carry on from the checkpoint in --out, or start afresh if there is none"},
       {"checkpoint-every", "TIME", "The longest time between checkpoints (default 30s)"},
       {"start-from", "FILE", "Begin at your own rewrite: assembly, an object or C source"}}};
}

OptionGroup program_options() {
  return {
      "Real programs",
      {{"mode", "NAME", "What is searched: auto (default), function or windows"},
       {"profile", "FILE",
        "What `perf record` wrote. Without --function, the hot functions share the budget"},
       {"workload", "COMMAND",
        "A shell command that runs the target, which {} stands for. It gives the profile, and "
        "decides which rewrites are kept. --time is then for everything (default 3m)"},
       {"window-size", "N",
        fmt::format("The most instructions in a window (default {})", contract::kMostInstructions)},
       {"cache", "DIR", "Where results for windows are kept (default ~/.cache/supo)"},
       {"no-cache", "", "Neither read nor write the cache"},
       {"capture", "COMMAND", "Take testcases from a run of this shell command"},
       {"load-testcases", "FILE", "Take testcases from a file"},
       {"save-testcases", "FILE", "Write the testcases that were used"}}};
}

OptionGroup tuning_options() {
  const search::Options usual;
  const auto with_default = [](std::string_view help, double value) {
    return fmt::format("{} (default {})", help, value);
  };
  return {
      "Tuning",
      {{"preset", "NAME", "supo (default), or stoke: the 2013 paper's algorithm, as a baseline"},
       {"phase", "NAME", "both (default), synthesis or optimization"},
       {"beta", "X", "The inverse temperature (default: it varies)"},
       {"slots", "N", "The most instructions in a rewrite (default: it varies)"},
       {"retries", "N", with_default("Quick variations of a rejected proposal", usual.retries)},
       {"move-weights", "LIST",
        "Such as opcode=0.2,swap=0. The moves are " + join(search::move_names(), ", "), true},
       {"without", "LIST",
        fmt::format("Leave out these proposers of whole programs: all, or some of {}",
                    fmt::join(search::kProposers, ", ")),
        true},
       {"correctness-weight", "X",
        with_default("The cost of a wrong bit", usual.correctness_weight)},
       {"performance-weight", "X",
        with_default("Scales the cost of a cycle or an instruction", usual.performance_weight)},
       {"misplacement-penalty", "X",
        with_default("In bits, for a right value in the wrong place", usual.misplacement_penalty)},
       {"fault-penalty", "X",
        with_default("In bits, for a testcase that ends the wrong way", usual.fault_penalty)},
       {"allow", "LIST", "Propose only these mnemonics, such as 'mov,add,cmov*'", true},
       {"deny", "LIST", "Never propose these mnemonics", true},
       {"engine", "NAME", "What runs the candidates: auto (default), native or emulated"}}};
}

std::map<std::string, double> read_move_weights(const Arguments& arguments) {
  std::map<std::string, double> weights;
  for (const std::string& entry : arguments.list("move-weights")) {
    const std::vector<std::string> parts = split(entry, "=");
    if (parts.size() != 2) fail("--move-weights takes MOVE=WEIGHT, not '{}'", entry);
    weights[parts[0]] = parse_real("move-weights", parts[1]);
  }
  return weights;
}

void read_tuning(const Arguments& arguments, search::Options& settings) {
  const auto read = [&](std::string_view name, double& value) {
    value = arguments.real(name).value_or(value);
  };
  settings.testcases = arguments.count<unsigned>("testcases").value_or(settings.testcases);
  const std::string phase = arguments.text("phase").value_or("both");
  settings.phase = static_cast<search::Phase>(
      find_choice("phase", phase == "optimisation" ? "optimization" : phase, search::kPhases));
  settings.engine = static_cast<search::EngineChoice>(
      find_choice("engine", arguments.text("engine").value_or("auto"), search::kEngines));
  settings.beta = arguments.real("beta");
  settings.slots = arguments.count<unsigned>("slots");
  settings.retries = arguments.count<unsigned>("retries").value_or(settings.retries);
  settings.move_weights = read_move_weights(arguments);
  read("correctness-weight", settings.correctness_weight);
  read("performance-weight", settings.performance_weight);
  read("misplacement-penalty", settings.misplacement_penalty);
  read("fault-penalty", settings.fault_penalty);
  settings.size = read_size(arguments);
  settings.without = arguments.list("without");
  if (std::erase(settings.without, "all") != 0)
    settings.without.insert(settings.without.end(), search::kProposers.begin(),
                            search::kProposers.end());
  settings.allow = arguments.list("allow");
  settings.deny = arguments.list("deny");
}

void read_program_options(const Arguments& arguments, driver::SearchJob& job) {
  if (arguments.has("cache") && arguments.has("no-cache")) {
    fail("--cache and --no-cache contradict each other; give one");
  }
  job.mode = static_cast<driver::Mode>(find_choice("mode", arguments.text("mode").value_or("auto"),
                                                   {{"auto", "function", "windows"}}));
  job.profile = arguments.text("profile").value_or("");
  job.window_instructions =
      arguments.count<unsigned>("window-size", 2, kLargestWindow).value_or(job.window_instructions);
  if (const auto folder = arguments.text("cache")) {
    job.cache = *folder;
  } else if (!arguments.has("no-cache") && !job.is_repeatable()) {
    job.cache = driver::usual_cache_folder();
  }
  job.testcases = {.load = arguments.text("load-testcases").value_or(""),
                   .save = arguments.text("save-testcases").value_or(""),
                   .capture = arguments.text("capture").value_or("")};
}

driver::SearchJob read_job(const Arguments& arguments) {
  SearchOptions options{.target = read_target(arguments)};
  options.out = arguments.text("out").value_or(options.out);
  options.cpu = arguments.text("cpu").value_or(options.cpu);
  options.objective = arguments.text("objective").value_or(options.objective);
  options.seconds = arguments.seconds("time");
  options.iterations = arguments.count<uint64_t>("iterations");
  options.threads = arguments.count<unsigned>("threads", 1, kMostThreads);
  options.seed = arguments.count<uint64_t>("seed", 0).value_or(options.seed);
  options.llm = read_model(arguments);
  options.accept = arguments.list("accept");
  options.bound = arguments.count<unsigned>("bound");
  options.preset = arguments.text("preset").value_or(options.preset);
  options.resume = arguments.has("resume");
  options.start_from = arguments.text("start-from").value_or("");
  driver::SearchJob job(options, arguments.has("cpu"));
  job.config = arguments.text("config").value_or("");

  job.stop_at = arguments.count<unsigned>("stop-at", 0);
  read_tuning(arguments, job.settings);
  read_program_options(arguments, job);

  if (const auto every = arguments.seconds("checkpoint-every")) {
    job.checkpoints.interval = Seconds(*every);
  }
  return job;
}

/// `leader` is null unless a launcher started several ranks.
ExitStatus search_with(const Arguments& arguments, cluster::Leader* leader) {
  if (targets_kernel(arguments)) return search_kernel(arguments, leader);
  driver::SearchJob job = read_job(arguments);
  job.leader = leader;
  if (leader != nullptr && !arguments.has("threads"))
    job.settings.threads = leader->use_usual_threads();
  job.cancel = &catch_interrupts();
  StatusLine status(!arguments.has("quiet"));
  std::string separator;
  const auto on_progress = [&](const driver::Progress& progress) {
    status.show(progress_text(progress, job.settings));
  };
  const auto on_outcome = [&](const driver::Outcome& outcome) {
    status.clear();
    if (!arguments.has("json"))
      print(separator + outcome_text(outcome, job, read_detail(arguments)));
    separator = outcome.regions.empty() ? "" : "\n";
  };
  const auto on_warning = [&](std::string_view text) {
    status.clear();
    warn(text);
  };

  if (const auto command = arguments.text("workload")) {
    constexpr double kUsualSeconds = 180;
    job.budget.time = Seconds(arguments.seconds("time").value_or(kUsualSeconds));
    const driver::WorkloadResult result =
        run_workload(job, *command, {.on_progress = on_progress, .on_warning = on_warning},
                     [&](std::string_view step) { status.show(step); });
    status.clear();
    print(arguments.has("json") ? workload_json(result) : workload_text(result, job));
    return ExitStatus::success;
  }
  const std::vector<driver::Outcome> outcomes =
      run_search(job, {on_progress, on_outcome, on_warning});
  if (job.is_cancelled())
    warn("the search was interrupted; the same command with --resume carries on");
  if (arguments.has("json")) {
    print(search_json(outcomes, job.settings));
    return ExitStatus::success;
  }
  if (outcomes.size() > 1) print("\n" + summary_text(outcomes));
  if (!arguments.has("quiet")) print(no_model_text(outcomes));
  return ExitStatus::success;
}

ExitStatus perform_search(const Arguments& arguments) { return search_with(arguments, nullptr); }

/// Rank 0 most likely fails too. The others give it time to say so, and the launcher to end them.
std::unique_ptr<cluster::Transport> join_ranks(const cluster::Launch& launch) {
  try {
    return cluster::join(launch);
  } catch (const Error&) {
    if (launch.rank != 0) std::this_thread::sleep_for(std::chrono::seconds(5));
    throw;
  }
}

}  // namespace

std::optional<ExitStatus> search_as_rank(const std::vector<std::string>& words) {
  const std::optional<cluster::Launch> launch = cluster::find_launch();
  if (!launch) return std::nullopt;
  const std::unique_ptr<cluster::Transport> transport = join_ranks(*launch);
  if (transport->place().rank != 0) {
    cluster::serve(*transport, catch_interrupts(), kernel::answer_request);
    return ExitStatus::success;
  }
  cluster::Leader leader(*transport, interrupt);
  const ExitStatus status = search_with(parse(find_command("search"), words), &leader);
  leader.check();
  return status;
}

Command search_command() {
  return {.name = "search",
          .summary = "Find cheaper code for each function, and prove it equivalent",
          .usage = "--target FILE [--function NAME] [--time 10s] [--out DIR]",
          .example = "--target bits.o --function count_ones --time 30s",
          .groups = {region_options(), goal_options(), long_run_options(), program_options(),
                     model_options(), tuning_options(), general_options()},
          .perform = perform_search};
}

}  // namespace supo::cli
