// The two files take turns, and which goes first alternates, so that a drift in the machine's speed
// hits both alike. Each pair of runs gives one ratio.

#include "driver/measure.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <cmath>
#include <set>

#include "binary/object.hpp"
#include "support/error.hpp"
#include "support/process.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

namespace supo::driver {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFileMark = "{}";

bool names_file(const std::string& command) { return command.find(kFileMark) != std::string::npos; }

/// A preloaded library stands in for any other with its soname, wherever a program would look.
std::string script_for(const std::string& command, const PlainPath& file) {
  if (names_file(command)) return boost::replace_all_copy(command, kFileMark, file.text());
  return "export LD_PRELOAD=" + file.text() + "\"${LD_PRELOAD:+:$LD_PRELOAD}\"\n" + command;
}

class TimedCommand {
 public:
  TimedCommand(std::string_view name, const std::string& command, const fs::path& file)
      : name_(name), file_(file), script_(script_for(command, file_)) {}

  double run() {
    const auto start = std::chrono::steady_clock::now();
    const ProcessResult result = run_program({"/bin/sh", "-c", script_});
    const Seconds seconds = std::chrono::steady_clock::now() - start;
    if (result.status == ProcessResult::Status::out_of_memory) {
      fail("the command of --measure prints too much; pipe it into a checksum");
    }
    if (!result.succeeded()) {
      constexpr size_t kMostLetters = 200;
      const std::vector<std::string> lines = split(result.output, "\n");
      fail("the command of --measure failed with the {} file{}", name_,
           lines.empty() ? "" : ": " + lines.back().substr(0, kMostLetters));
    }
    outputs_.insert(std::hash<std::string>()(result.output));
    return seconds.count();
  }

  [[nodiscard]] const std::set<size_t>& outputs() const { return outputs_; }

 private:
  std::string_view name_;
  PlainPath file_;
  std::string script_;
  std::set<size_t> outputs_;
};

Timing::Output compare_outputs(const TimedCommand& original, const TimedCommand& patched) {
  if (original.outputs().size() > 1) return Timing::Output::varies;
  return original.outputs() == patched.outputs() ? Timing::Output::same : Timing::Output::differs;
}

}  // namespace

void validate(const MeasureJob& job, const binary::File& original) {
  if (trim(job.command).empty()) fail("--measure needs a command");
  if (names_file(job.command)) return;
  if (original.object().kind != binary::Object::Kind::shared_library) {
    fail("the command of --measure must have {} in the place of {}, which is no shared library",
         kFileMark, original.path().string());
  }
}

Timing measure(const MeasureJob& job, const fs::path& original, const fs::path& patched) {
  TimedCommand before("original", job.command, original);
  TimedCommand after("patched", job.command, patched);
  // Warm-up runs, which are not timed.
  before.run();
  after.run();
  std::vector<double> old_seconds;
  std::vector<double> new_seconds;
  std::vector<double> ratios;
  for (unsigned i = 0; i < job.runs; ++i) {
    if (i % 2 == 0) old_seconds.push_back(before.run());
    new_seconds.push_back(after.run());
    if (i % 2 != 0) old_seconds.push_back(before.run());
    ratios.push_back(old_seconds.back() / new_seconds.back());
  }
  return {job.runs, estimate_median(old_seconds).median, estimate_median(new_seconds).median,
          estimate_median(ratios), compare_outputs(before, after)};
}

}  // namespace supo::driver
