#!/usr/bin/env bash
# The options and the environment choose the server, what it is sent, and how much.
# shellcheck source=tests/e2e/llm.bash
source "$(dirname "$0")/llm.bash"

search --target low.o --verbose
[[ $(grep -c -- --llm-url out) == 1 ]] || die "not one line on how to add a model"
has 'moves +accepted/proposed: .*opcode=[0-9]'
search --target low.o --quiet
lacks --llm-url
search --target low.o --json
json '.results[0].llm | .requests == 0 and .programs == 0 and .accepted == 0 and .led_to_result == false'

serve right
echo 'unsigned low(unsigned secret_name) { return secret_name & (secret_name - 1); }' >low.c
gcc -c -g low.c
SUPO_LLM_URL=$url SUPO_LLM_MODEL=wanted http_proxy=$url search --target low.o \
  --llm-weight 1 --llm-max-requests 1 --llm-hint $'think of BMI \xff'
has 'model +scripted: 1 of 1 request answered, 1050 tokens'
has 'descends from'
lacks --llm-url
# A request to a proxy would have the whole URL for its path.
sent '.[0] | .path == "/v1/chat/completions" and .body.model == "wanted" and .headers.authorization == null'
has 'think of BMI' requests
has 'secret_name - 1' requests

: >requests
ask --llm-no-source
lacks 'secret_name - 1' requests

serve echo
ask --llm-max-requests 3 --llm-max-tokens 1M
sent 'length == 3'
ask --llm-max-requests 50 --llm-max-tokens 2100 --llm-reply-tokens 9000 --llm-context 1000
json '.results[0].llm | .requests == 2 and .tokens == 2100'
sent '.[3].body.max_tokens < 2100'
ask --llm-max-tokens 10
warned 'too small'
json '.results[0].llm.requests == 0'

bad() { rejects "$1" search --target low.o "${@:2}"; }
bad 'http or https' --llm-url "file://$work/right"
bad 'http or https' --llm-url "${url#http://}"
bad 'user or password' --llm-url "http://me:hidden@${url#http://}"
lacks hidden err
SUPO_LLM_API_KEY=$'two\nlines' bad SUPO_LLM_API_KEY --llm-url "$url"
bad "did you mean 'openai'" --llm-url "$url" --llm-api opneai
bad 'from 1 to 64' --llm-url "$url" --llm-parallel 65
bad 'needs a server' --llm-model wanted
