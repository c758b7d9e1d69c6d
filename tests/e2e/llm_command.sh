#!/usr/bin/env bash
# Any program can be the model: it reads the prompt, and writes the reply.
# shellcheck source=tests/e2e/llm.bash
source "$(dirname "$0")/llm.bash"

ask_command() {
  exits 0 search --target "${target:-low.o}" --cpu x86-64-v3 --engine emulated --threads 1 --iterations 100k \
    --llm-weight 1 --llm-max-requests 1 --without all --json --llm-command "$@"
}

SUPO_LLM_URL=http://127.0.0.1:1 SUPO_LLM_API_KEY=a-made-up-key \
  ask_command "cat >'$PWD/prompt'; ls -A >'$PWD/folder'; env >'$PWD/env'; echo noise >&2; cat '$PWD/right'" --llm-log log
improved
json '.results[0].llm | .replies == 1 and .tokens > 0 and .tokens_are == "estimated"'
[[ ! -s folder ]] || die "its folder is not empty"
lacks a-made-up-key env
exits 0 show --target low.o --cpu x86-64-v3 --prompt
cmp out prompt
rm -r supo-out
exits 0 search --target low.o --cpu x86-64-v3 --engine emulated --threads 1 --iterations 100k --llm-weight 1 --llm-replay log --json
improved

ask_command "echo 'no such model' >&2; exit 1"
has 'llm-command failed \(no such model\)' err
ask_command ./right
has 'empty folder' err
ask_command yes
has 'more than 4 MiB' err
ask_command 'sleep 100' --llm-timeout 50ms
has llm-timeout err
exits 2 search --target low.o --llm-command true --llm-url http://127.0.0.1:1
has 'neither' err

# The search ends on time, and so does the command with all that it has started.
exits 0 search --target low.o --time 300ms --llm-command "sleep 100 & echo \$! >'$PWD/pid'; wait"
has 'before the model had answered' err
[[ $(ps -o stat= -p "$(cat pid)" || true) != S* ]] || die "the command is still running"

# A table of its own shows an index through the cache, so it needs --variable-time.
echo 'unsigned f(unsigned x) { x &= 7; return x * x * x * x * x * x * x % 1009 % 101; }' >power.c
gcc -O2 -g -c power.c
reply table c 'unsigned f(unsigned x) { static const unsigned t[] = {0, 1, 27, 68, 38, 28, 39, 98}; return t[x & 7]; }'
target=power.o ask_command "cat '$PWD/table'"
json '.results[0].status == "unchanged"'
target=power.o ask_command "cat '$PWD/table'" --variable-time
improved

# A part of a function takes C too, which names its registers and exits.
function_file part.s 'xor eax, eax; 1: mov ecx, [rdi]; shl ecx, 1; add ecx, [rdi]; add ecx, [rdi]; add eax, ecx; add rdi, 4; cmp rdi, rsi; jne 1b'
part=(--signature 'int f(int* a, int* end)' --no-keep-accesses --region 0x2)
exits 0 show --target part.s "${part[@]}" --prompt
has 'exit0: rax'
has 'INPUT\(rdi\)'
reply loop c 'void lifted(void) {
  uint32_t sum = INPUT(rax); const uint32_t *p = (void*)INPUT(rdi), *end = (void*)INPUT(rsi);
  do sum += 4 * *p++; while (__builtin_expect(p != end, 1) && ({ asm(""); 1; }));
  OUTPUT(rax, sum); EXIT(0);
}'
target=part.s ask_command "cat '$PWD/loop'" "${part[@]}" --objective size
json '.results[0].windows[0] | .status == "improved" and .loop'

# The population and the bandit are in the checkpoint.
rm -r supo-out
"$SUPO" search --target low.o --cpu x86-64-v3 --objective size --time 1h --llm-weight 1 --without all \
  --checkpoint-every 50ms --llm-command "cat '$PWD/right'" >/dev/null &
search=$!
until jq -e '.searches[0] | .finalists[0].advised and .prompts[0].pulls' supo-out/*.checkpoint.json &>/dev/null; do sleep 0.05; done
kill "$search"
wait "$search" || true
cp supo-out/*.checkpoint.json before.json
"$SUPO" search --target low.o --cpu x86-64-v3 --objective size --time 1h --llm-weight 1 --without all --resume \
  --llm-parallel 5 --llm-command "cat >>'$PWD/prompts'; sleep 100" >/dev/null 2>&1 &
search=$!
until grep -qs blsr prompts; do sleep 0.05; done
kill "$search"
wait "$search" || true
jq -se '[.[].searches[0].prompts | map(.reward | tonumber) | add] | .[1] > 0.8 * .[0] and .[0] > 0' before.json supo-out/*.checkpoint.json >/dev/null
