#!/usr/bin/env bash
# A record is compared with today's build.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

low='unsigned f(unsigned x) { return x & (x - 1); }'
compile first.o -O0 -g <<<"$low"
function_file rewrite.s 'lea ecx, [rdi-1]; mov eax, edi; and eax, ecx'
exits 0 verify --target first.o --rewrite rewrite.s --out proofs

# against STATUS FILE STATE OPTION...
against() {
  exits "$1" check proofs --against "$2" --json "${@:4}"
  json ".results[0].against == \"$3\""
}
compile moved.o -O0 -g <<<"int main(void) { return 0; } $low"
gcc moved.o -o program
against 0 moved.o target
against 0 program target
against 0 proofs/f.o applied
compile other.o -O0 <<<'int g(void) { return 1; }'
against 1 other.o missing

cp proofs/f.proof.json before
compile edited.o -O2 -g <<<"${low/- 1/- 2}"
against 1 edited.o changed --update
json '.results[0] | .verdict == "refuted" and (.reason | test("stale"))'
compile wider.o -O2 -g <<<'long f(long x) { return x & (x - 1); }'
against 1 wider.o changed --update
compile faster.o -O2 -g -fcf-protection <<<"$low"
against 1 faster.o changed --update
json '.results[0].reason | test("estimated to be faster")'
compile slower.o -O0 -g -fcf-protection -mno-red-zone <<<"$low"
against 0 slower.o changed
cmp before proofs/f.proof.json || die "the record was changed unasked"
against 0 slower.o changed --update
against 0 slower.o target

# Each contract is consistent in itself, but not with the file.
function_file narrow.s 'lea eax, [rdi-1]; and ax, di'
exits 0 verify --target first.o --rewrite narrow.s --live-out ax --out proofs
against 1 first.o target
json '.results[0].reason | test("stricter contract.*refuted")'

function_file alone.s 'lea eax, [rdi-1]; and eax, edi'
exits 0 verify --target alone.s --rewrite rewrite.s --signature 'int f(int x)' --out proofs
caller='.globl g; .type g, @function; g: mov ecx, edi; call f; add eax, ecx; ret; .size g, .-g'
{ cat alone.s && echo "$caller"; } >called.s
{ cat rewrite.s && echo "$caller"; } >broken.s
against 1 called.s target
against 1 broken.s applied
