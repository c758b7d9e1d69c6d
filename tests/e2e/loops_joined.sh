#!/usr/bin/env bash
# A loop with a call is a region from that call round to the next, and unwinding still works.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

cat >each.s <<'END'
.intel_syntax noprefix
.globl each
.type each, @function
each: .cfi_startproc
  push rbx; .cfi_adjust_cfa_offset 8; .cfi_offset rbx, -16
  mov ebx, edi
1: imul edi, ebx, 2
  imul edi, edi, 4
  call visit@PLT
  sub ebx, 1
  test ebx, ebx
  jnz 1b
  pop rbx; .cfi_adjust_cfa_offset -8
  ret
.cfi_endproc
.size each, .-each
.section .note.GNU-stack,"",@progbits
END
cat >main.cpp <<'END'
#include <cstdio>
extern "C" void each(int);
extern "C" void visit(int n) { std::printf("%d\n", n); if (n == 24) throw n; }
int main() { each(2); try { each(5); } catch (int) { std::puts("caught"); } }
END
gcc -shared each.s -o libeach.so
g++ main.cpp -L. -leach -o app
exits 0 scan --target libeach.so --json
json '.functions[] | select(.function == "each") | any(.regions[]; .loop and .offset == 14)'
target=(--target libeach.so --function each --region 14)
exits 0 show "${target[@]}"
has 'imul edi, edi, 4'
call=$(sed -n 's/.*live at \(exit[0-9]*\).*rdi.* rbx.*/\1/p; s/.*live at \(exit[0-9]*\).*ebx.*rdi.*/\1/p' out | head -n 1)
end=$(grep -o 'live at exit[0-9]*' out | grep -o 'exit.*' | grep -vx "$call")

printf '.intel_syntax noprefix\nf: sub ebx, 1; jz %s; lea edi, [rbx*8]; jmp %s\n' "$end" "$call" >good.s
sed 's/rbx\*8/rbx*4/' good.s >bad.s
exits 1 verify "${target[@]}" --rewrite bad.s
exits 0 verify "${target[@]}" --rewrite good.s --out proofs
mkdir fast
exits 0 replace --target libeach.so --proof proofs --output fast/libeach.so --force
[[ $(LD_LIBRARY_PATH=fast ./app) == "$(LD_LIBRARY_PATH=. ./app)" ]] || die "the patched library is wrong"
exits 0 check proofs --against fast/libeach.so --applied
