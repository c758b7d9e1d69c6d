#!/usr/bin/env bash
# The contract of C source comes from its prototype, whatever the spelling.
# shellcheck source=tests/e2e/source.bash
source "$(dirname "$0")/source.bash"

mkdir src
cat >src/k.c <<'END'
#include <stdint.h>
#define IN(name, count) const real name[static restrict count]
enum { ROWS = 3 };
typedef float real;
struct __attribute__((packed)) pair { char tag; int value; };
int shadow(int a[static 99]);
__attribute__((noinline)) real /* ( */ sum(IN(m, ROWS)[2], // )
                                           real *out, uint8_t key[static sizeof(long)], int plain[4]) {
  return *out = m[0][0] + key[0] + plain[0];
}
int second(struct pair p[static WIDTH]) { return p[1].value; }
static inline int twice(int x[static 2]) { return 2 * x[0]; }
static int helper(int x) { return x + 1; }
inline int (wrapped)(int x) { return helper(x); }
struct pair by_value(struct pair p, int a[static 2]) { p.tag = a[0]; return p; }
int last(unsigned n, const int p[static n]) { return p[n - 1]; }
int global;
int mixed(int n, int p[static n * global], int q[static ROWS]) { return p[0] + q[0]; }
int twin(int n, int *p, int q[static 2]) { return p[0] + q[0]; }
float fused(float a, float b, float c) { return a * b + c; }
END
show() { exits 0 show --target src/k.c --cpu x86-64-v3 --cflags "'-DWIDTH=1 + 1'" --function "$@"; }

show sum
has 'inputs: m \(rdi, restrict, 24 readable bytes\), out \(rsi\), key \(rdx, 8 writable bytes\), plain \(rcx\)'
show second
has 'inputs: p \(rdi, 10 writable bytes\)'
show twice
has 'inputs: x \(rdi, 8 writable bytes\)'
show helper
has 'outputs: eax '
show wrapped
has 'inputs: x \(edi\)'
show by_value
lacks 'writable'
show last
has 'p\[static n\]'
show mixed
has 'p \(rsi\), q \(rdx, 12 writable bytes\)'
show twin
has 'q \(rdx, 8 writable bytes\)'
show sum --signature 'float sum(float *m)'
has 'inputs: m \(rdi\)$'
show fused
lacks vfmadd
exits 0 show --target src/k.c --cpu x86-64-v3 --cflags '-DWIDTH=2 -ffp-contract=fast' --function fused
has vfmadd
[[ $(ls -A src) == k.c ]] || die "something was written beside the source"

# Either side of a proof may be source, and only a declared array is free to read.
echo 'int f(const int p[static 2], int c) { return c ? p[1] : 0; }' >declared.c
echo 'int f(const int p[2], int c) { return c ? p[1] : 0; }' >undeclared.c
echo 'static int f(const volatile int *p, int c) { return p[1] & -(c != 0); }' >eager.c
exits 0 verify --target declared.c --rewrite eager.c
exits 1 verify --target undeclared.c --rewrite eager.c
exits 0 run --target declared.c --arg '[5,7]' --arg 1
has 'eax = .*7'

# A compiler that does not know the processor still gets its extensions.
# shellcheck disable=SC2016
fake_compiler old 'case $1 in -march=znver4) echo "error: bad value '\''znver4'\''"; exit 1;; esac; exec gcc "$@"'
echo 'int f(unsigned x) { return __builtin_popcount(x); }' >count.c
exits 0 show --target count.c --cc old --cpu znver4
has popcnt

printf 'static int f(void) {\n  return y;\n}\n' >bad.c
rejects "cc cannot compile bad.c: .*bad.c:2:10: error: 'y' undeclared" show --target bad.c
rejects 'missing.c' show --target missing.c
rejects "cannot run 'nocc'" show --target count.c --cc nocc
rejects 'never closed' show --target count.c --cflags '"-DX'
rejects 'takes no source' scan --target count.c
