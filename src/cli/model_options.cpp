#include <fmt/core.h>

#include "cli/common_options.hpp"
#include "search/options.hpp"
#include "support/environment.hpp"

namespace supo::cli {
namespace {

void read_server(const Arguments& arguments, ModelOptions& llm) {
  llm.replay = arguments.text("llm-replay").value_or("");
  llm.url = arguments.text("llm-url").value_or("");
  llm.model = arguments.text("llm-model").value_or("");
  llm.command = arguments.text("llm-command").value_or("");
  if (!llm.replay.empty() || !llm.command.empty()) return;
  if (llm.url.empty()) llm.url = environment("SUPO_LLM_URL");
  if (!llm.url.empty() && llm.model.empty()) llm.model = environment("SUPO_LLM_MODEL");
}

}  // namespace

OptionGroup model_options() {
  const ModelOptions usual;
  return {
      "A language model",
      {{"llm-url", "URL",
        "Its server, such as http://localhost:8080 (default: SUPO_LLM_URL). A key goes in "
        "SUPO_LLM_API_KEY"},
       {"llm-command", "COMMAND",
        "In place of a server: a shell command that reads a prompt and writes the reply. It runs "
        "in an empty folder"},
       {"llm-model", "NAME", "The model to ask for (default: SUPO_LLM_MODEL)"},
       {"llm-api", "NAME", "auto (default), openai or anthropic"},
       {"llm-effort", "NAME",
        fmt::format("How long it should reason: none, low, medium or high (default {})",
                    usual.effort)},
       {"llm-weight", "X",
        fmt::format("The share of moves that take a waiting program of its; at 1 there are no "
                    "random moves (default {})",
                    search::Options{}.model_weight)},
       {"llm-hint", "TEXT", "Advice to add to the prompt"},
       {"llm-no-source", "", "Do not send the function's source"},
       {"llm-parallel", "N", fmt::format("Requests at once (default {})", usual.parallel)},
       {"llm-timeout", "TIME", fmt::format("For one request (default {}s)", usual.timeout_seconds)},
       {"llm-max-requests", "N", "For the whole run (default: no limit)"},
       {"llm-max-tokens", "N", "Of prompts and replies, for the whole run (default: no limit)"},
       {"llm-reply-tokens", "N",
        fmt::format("The most in one reply, with its reasoning (default {})", usual.reply_tokens)},
       {"llm-context", "N",
        fmt::format("The most tokens in one prompt (default {})", usual.context)},
       {"llm-log", "FILE", "Save the prompts and replies"},
       {"llm-replay", "FILE", "Take the replies from such a log, with no server"}}};
}

ModelOptions read_model(const Arguments& arguments) {
  ModelOptions llm;
  const auto read = [&](std::string_view name, unsigned& value) {
    value = arguments.count<unsigned>(name).value_or(value);
  };
  read_server(arguments, llm);
  llm.api = arguments.text("llm-api").value_or(llm.api);
  llm.effort = arguments.text("llm-effort").value_or(llm.effort);
  llm.weight = arguments.real("llm-weight");
  llm.hint = arguments.text("llm-hint").value_or("");
  llm.no_source = arguments.has("llm-no-source");
  read("llm-parallel", llm.parallel);
  llm.timeout_seconds = arguments.seconds("llm-timeout").value_or(llm.timeout_seconds);
  llm.max_requests = arguments.count<uint64_t>("llm-max-requests");
  llm.max_tokens = arguments.count<uint64_t>("llm-max-tokens");
  read("llm-reply-tokens", llm.reply_tokens);
  read("llm-context", llm.context);
  llm.log = arguments.text("llm-log").value_or("");
  return llm;
}

}  // namespace supo::cli
