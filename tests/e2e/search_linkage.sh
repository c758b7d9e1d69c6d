#!/usr/bin/env bash
# A result's files keep the target's binding, visibility and alignment, and say what they need.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

function_file low.s 'lea eax, [rdi-1]; and eax, edi; not esi; and eax, esi'

# keeps DECLARATION SYMBOL ALIGNMENT: for a whole function and for windows.
keeps() {
  local result
  echo "$1 unsigned f(unsigned x, unsigned y) { return x & (x - 1) & ~y; }" >f.c
  rm -rf whole windows
  exits 0 verify --target f.c --cflags -O0 --function f --rewrite low.s --out whole
  search --target f.c --cflags '-O1 -march=x86-64' --function f --mode windows --objective size \
    --out windows
  for result in whole windows; do
    gcc -c $result/f.s -o again.o
    for object in $result/f.o again.o; do
      readelf -sSW "$object" >out
      has "FUNC +$2 .* f$"
      has "\.text .* $3$"
    done
    if [[ $2 == *HIDDEN ]]; then has 'push\(hidden\)' $result/f.h; else lacks visibility $result/f.h; fi
    gcc -shared -Wall -Werror -include $result/f.h -x c /dev/null -x none $result/f.o -o f.so
    readelf -SW f.so >out
    lacks '\.comment\.supo'
  done
}
keeps '' 'GLOBAL +DEFAULT' 64
has 'needs: bmi' windows/f.s
has 'Needs: bmi' windows/f.h
keeps '__attribute__((visibility("hidden"), aligned(256)))' 'GLOBAL +HIDDEN' 256
keeps '__attribute__((visibility("protected")))' 'GLOBAL +PROTECTED' 64
keeps '__attribute__((weak, visibility("hidden")))' 'WEAK +HIDDEN' 64
keeps static 'GLOBAL +HIDDEN' 64

# Only the target's declaration says that this may be reached without the GOT.
echo 'extern int n __attribute__((visibility("hidden"))); int f(void) { return n; }' | compile n.o -O0 -fPIC -g
function_file n.s 'mov eax, [rip+n]'
exits 0 verify --target n.o --rewrite n.s --out n
echo 'int n;' | gcc -shared -fPIC -x c - -x none n/f.o -o n.so
