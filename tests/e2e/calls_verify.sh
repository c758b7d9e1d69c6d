#!/usr/bin/env bash
# Calls are followed just where the callee is settled and returns to its caller.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

# gives VERDICT PATTERN 'F' 'G' 'REWRITE' ['DIRECTIVE']: f may call g, and g may call twice.
gives() {
  function_file target.s "$3"
  printf '%s\n' "${6:-}" '.type g, @function' "g: $4; ret; .size g, .-g" '.type twice, @function' \
    'twice: lea eax, [rdi+rdi]; ret; .size twice, .-twice' >>target.s
  function_file rewrite.s "$5"
  "$SUPO" verify --target target.s --signature 'int f(int a)' --rewrite rewrite.s --json >out 2>err || true
  json ".verdict == \"$1\" and (.reason | test(\"$2\"))"
}

same='mov eax, edi'
gives proved '' 'call g; inc eax' "$same" 'lea eax, [rdi+1]'
gives refuted '' 'call g; inc eax' "$same" "$same"
gives proved '' 'call g; mov edi, eax; call g' 'call twice' 'lea eax, [rdi*4]'
gives proved '' 'call g; inc eax' 'xor eax, eax; test edi, edi; jnz twice' 'lea eax, [rdi*2+1]'
gives proved '' 'inc edi; jmp g' 'jmp twice' 'lea eax, [rdi*2+2]'
gives proved '' 'jmp g' 'syscall' 'jmp g'
gives proved '' 'push rdi; call g; pop rdx' 'mov eax, [rsp+8]' "$same"
gives proved '' 'xor ecx, ecx; 1: call g; inc ecx; cmp ecx, 3; jb 1b; mov eax, edi' 'inc edi' 'lea eax, [rdi+3]'
gives proved '' 'lea eax, [rdi+rdi]' "$same" 'call twice'
gives refuted '' 'call g' "mov ebx, edi; $same" "$same"
gives proved '' 'call g' "$same" "$same" '.globl g; .hidden g'

gives unknown 'return address' 'call g' 'mov eax, [rsp]' "$same"
gives unknown 'return address' 'call g' "add byte ptr [rsp+7], 1; $same" "$same"
gives unknown 'return address' 'call g' "$same; and edi, 8; mov [rsp+rdi-8], eax" "$same"
gives unknown 'return address' 'call g; inc eax' "$same; add rsp, 8" 'lea eax, [rdi+1]'
gives unknown 'return address' 'call g' "$same; add rsp, 200; sub rsp, 200" "$same"
gives unknown 'uninitialised' 'mov [rsp-8], edi; call g; mov eax, [rsp-8]' nop "$same"
gives unknown 'overwrites' 'add rsp, 8; call g; sub rsp, 8' "$same" "$same"
gives unknown 'recursive' 'call g' 'call g' "$same"
gives unknown 'preemptible' 'call g' "$same" "$same" '.globl g'
gives unknown 'weak' 'call g' "$same" "$same" '.weak g; .hidden g'
gives unknown 'not in this file' 'call puts' "$same" "$same"
gives unknown 'not followed' 'call g' "test edi, edi; js abort; $same" "$same"
