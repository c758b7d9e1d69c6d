// A model that is a program: the prompt is its standard input, and the reply its standard output.
#include "llm/backend.hpp"
#include "llm/http.hpp"
#include "llm/wire.hpp"
#include "support/error.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace supo::llm {
namespace {

using Status = ProcessResult::Status;

class Command final : public LlmBackend {
 public:
  Command(const ClientOptions& options, Warnings& warnings)
      : options_(options), warnings_(warnings) {}

  bool can_answer(const Request& /*request*/) override { return failures_ < kMostFailures; }

  std::optional<Completion> answer(const Request& request, uint64_t /*reply_tokens*/,
                                   const std::atomic<bool>& cancel) override try {
    const ProcessLimits limits{.time = Seconds(options_.timeout_seconds),
                               .cancel = &cancel,
                               .output_bytes = kMaxResponseBytes};
    while (can_answer(request)) {
      const ProcessResult result = run_filter(options_.command, as_one_text(request), limits);
      if (result.status == Status::cancelled) break;
      if (result.succeeded()) {
        failures_ = 0;
        return Completion{{without_reasoning(result.output)}};
      }
      ++failures_;
      warn(describe(result));
    }
    return std::nullopt;
  } catch (const Error& error) {
    failures_ = kMostFailures;
    warn(fmt::format("cannot be run: {}", error.what()));
    return std::nullopt;
  }

 private:
  static constexpr unsigned kMostFailures = 4;

  [[nodiscard]] std::string describe(const ProcessResult& result) const {
    if (result.status == Status::timed_out)
      return fmt::format("did not answer in {:g} s; --llm-timeout allows more",
                         options_.timeout_seconds);
    if (result.status == Status::out_of_memory)
      return fmt::format("wrote more than {} MiB", kMaxResponseBytes >> 20);
    const std::vector<std::string> lines =
        split(result.note.empty() ? result.output : result.note, "\n");
    const std::string last = lines.empty() ? "it gave no reason" : displayable(lines.back());
    const bool lacks_file =
        last.find("ot found") != std::string::npos || last.find("o such file") != std::string::npos;
    return fmt::format("failed ({}){}", last,
                       lacks_file ? "; it runs in an empty folder, so give full paths" : "");
  }

  void warn(const std::string& what) {
    warnings_.add_once("command", fmt::format("--llm-command {}; the search goes on", what));
  }

  ClientOptions options_;
  Warnings& warnings_;
  std::atomic<unsigned> failures_ = 0;  ///< Since the last answer.
};

}  // namespace

std::unique_ptr<LlmBackend> make_command(const ClientOptions& options, Warnings& warnings) {
  return std::make_unique<Command>(options, warnings);
}

}  // namespace supo::llm
