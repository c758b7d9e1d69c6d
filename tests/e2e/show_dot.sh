#!/usr/bin/env bash
# show --dot draws the blocks and edges of any function, modelled or not.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

edges() { [[ $(grep -Eo 'b[0-9]+ -> b[0-9]+' out | tr -d ' b' | xargs) == "$1" ]] || die "not the edges $1"; }

function_file f.s 'test edi, edi; je 2f; nop; 1: call puts; dec ebx; jne 1b; 2: cpuid'
exits 0 show --target f.s --dot
edges '0->1 0->2 1->1 1->2'
has '"  call puts\\l"'
has '"  jn[ez] 0x5\\l"'
rejects 'two formats' show --target f.s --dot --json

compile switch.o -O2 <<'END'
void a(void), b(void), c(void), d(void), e(void);
void f(int x) { switch (x) { case 0: a(); case 1: b(); case 2: c(); case 3: d(); case 4: e(); } }
END
exits 0 show --target switch.o --dot
[[ $(grep -c royalblue out) == 5 ]] || die "not an edge for each case"

echo 'void g(); int f() { try { g(); } catch (...) { return 1; } return 0; }' | g++ -O2 -c -x c++ -o throw.o -
exits 0 show --target throw.o --dot
has 'style=dashed'
has 'call __cxa_begin_catch'
