#include "llm/log.hpp"

#include <boost/json/serialize.hpp>
#include <fcntl.h>

#include <deque>
#include <map>
#include <sstream>
#include <system_error>

#include "llm/wire.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text_file.hpp"

namespace supo::llm {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;

constexpr std::string_view kFormat = "supo-llm-log";
constexpr unsigned kVersion = 1;

/// Zero if the text is not a log.
unsigned version_of(std::string_view text) {
  const json::value header = parse_json(text.substr(0, text.find('\n')));
  return text_at(header, "/format") == kFormat ? count_at(header, "/version") : 0;
}

bool is_replaceable(const fs::path& path) {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) return true;
  if (!fs::is_regular_file(path, ignored)) return false;
  const std::string text = read_text_file(path);
  return text.empty() || version_of(text) != 0;
}

std::string cannot_write(const fs::path& path) {
  return fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno));
}

json::object to_json(const Request& request, const Answer& answer) {
  return {{"function", json_text(request.function)}, {"model", json_text(answer.model)},
          {"system", json_text(request.system)},     {"messages", json_messages(request)},
          {"reply", json_text(answer.reply.text)},   {"truncated", answer.reply.is_truncated},
          {"prompt_tokens", answer.prompt_tokens},   {"reply_tokens", answer.reply_tokens}};
}

Answer to_answer(const json::value& entry) {
  return {{text_at(entry, "/reply"), value_at(entry, "/truncated") == json::value(true)},
          displayable(text_at(entry, "/model")),
          count_at(entry, "/prompt_tokens"),
          count_at(entry, "/reply_tokens")};
}

class Replay final : public Respondent {
 public:
  Replay(const fs::path& path, Warnings& warnings) : name_(path.string()), warnings_(warnings) {
    const std::string text = read_text_file(path);
    const unsigned version = version_of(text);
    if (version == 0) fail("{} is not a log that --llm-log wrote", name_);
    if (version > kVersion) fail("{} has version {}, which needs a newer supo", name_, version);

    std::istringstream lines(text);
    std::string line;
    std::getline(lines, line);
    for (size_t number = 2; std::getline(lines, line); ++number) {
      const json::value entry = parse_json(line);
      if (value_at(entry, "/function").is_string() && value_at(entry, "/reply").is_string()) {
        answers_[text_at(entry, "/function")].push_back(to_answer(entry));
      } else if (lines.eof()) {
        warnings_.add("cut", fmt::format("the last line of {} is cut short", name_));
      } else {
        fail("{}:{}: not an exchange with a model", name_, number);
      }
    }
  }

  bool can_answer(const Request& request) override {
    const std::scoped_lock lock(mutex_);
    const auto found = answers_.find(request.function);
    if (found != answers_.end()) return !found->second.empty();
    warnings_.add("absent", fmt::format("{} has no replies about {}", name_, request.function));
    return false;
  }

  std::optional<Answer> answer(const Request& request, uint64_t /*reply_tokens*/,
                               const std::atomic<bool>& /*cancel*/) override {
    const std::scoped_lock lock(mutex_);
    std::deque<Answer>& answers = answers_[request.function];
    if (answers.empty()) return std::nullopt;
    Answer next = std::move(answers.front());
    answers.pop_front();
    return next;
  }

 private:
  std::string name_;
  Warnings& warnings_;
  std::mutex mutex_;
  std::map<std::string, std::deque<Answer>> answers_;
};

}  // namespace

Log::Log(const fs::path& path, Warnings& warnings) : path_(path), warnings_(warnings) {
  if (!is_replaceable(path)) fail("--llm-log would replace {}, which is not a log", path.string());
  const json::object header{{"format", kFormat}, {"version", kVersion}};
  write_file(path, json::serialize(header) + "\n");
  file_ = Descriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!file_.is_open()) fail("{}", cannot_write(path));
}

void Log::add(const Request& request, const Answer& answer) {
  const std::string line = json::serialize(to_json(request, answer)) + "\n";
  const std::scoped_lock lock(mutex_);
  if (!file_.is_open() || file_.write_all(line)) return;
  warnings_.add("log", cannot_write(path_));
  file_ = Descriptor();
}

std::unique_ptr<Respondent> make_replay(const fs::path& path, Warnings& warnings) {
  return std::make_unique<Replay>(path, warnings);
}

}  // namespace supo::llm
