#!/usr/bin/env bash
# With no model, a search vectorises a loop of any length and packs straight-line code. The patched
# program prints the same.
# shellcheck source=tests/e2e/replace.bash
source "$(dirname "$0")/replace.bash"

cat >kernels.c <<'END'
#include <stddef.h>
#include <stdint.h>
void differences(size_t n, uint8_t *restrict out, const uint8_t *restrict in) {
  for (size_t i = 0; i < n; i++) out[i] = in[i + 1] - in[i];
}
void swap_nibbles(uint8_t *restrict out, const uint8_t *restrict in) {
  for (int i = 0; i < 16; i++) out[i] = in[i] << 4 | in[i] >> 4;
}
END
cat >main.c <<'END'
#include <stdint.h>
#include <stdio.h>
void differences(size_t, uint8_t *, const uint8_t *);
void swap_nibbles(uint8_t *, const uint8_t *);
int main(void) {
  static uint8_t in[300], out[300];
  for (unsigned i = 0; i < 300; ++i) in[i] = i * i * 2654435761u >> 13;
  for (unsigned n = 0; n < 200; ++n) {
    differences(n, out, in + n % 7);
    swap_nibbles(out + 250, in + n);
    for (unsigned i = 0; i < 300; ++i) printf("%02x", out[i]);
  }
}
END
gcc -O2 -fno-tree-vectorize -g main.c kernels.c -o app
brief=(--target app --cpu x86-64-v2 --engine emulated --threads 1 --iterations 1k --json)

for function in differences swap_nibbles; do
  exits 0 search "${brief[@]}" --function $function
  json '.results[0] | .verdict == "proved" and .speedup > 3 and any(.after.listing[]; contains("xmm"))'
  exits 0 search "${brief[@]}" --function $function --without loops,pack --out without
  json '.results[0] | .speedup < 3'
done
exits 0 replace --target app --proof supo-out --output app.new
same_output app app.new
exits 0 check supo-out --against app.new
rejects 'vectors' search "${brief[@]}" --without vectors
