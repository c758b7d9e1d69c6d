#!/usr/bin/env bash
# A rewrite is timed on the host, with the noise stated, and estimated only if the host cannot run it.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

function_file slow.s 'mov eax, edi; .rept 12; imul eax, eax, 1; .endr'
timed=(--target slow.s --signature 'int f(int)' --threads 1 --iterations 200k --time 1h)
exits 0 search "${timed[@]}" --objective latency
has 'x faster \(measured\)'
has 'timing .* ns .*noise [0-9.]+%'

exits 0 isa --json
other=$(jq -r 'if .cpu == "znver3" then "znver4" else "znver3" end' out)
exits 0 search "${timed[@]}" --cpu "$other"
has 'x faster \(measured\)'
exits 0 search "${timed[@]}" --mode windows --json
json '.results[0].windows[0].speedup_is == "measured"'

function_file wide.s 'vpaddd ymm0, ymm0, ymm0; vpaddd ymm0, ymm0, ymm0; vpaddd ymm0, ymm0, ymm0'
SUPO_HOST_WITHOUT=avx exits 0 search --target wide.s --signature '__m256i f(__m256i)' --cpu znver3 --threads 1 --iterations 100k
has 'x faster \(estimated\)'
has 'this host cannot run'

# This rewrite is shorter, but only on a path that is hardly ever taken.
function_file cold.s 'mov eax, edi; cmp edi, 0x5bd1e995; jne 1f; imul eax, eax, 1; imul eax, eax, 1; 1: .rept 20; imul eax, edi; .endr'
function_file tie.s 'mov eax, edi; cmp edi, 0x5bd1e995; jne 1f; 1: .rept 20; imul eax, edi; .endr'
exits 0 search --target cold.s --signature 'int f(int)' --start-from tie.s --iterations 1 --threads 1 --objective latency --without all --mode function --out cold
has 'unchanged.*measurably'
