#!/usr/bin/env bash
# Both protocols work, from any usual form of the URL.
# shellcheck source=tests/e2e/llm.bash
source "$(dirname "$0")/llm.bash"

export SUPO_LLM_API_KEY=made-up-for-tests
serve right
for path in '' /v1/ /v1/chat/completions; do
  ask --llm-url "$url$path" --llm-model wanted --llm-reply-tokens 300
  improved
done
sent 'length == 3 and all(.path == "/v1/chat/completions")'
sent '.[0].headers | .authorization == "Bearer made-up-for-tests" and .["x-api-key"] == null'
sent '.[0].body | keys == ["max_tokens", "messages", "model", "reasoning_effort"] and .max_tokens == 300'
sent '.[0].body | .model == "wanted" and [.messages[].role] == ["system", "user"]'
json '.results[0].llm | .model == "scripted" and .requests == 1 and .programs == 1 and .accepted == 1'
json '.results[0] | .llm.tokens == 1050 and .search.moves.llm.accepted > 0'

: >requests
ask --llm-url "$url/v1/messages"
improved
ask --llm-api anthropic --llm-log log
improved
json '.results[0].llm | .prompt_tokens == 1000 and .reply_tokens == 50'
sent 'length == 2 and all(.path == "/v1/messages")'
sent '.[0].headers | .["x-api-key"] == "made-up-for-tests" and .authorization == null'
sent '.[0].headers["anthropic-version"] == "2023-06-01"'
sent '.[0].body | (.system | length > 0) and [.messages[].role] == ["user"] and .max_tokens > 0'
sent '.[0].body | .system[0].cache_control and .thinking.budget_tokens < .max_tokens'
lacks reasoning log

# The limit's newer name is remembered, and is no cause for a warning.
serve old-limit cut-off right
ask --llm-max-requests 2 --llm-log log
improved
sent '[.[].body | has("max_tokens"), has("max_completion_tokens")] == [true, false, false, true, false, true]'
has '"reply":"","truncated":true' log
lacks reasoning log
warned 'spent all 32768 tokens.*--llm-reply-tokens'

# So is whatever else a server cannot take.
serve no-effort no-system high-limit high-limit right
ask
improved
sent '.[-1].body | (has("reasoning_effort") | not) and .messages[0].role == "user" and .max_tokens == 8192'
lacks . err
serve long-prompt right
ask --llm-max-requests 2
improved
sent '[.[].body.messages | map(.content | length) | add] | .[1] < 0.6 * .[0]'

# Reasoning that eats every reply ends the asking, and tokens that only the total shows count.
serve cut-off
ask --llm-max-requests 20
sent 'length == 3'
serve hidden-tokens
ask --llm-max-requests 20 --llm-max-tokens 8k
json '.results[0].llm | .requests == 1 and .tokens == 9000 and .reasoning_tokens == 7950'
