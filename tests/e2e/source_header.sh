#!/usr/bin/env bash
# The header stands alone in C and C++, and the advice on linking works.
# shellcheck source=tests/e2e/source.bash
source "$(dirname "$0")/source.bash"

quick() { exits 0 search --cpu x86-64-v2 --engine emulated --threads 1 --iterations 2k --cflags -O0 "$@"; }

cat >types.h <<'END'
#include <stdbool.h>
#include <stdint.h>
enum { COUNT = 2 };
#pragma pack(push, 1)
typedef struct cell { bool flag; uint32_t values[COUNT]; struct cell *next; } cell;
#pragma pack(pop)
typedef double unrelated;
END
cat >k.c <<'END'
#include "types.h"
static inline __attribute__((always_inline))
bool get(const cell *restrict this, uint32_t out[static restrict COUNT]) {
  out[1] = this->values[1];
  return this->flag;
}
uint32_t first(cell *c, int n, int m[n][n]) { return c->values[0]; }
static int counter;
int next(void) { return ++counter; }
END
quick --target k.c
has 'replace the definition of get in k.c with its prototype from supo-out/get.h, and link supo-out/get.o'
has "it uses 'counter', which is static in k.c"
has 'Requires: out points to 8 writable bytes' supo-out/get.h
has 'Floating point: exact' supo-out/get.h
lacks unrelated supo-out/get.h

cat >main.c <<'END'
#include "supo-out/first.h"
#include "supo-out/get.h"
int main(void) {
  cell c = {true, {5, 7}, 0};
  uint32_t out[COUNT];
  int m[1][1] = {{0}};
  return !(get(&c, out) && out[1] == 7 && first(&c, 1, m) == 5);
}
END
for language in c c++; do
  gcc -Wall -Wextra -Werror -x "$language" main.c -x none supo-out/{get,first}.o -o main
  ./main || die "the result is wrong in $language"
done

quick --target k.c --function first --assume 'n > 0' --json
json '.results[0].files.header == "supo-out/first.h"'
has 'Requires: n > 0' supo-out/first.h

echo '// Mine.' >get.h
rejects 'would overwrite ./get.h' search --target k.c --function get --out .
