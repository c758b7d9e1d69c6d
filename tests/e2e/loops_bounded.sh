#!/usr/bin/env bash
# With --bound, a loop of any length goes through search, replace and check, and is called
# bounded at every step.
# shellcheck source=tests/e2e/replace.bash
source "$(dirname "$0")/replace.bash"

cat >total.s <<'END'
.intel_syntax noprefix
.globl total
.type total, @function
total: xor eax, eax
  test rsi, rsi
  jz 2f
1: mov ecx, [rdi]
  mov edx, ecx
  imul edx, edx, 1
  add eax, edx
  add rdi, 4
  dec rsi
  jnz 1b
2: ret
.size total, .-total
.section .note.GNU-stack,"",@progbits
END
cat >main.c <<'END'
#include <stdio.h>
unsigned total(const unsigned*, unsigned long);
int main(void) {
  static unsigned words[5000];
  for (unsigned i = 0; i < 5000; ++i) words[i] = i * 2654435761u;
  for (unsigned n = 0; n < 5000; n += 333) printf("%u\n", total(words, n));
}
END
gcc -o app main.c total.s
target=(--target total.s --signature 'unsigned total(const unsigned* words, unsigned long n)')
covers='all inputs with n from 0 to 9'

brief=(--cpu x86-64-v3 --engine emulated --threads 1 --iterations 2k --seed 3 --testcases 8 --bound 8 --without all --json)
exits 0 search "${target[@]}" "${brief[@]}" --mode function
json '.results[0] | .status == "unchanged" and (.reason | contains("--accept bounded"))'

exits 0 search "${target[@]}" "${brief[@]}" --accept bounded
json ".results[0] | .verdict == \"bounded\" and .bound == 8 and .covers == \"$covers\""
json '.results[0] | .search.candidates.proved == 0 and all(.after.listing[]; contains("imul") | not)'
has "verdict: bounded .*$covers" supo-out/total.s
record=supo-out/total.proof.json

refuses 'accept bounded' app $record
refuses 'accept bounded' app $record --accept tested
exits 0 replace --target app --proof $record --output app.new --accept bounded --force
has 'verdict +bounded'
has "covers +$covers"
same_output app app.new

exits 1 check $record
exits 0 check $record --accept bounded --against app.new --junit report.xml
has "bounded .*$covers.*has the rewrite"
has "bounded .*$covers" report.xml
lacks proved

for claim in '.verdict = "proved"' '.verdict = "tested"'; do
  jq "$claim" $record >edited.proof.json
  exits 1 check edited.proof.json --accept bounded --accept tested
  refuses 'record' app edited.proof.json --accept bounded --accept tested
done
for claim in '.covers = "all inputs"' '.bound = 4'; do
  jq "$claim" $record >edited.proof.json
  exits 1 check edited.proof.json --accept bounded
done

# verify writes a bounded result only if asked to, and then with the highest bound that is cheap.
sed 's/^total:/& mov r8, rsi;/; s/^2:/& cmp r8, 100000; cmove rbx, r8;/' total.s >late.s
exits 3 verify "${target[@]}" --rewrite late.s --out by-hand --timeout 20
has 'unknown: .*loop at offset.*--accept bounded'
[[ ! -e by-hand ]] || die "a bounded rewrite was written unasked"
exits 3 verify "${target[@]}" --rewrite late.s --out by-hand --accept bounded --json
json '.bound > 16 and .covers == "all inputs with n from 0 to \(.bound + 1)"'
exits 0 check by-hand --accept bounded

function_file list.s 'jmp 2f; 1: shl dword ptr [rdi], 1; mov rdi, [rdi+8]; 2: test rdi, rdi; jnz 1b'
exits 3 verify --target list.s --rewrite list.s --signature 'void f(void* head)' --bound 4
has 'covers .*a list for up to [34] nodes'
function_file text.s 'mov rax, rdi; 1: inc rax; cmp byte ptr [rax-1], 0; jne 1b'
exits 3 verify --target text.s --rewrite text.s --signature 'char* f(char* s)' --bound 4
has 'covers .*up to 4 elements of s'
