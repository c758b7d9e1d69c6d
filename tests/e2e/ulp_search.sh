#!/usr/bin/env bash
# A polynomial loses terms under --fp ulp:N, and the result is called tested all the way to a program.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

cat >main.c <<'END'
#include <stdio.h>
#include <string.h>
float exp_poly(float);
int main(void) {
  for (int i = -500; i <= 500; i++) {
    float y = exp_poly(i / 500.0f);
    unsigned bits;
    memcpy(&bits, &y, sizeof bits);
    printf("%u\n", bits);
  }
}
END
gcc -O2 -g -c "$root/corpora/approximate.c" -o exp.o
gcc main.c exp.o -o app
loose=(--target exp.o --cpu x86-64-v2 --engine emulated --threads 1 --seed 1 --iterations 150k
  --assume 'x >= -1 && x <= 1' --fp ulp:20000)

rejects 'only tested.*--accept tested' search "${loose[@]}"
exits 0 search "${loose[@]}" --accept tested --out . --json
json '.results[0] | .verdict == "tested" and .after.instructions + 8 <= .before.instructions and
      .deviation.ulps > 0 and .deviation.ulps <= 20000'
has 'verdict: tested' exp_poly.s
has 'observed: differences of up to' exp_poly.s
has '"deviation"' exp_poly.proof.json

exits 1 check exp_poly.proof.json
has 'accept tested'
exits 0 check exp_poly.proof.json --accept tested
has tested
exits 1 replace --target exp.o --proof exp_poly.proof.json --output new.o
[[ ! -e new.o ]] || die "a result that is only tested was applied"
exits 0 replace --target exp.o --proof exp_poly.proof.json --output new.o --accept tested
has 'verdict +tested'

gcc main.c new.o -o app.new
paste <(./app) <(./app.new) |
  awk '{ d = $1 > $2 ? $1 - $2 : $2 - $1; if (d > most) most = d } END { exit !(most > 0 && most <= 20000) }' ||
  die "the patched program is not within the tolerance, or is unchanged"

sed 's/ulp:20000/ulp:2/' exp_poly.proof.json >tight.proof.json
exits 1 check tight.proof.json --accept tested
has 'refuted: .* off by'

easy_target
search --target low.o --fp ulp:4 --accept tested
has 'skipped: .*no floating-point result'
