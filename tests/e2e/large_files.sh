#!/usr/bin/env bash
# One function of a large library costs little, and its callers still count.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

cat >big.s <<'END'
.intel_syntax noprefix
.type f, @function
f: lea eax, [rdi+1]; ret
.size f, .-f
.type beside, @function
beside: ret
.size beside, .-beside
.type filler, @function
filler: .fill 1500000, 2, 0xf801; ret
.size filler, .-filler
.globl caller
.type caller, @function
caller: mov r9d, esi; call f; add eax, r9d; ret
.size caller, .-caller
END
gcc -shared -nostdlib big.s -o big.so
function_file keeps.s 'mov eax, edi; lea eax, [rax+1]'
function_file clobbers.s 'lea r9d, [rdi+1]; mov eax, r9d'
exits 0 verify --target big.so --function f --rewrite keeps.s
exits 1 verify --target big.so --function f --rewrite clobbers.s
has r9
