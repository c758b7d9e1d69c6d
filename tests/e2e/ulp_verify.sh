#!/usr/bin/env bash
# Under --fp ulp:N, floats are tested against the tolerance, and all else is still held exactly.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

# verdict STATUS SIGNATURE 'TARGET' 'REWRITE' OPTION...; a short timeout keeps the tests few.
verdict() {
  function_file target.s "$3"
  function_file rewrite.s "$4"
  exits "$1" verify --target target.s --rewrite rewrite.s --signature "$2" --timeout 9s --json "${@:5}"
}
unary='float f(float x)'
square='mulss xmm0, xmm0'
coarse="$square; psrld xmm0, 4; pslld xmm0, 4"

verdict 3 "$unary" "$square" "$square" --fp ulp:8
json '.verdict == "tested" and .deviation.ulps == 0 and .deviation.samples > 10000'
verdict 3 "$unary" "$square" "$coarse" --fp ulp:20
json '.verdict == "tested" and .deviation.ulps == 15'
verdict 1 "$unary" "$square" "$coarse" --fp ulp:14
json '.reason == "xmm0:32 is off by 15 ULP, and --fp allows 14" and .counterexample.inputs.x != null'

# Only the assumed range counts, but all of it: a small one is tried value by value.
except() { echo "movd eax, xmm0; $square; cmp eax, $1; jne 1f; addss xmm0, xmm0; 1:"; }
narrow=(--assume 'x >= 1 && x <= 1.01')
verdict 1 "$unary" "$square" "$(except 0x3f80abcd)" --fp ulp:8 "${narrow[@]}"
json '.counterexample.inputs.x | contains("0x3f80abcd")'
verdict 3 "$unary" "$square" "$(except 0x3f7fffff)" --fp ulp:8 "${narrow[@]}"
json '.verdict == "tested"'
verdict 1 "$unary" "$square" "$(except 0x40490fd0)" --fp ulp:8 --assume 'x >= -3 && x <= 3.14159f'

# No tolerance turns a number into a NaN or an infinity.
verdict 1 "$unary" 'movss xmm1, xmm0; mulss xmm0, xmm1; divss xmm0, xmm1' 'nop' --fp ulp:18446744073709551615
json '.reason | contains("infinite or a NaN")'

# The chain finds where a sum cancels.
verdict 1 'double f(const double p[static 3])' 'movsd xmm0, [rdi]; addsd xmm0, [rdi+8]; addsd xmm0, [rdi+16]' \
  'movsd xmm0, [rdi+16]; addsd xmm0, [rdi+8]; addsd xmm0, [rdi]' --fp ulp:1000000

# The prover holds the rest, even where no test would find the input.
both='int f(float *restrict p, int *restrict q, int n)'
work='cvtsi2ss xmm0, edx; movss [rdi], xmm0; mov [rsi], edx; mov eax, edx'
near="$work; or byte ptr [rdi], 1"
rare='imul edx, edx, 0x1234567; cmp edx, 0x7654321; jne 1f'
verdict 3 "$both" "$work" "$near" --fp ulp:8
json '.verdict == "tested" and .deviation.ulps == 1 and (.assumptions | all(contains("not finished") | not))'
for mistake in 'inc eax' 'inc dword ptr [rsi]' 'inc ebx' 'mov ecx, [rdi+4]' ud2; do
  verdict 1 "$both" "$work" "$near; $rare; $mistake; 1:" --fp ulp:8
done

# Inputs on which a loop runs for long must not hold the search up.
powers='test edi, edi; jle 2f; movaps xmm1, xmm0; 1: mulss xmm0, xmm1; dec edi; jnz 1b; 2:'
verdict 3 'float f(float x, int n)' "$powers" "$powers" --fp ulp:8 --bound 2
json '.verdict == "tested" and (.assumptions | any(contains("not finished")))'

verdict 3 'int f(float x)' 'movd eax, xmm0' 'movd eax, xmm0; or eax, 1' --fp ulp:8
json '.verdict == "unknown" and (.reason | contains("no floating-point result"))'
