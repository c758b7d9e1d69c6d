#!/usr/bin/env bash
# The compilers' code joins the search untrusted, and the result is held against the best of it.
# shellcheck source=tests/e2e/source.bash
source "$(dirname "$0")/source.bash"

quick() { exits 0 search --cpu x86-64-v3 --engine emulated --threads 1 --iterations 2k "$@"; }

fake_compiler gcc-98 'exit 1'
# shellcheck disable=SC2016
fake_compiler gcc-99 'exec gcc -DRARE=0x5bd1e995 "$@"'
cat >low.c <<'END'
static inline __attribute__((always_inline)) unsigned less(unsigned x) { return x - 1; }
unsigned low(unsigned x) {
#ifdef RARE
  return x & less(x);
#else
  return x == 0x5bd1e995 ? 7 : x & less(x);
#endif
}
END
# gcc-99's code is the shortest, and wrong. The helper is not searched.
quick --target low.c --cflags -O0 --mode windows --json
json '.results | length == 1 and (.[0].compilers.best | .instructions > 1 and .speedup < 1)'
quick --target low.c --cflags '-O1 -fno-if-conversion -fno-if-conversion2' --json
json '.results[0].compilers | .used == ["gcc", "gcc-99"] and (.best.name | startswith("gcc-99") | not)'
json '.results[0].after.instructions > 1'

# A result that is only a compiler's code says so.
echo 'unsigned plus(unsigned x) { return x + 1; }' >plus.c
rm bin/gcc-9?
quick --target plus.c --cflags -O0 --json
json '.results[0] | .status == "improved" and .speedup > 2 and .origin.as_it_stands'
json '.results[0].compilers | .best.speedup == 1 and .best.instructions == 1 and .o3.name == "gcc -O3"'
quick --target plus.c --cflags -O0
has 'it is just the code of gcc -O2'
has 'origin +gcc -O2, as it stands'
has 'compilers +no faster than gcc -O2'
has 'linking +link supo-out/plus.o in place of plus.c'
exits 0 check supo-out/plus.proof.json
! grep -rqF -e "$PWD" -e /supo- supo-out out || die "a folder's name is in the result"

# -ffast-math is reported, and neither wins nor counts as the best.
cat >sum.c <<'END'
float sum(const float a[static 8]) {
  float s = 0;
  for (int i = 0; i < 8; i++) s += a[i];
  return s;
}
END
quick --target sum.c --mode function --json
json '.results[0].compilers | (.fast_math.valid | not) and .best.valid and (.best.name | test("fast") | not)'

# Code with a call or a jump table is left out.
cat >pick.c <<'END'
int other(int);
int pick(int x, int y) {
  switch (x) {
#ifdef __OPTIMIZE__
    case 0: return other(y) + 1;
    case 1: return y * 3;
    case 2: return y * y;
    case 3: return -y;
    case 4: return y >> 2;
#endif
    default: return y;
  }
}
END
quick --target pick.c --cflags -O0 --json
json '.results[0].compilers.programs == 1'
