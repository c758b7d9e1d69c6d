#!/usr/bin/env bash
# Under --fp real, a C function becomes a kernel that any of its callers can use.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

cat >layers.c <<'END'
#include <math.h>
void normalise(float *o, float *x, float *gain, int size) {
  float squares = 0;
  for (int i = 0; i < size; i++) squares += x[i] * x[i];
  float scale = 1 / sqrtf(squares / size + 1e-5f);
  for (int i = 0; i < size; i++) o[i] = gain[i] * (scale * x[i]);
}
float shares(float *x, int size) {
  float top = x[0], total = 0;
  for (int i = 1; i < size; i++) if (x[i] > top) top = x[i];
  for (int i = 0; i < size; i++) total += x[i] = expf(x[i] - top);
  for (int i = 0; i < size; i++) x[i] /= total;
  return total;
}
void swap(long n, float *a, float *b) {
  for (long i = 0; i < n; i++) { float old = a[i]; a[i] = b[i] > 0 ? b[i] : tanhf(b[i]); b[i] = old; }
}
void shared(volatile float *x, int n) { for (int i = 0; i < n; i++) x[i] = expf(x[i]); }
void sine(float *x, int n) { for (int i = 0; i < n; i++) x[i] = sinf(x[i]); }
void running(float *x, int n) { for (int i = 1; i < n; i++) x[i] += x[i - 1]; }
void odd_one(float *x, int n) { for (int i = 0; i < n; i++) x[i] *= i == 1000 ? 3 : 2; }
void odd_length(float *x, int n) { for (int i = 0; i < n; i++) x[i] *= n == 2 ? 3 : 2; }
void gaps(float *o, float *x) { for (int i = 0; i < 16; i++) o[i] = expf(x[2 * i]); }
void two(float *x, int n, int m) { for (int i = 0; i < n * m; i++) x[i] = expf(x[i]); }
END
real=(--target layers.c --fp real --cpu x86-64-v3 --function)
rejects 'another thread' show "${real[@]}" shared
rejects "calls 'sinf'" show "${real[@]}" sine
rejects 'leaves part of .x. alone' show "${real[@]}" gaps
rejects 'one integer argument' show "${real[@]}" two
for name in running odd_one odd_length; do rejects 'cannot read' show "${real[@]}" $name; done
easy_target
rejects 'numpy or C source' search --target low.o --fp real

for name in normalise shares swap; do
  exits 0 search "${real[@]}" $name --iterations 10 --json
  json '.results[0] | .status == "improved" and .verdict == "proved"'
done
jq '(.specification.nodes[] | select(.op == "divide")).op = "add"' supo-out/normalise.proof.json >changed.proof.json
exits 1 check changed.proof.json
jq --slurpfile other supo-out/swap.proof.json '.target = $other[0].target' supo-out/shares.proof.json >changed.proof.json
exits 1 check changed.proof.json
exits 0 verify "${real[@]}" normalise --rewrite layers.c --cflags -fno-math-errno
has 'no result overlaps'

cat >main.c <<'END'
#include <stdlib.h>
#include <string.h>
#define normalise old_normalise
#define shares old_shares
#define swap old_swap
#include "layers.c"
#undef normalise
#undef shares
#undef swap
#include "supo-out/normalise.h"
#include "supo-out/shares.h"
#include "supo-out/swap.h"
float a[400], b[400];
void compare(float x, float y) { if (!(fabsf(x - y) <= 1e-5f * (1 + fabsf(y)))) abort(); }
void compare_and_refill(void) {
  for (int i = 0; i < 400; i++) compare(a[i], b[i]), a[i] = b[i] = rand() % 999 / 99.f - 5;
}
int main(void) {
  for (int n = -1; n < 100; n++)
    for (int o = 0; o < 220; o += o % 100 < 3 ? 1 : 49) {
      compare_and_refill(), normalise(a + o, a + 101, a + 300, n), old_normalise(b + o, b + 101, b + 300, n);
      compare_and_refill(), compare(shares(a + o, n), old_shares(b + o, n));
      compare_and_refill(), swap(n, a + o, a + 101), old_swap(n, b + o, b + 101);
    }
}
END
gcc -O1 -Wall -Werror main.c supo-out/*.o -lm -o main
exits 0 check supo-out --against main
if grep -qw avx2 /proc/cpuinfo; then ./main || die 'a kernel differs from its target'; fi
