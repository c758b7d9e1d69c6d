#!/usr/bin/env bash
# The baseline uses the paper's four moves and no seed, and --stop-at ends a search early.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

easy_target
search --target low.o --preset stoke --objective size --beta 1 --slots 12 --json
json '.results[0] | .verdict == "proved" and .after.instructions < .before.instructions'
json '.results[0].search | [.moves | to_entries[] | select(.value.proposed > 0).key]
  == ["opcode", "operand", "swap", "instruction"]'
json '.results[0].search | .moves.operand.proposed / .proposals | . > 0.5 and . < 0.54'
json '.results[0].search | .found_after >= 0 and .proof_seconds > 0'
exits 0 check supo-out

# Unrolling would improve this at once.
function_file loop.s 'mov eax, edi; mov ecx, 3; 1: add eax, eax; dec ecx; jnz 1b'
exits 0 search --target loop.s --live-out eax --preset stoke --threads 1 --iterations 1 --json
json '.results[0] | .status == "unchanged" and .mode == "function"'

rejects "unknown preset" search --target low.o --preset fast
rejects "whole functions" search --target low.o --preset stoke --mode windows

exits 0 search --target low.o --cpu x86-64-v3 --objective size --iterations 1000M --stop-at 3 --json
json '.results[0] | .after.instructions <= 3 and .search.proposals < 1e9'

exits 0 verify --target low.o --rewrite low.o --measure --json
json '.timing | .latency.before_ns > 0 and .throughput.after_ns > 0'
