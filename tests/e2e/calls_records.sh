#!/usr/bin/env bash
# A record holds its target's callees, and is stale once one of them changes.
# shellcheck source=tests/e2e/replace.bash
source "$(dirname "$0")/replace.bash"

cat >lib.c <<'END'
static unsigned bias = 3;
static __attribute__((noinline)) unsigned less(unsigned x) { return x - STEP; }
static __attribute__((noinline)) unsigned clear(unsigned x) { return (x & less(x)) + bias; }
unsigned low(unsigned x) { return clear(x) + 1; }
void set_bias(unsigned x) { bias = x; }
END
cat >main.c <<'END'
#include <stdio.h>
unsigned low(unsigned);
int main(void) { printf("%u %u %d %d %d\n", low(12), low(0x500), 1, 2, 3); }
END
gcc -O1 -g -DSTEP=1 -c lib.c
gcc -O1 -g -DSTEP=2 -c lib.c -o other.o
gcc -o app main.c lib.o
gcc -o other main.c other.o

prove lib.o low 'lea eax, [rdi-1]; and eax, edi; add eax, [rip+bias]; inc eax; ret'
jq -e '.target.callees | length == 2' low.proof.json >/dev/null || die "the callees are not stored"
exits 1 check low.proof.json --against app
has 'there is no gain'
exits 0 check low.proof.json --against app --force
exits 1 check low.proof.json --against other
has stale
refuses stale other low.proof.json

replace app low
same_output app app.new
exits 0 check low.proof.json --against app.new
replace lib.o low
gcc -o relinked main.c lib.o.new
same_output app relinked

# The rewrite is in place, but the source of what it stands for has moved on.
prove other.o low 'lea eax, [rdi-2]; and eax, edi; add eax, [rip+bias]; inc eax; ret'
cat >kept.s <<'END'
.intel_syntax noprefix
.type less, @function
less: lea eax, [rdi-1]; ret; .size less, .-less
.globl low; .type low, @function
low: lea eax, [rdi-2]; and eax, edi; add eax, [rip+bias]; inc eax; ret; .size low, .-low
.data; .type bias, @object; bias: .long 3; .size bias, 4
END
exits 1 check low.proof.json --against kept.s
has 'a callee has changed'

# Through the PLT, the loader may choose another function.
echo 'unsigned g(unsigned x) { return x; } unsigned f(unsigned x) { return g(x) + 1; }' >shared.c
gcc -O1 -fPIC -shared -o shared.so shared.c
function_file f.s 'lea eax, [rdi+1]'
exits 3 verify --target shared.so --function f --rewrite f.s
has 'not followed'

# A callee's volatile accesses count too.
compile volatile.o -O1 -g <<'END'
static __attribute__((noinline)) int peek(volatile int* p) { return *p; }
int f(int* p) { return peek(p) - peek(p); }
END
function_file f.s 'xor eax, eax'
exits 1 verify --target volatile.o --function f --rewrite f.s

compile easy.o -O0 -g <<'END'
static unsigned less(unsigned x) { return x - 1; }
unsigned f(unsigned x) { return x & less(x); }
END
search --target easy.o --function f --json
json '.results[0] | .verdict == "proved" and .after.instructions <= 2'
exits 0 check supo-out --against easy.o
