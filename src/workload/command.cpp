#include "workload/command.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <cmath>
#include <fstream>

#include "binary/object.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace supo::workload {
namespace {

namespace fs = std::filesystem;

/// A patched program that takes this many times as long has hung.
constexpr double kLongestSlowdown = 20;

}  // namespace

Command::Command(const std::string& text, const binary::File& target,
                 const std::atomic<bool>* cancel)
    : target_(target), cancel_(cancel), file_(folder_.path() / "files" / target.path().filename()) {
  if (trim(text).empty()) fail("--workload needs a command");
  if (!target.object().is_linked())
    fail("--workload needs the executable or the shared library that runs, and {} is neither",
         target.path().string());
  fs::create_directory(file_.parent_path());
  install(target.bytes());
  if (const fs::path soname = fs::path(target.object().soname).filename();
      !soname.empty() && soname != file_.filename())
    fs::create_symlink(file_.filename(), file_.parent_path() / soname);
  script_ = text.find("{}") != std::string::npos
                ? boost::replace_all_copy(text, "{}", plain_.emplace(file_).text())
                : fmt::format(
                      "export PATH={0}:\"$PATH\" "
                      "LD_LIBRARY_PATH={0}\"${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}\"\n{1}",
                      shell_word(file_.parent_path().string()), text);
  std::array<uint64_t, 2> outputs{};
  for (uint64_t& output : outputs) {
    if (!run_to(folder_.path() / "output")) fail("the command of --workload fails{}", complaint_);
    output = hash_of_output();
  }
  output_ = outputs[0];
  is_repeatable_ = outputs[0] == outputs[1];
  first_seconds_ = run(target.bytes(), false);
}

std::string Command::quiet_script() const { return "exec </dev/null >/dev/null 2>&1\n" + script_; }

// A new file each time, since a running program's own cannot be written.
void Command::install(const Bytes& image) const {
  fs::remove(file_);
  if (!std::ofstream(file_)
           .write(reinterpret_cast<const char*>(image.data()), std::ssize(image))
           .flush())
    fail("cannot write {}", file_.string());
  fs::permissions(file_, fs::perms::owner_all);
}

std::optional<double> Command::run_to(const fs::path& output) {
  const auto start = std::chrono::steady_clock::now();
  const ProcessResult result = run_program(
      {"/bin/sh", "-c", fmt::format("exec >{}\n{}", shell_word(output.string()), script_)},
      {.time = first_seconds_ > 0 ? std::optional(Seconds(10 + kLongestSlowdown * first_seconds_))
                                  : std::nullopt,
       .cancel = cancel_});
  if (cancel_ != nullptr && *cancel_) fail("the search was interrupted");
  const std::vector<std::string> lines = split(result.output, "\n");
  complaint_ = lines.empty() ? "" : ": " + lines.back().substr(0, 200);
  if (!result.succeeded()) return std::nullopt;
  return Seconds(std::chrono::steady_clock::now() - start).count();
}

uint64_t Command::hash_of_output() const {
  std::ifstream stream(folder_.path() / "output");
  std::string block(size_t{1} << 20, '\0');
  uint64_t hash = 0;
  while (stream.read(block.data(), std::ssize(block)).gcount() > 0)
    hash = mix(hash) +
           std::hash<std::string_view>()({block.data(), static_cast<size_t>(stream.gcount())});
  return hash;
}

double Command::run(const Bytes& image, bool compares) {
  compares &= is_repeatable_;
  const auto behaves = [&](double& seconds) {
    seconds = run_to(compares ? folder_.path() / "output" : "/dev/null").value_or(-1);
    return seconds >= 0 && (!compares || hash_of_output() == output_);
  };
  install(image);
  double seconds = 0;
  const bool is_same = behaves(seconds);
  install(target_.bytes());
  if (is_same) return seconds;
  const std::string complaint = complaint_;
  // The fault may be the command's own, which must not be laid at the patch's door.
  constexpr int kRetries = 5;
  for (int i = 0; i < kRetries; ++i) {
    if (double unused = 0; !behaves(unused))
      fail(
          "the command of --workload does not behave the same each time, even with the original "
          "file{}",
          complaint_);
  }
  fail<OutputDiffers>("the patched program {}",
                      seconds < 0 ? "fails" + complaint : "prints something else");
}

std::optional<binary::Profile> Command::profile_with_perf() const try {
  constexpr double kSamples = 12000;
  constexpr double kFastest = 10000;
  const fs::path data = folder_.path() / "perf.data";
  const double runs = std::clamp(std::ceil(kSamples / kFastest / first_seconds_), 1.0, 200.0);
  const std::string script =
      fmt::format("for i in $(seq {:.0f}); do sh -c {}; done", runs, shell_word(quiet_script()));
  const std::string frequency =
      fmt::format("{:.0f}", std::clamp(4 * kSamples / first_seconds_, 100.0, kFastest));
  if (!run_program({"perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", frequency, "-o", data,
                    "--", "/bin/sh", "-c", script},
                   {.cancel = cancel_})
           .succeeded())
    return std::nullopt;
  return binary::read_profile(data, binary::File::open(file_));
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace supo::workload
