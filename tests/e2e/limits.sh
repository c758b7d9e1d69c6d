#!/usr/bin/env bash
# Straight-line code is shown with its distance from the processor's limits.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

body='vxorps ymm0, ymm0, ymm0'
for at in 0 32 64 96; do body+="; vmovups ymm1, [rdi+$at]; vfmadd231ps ymm0, ymm1, [rsi+$at]"; done
function_file dot.s "$body; vaddps ymm0, ymm0, [rdi]; vmovups [rsp-40], ymm0; vmovups ymm0, [rsp-40]"
dot=(show --target dot.s --signature '__m256 f(const float *restrict a, const float *restrict b)')

# Two loads and two FMAs a cycle. A byte counts once, and the stack not at all.
exits 0 "${dot[@]}" --cpu x86-64-v3 --json
json '.limits | .loaded_bytes == 256 and .stored_bytes == 0 and .operations == 72'
json '.limits | .load_cycles == 4 and .arithmetic_cycles == 2.5 and .bound == 4'
json '.limits.distance == .cost.throughput / 4'
exits 0 "${dot[@]}" --cpu icelake-server --json
json '.limits.load_cycles == 2'
exits 0 "${dot[@]}" --cpu x86-64-v3
has 'limits +[0-9.]+x the bound'
has '4 to load 256 bytes, 2.5 for 72 floating-point operations'

function_file copy.s 'mov rax, [rsi]; mov [rdi], rax; mov rax, [rdi]'
exits 0 show --target copy.s --cpu x86-64-v3 --json
json '.limits | .loaded_bytes == 8 and .stored_bytes == 8 and .operations == 0 and .bound == 1'

function_file branch.s 'test edi, edi; jz 1f; add eax, [rsi]; 1:'
exits 0 show --target branch.s --cpu x86-64-v3 --json
json 'has("limits") | not'

easy_target
search --target low.o --json
json '.results[0] | .limits.operations == 1 and .limits.distance < 3 and (has("compilers") | not)'
