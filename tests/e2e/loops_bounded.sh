#!/usr/bin/env bash
# A loop of any length goes through search, replace and check, and is called bounded at every step.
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

search "${target[@]}" --mode function --bound 8 --json
json '.results[0] | .status == "unchanged" and (.reason | contains("--accept bounded"))'

search "${target[@]}" --accept bounded --bound 8 --json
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
