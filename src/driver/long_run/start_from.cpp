#include "driver/long_run/start_from.hpp"

#include "driver/calls.hpp"
#include "driver/input.hpp"
#include "support/error.hpp"

namespace supo::driver {
namespace {

void check_not_overwritten(const SearchJob& job, const binary::Function& function) {
  const OutputFiles files = output_files(job.out, function.name);
  for (const std::filesystem::path& path : {files.assembly, files.object}) {
    std::error_code ignored;
    if (!std::filesystem::equivalent(path, job.long_run.start_from, ignored)) continue;
    fail("the result would overwrite {}; choose another folder with --out, or use --resume",
         path.string());
  }
}

}  // namespace

std::map<std::string, x86::Program> read_starts(const SearchJob& job, const binary::File& target,
                                                std::span<const binary::Function> functions) {
  const std::filesystem::path& path = job.long_run.start_from;
  if (path.empty()) return {};
  if (job.mode == Mode::windows) fail("--start-from takes a whole function; drop --mode windows");
  Target rewrites = job.target;
  rewrites.file = path;
  rewrites.function.clear();
  const binary::File file = open_input(rewrites, job.settings.cpu).file;

  std::map<std::string, x86::Program> starts;
  for (const binary::Function& function : functions) {
    check_not_overwritten(job, function);
    const bool is_obvious = functions.size() == 1 && file.functions().size() == 1;
    const binary::Function* const rewrite =
        is_obvious ? file.functions().data() : function_named(file, function.name);
    if (rewrite == nullptr) continue;
    try {
      starts[function.name] = load_body(file, *rewrite, {.lender = &target}).program;
    } catch (const Unsupported& unsupported) {
      fail("cannot start from {} in {}: {}", rewrite->name, path.string(), unsupported.what());
    }
  }
  if (starts.empty()) {
    fail("{} has none of the functions that are to be searched; name the rewrite as its target is",
         path.string());
  }
  return starts;
}

}  // namespace supo::driver
