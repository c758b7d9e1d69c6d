#!/usr/bin/env bash
# A server that is of no use costs one warning, and random moves do the work.
# shellcheck source=tests/e2e/llm.bash
source "$(dirname "$0")/llm.bash"

export SUPO_LLM_API_KEY=made-up-for-tests

# survives PATTERN REQUESTS ARGUMENT...
survives() {
  usual --llm-max-requests "${most:-100}" "${@:3}"
  json '.results[0] | .verdict == "proved" and .llm.replies == 0 and .llm.led_to_result == false'
  warned "$1"
  sent "length == $2"
  lacks "$SUPO_LLM_API_KEY" err
}

serve bad-key
survives 'rejected the API key' 1
SUPO_LLM_API_KEY='' ask --llm-api anthropic
warned 'wants an API key'
serve unknown-model
survives "does not know the model 'absent'" 1 --llm-model absent
serve no-credit
survives 'no credit' 1
serve redirect
survives 'redirects' 1
serve long-prompt
most=1 survives 'lower --llm-context' 1
serve no-access
survives "does not know the model 'absent'" 1 --llm-model absent
serve flagged
survives 'refused a request.*flagged' 2
serve key-in-array
survives 'rejected the API key' 1
serve late-error
survives 'no credit' 1
serve right
survives 'no such path' 1 --llm-url "$url/wrong"
serve rubbish
survives 'not a reply' 4
serve --down right
survives 'cannot be reached' 0

# Requests that hang hold up neither the chains nor the end of the search.
serve hang
SECONDS=0
exits 0 search --target low.o --json --threads 1 --time 1s --llm-url "$url" --llm-parallel 3
((SECONDS < 60)) || die "the search waited for the server"
json '.results[0] | .search.proposals > 0 and .llm.requests == 3 and .llm.replies == 0'
warned 'before the model had answered'
