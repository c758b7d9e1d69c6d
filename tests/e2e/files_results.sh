#!/usr/bin/env bash
# --out holds one result for a function, loses no better one, and spares the user's files.
# shellcheck source=tests/e2e/windows.bash
source "$(dirname "$0")/windows.bash"

brief() { exits 0 search --cpu x86-64-v3 --engine emulated --threads 1 --iterations 1 --json "$@"; }
holds() { [[ $(cd "$1" && LC_ALL=C && echo *) == "$2" ]] || die "$1 holds $(ls "$1"), not $2"; }
easy_target
function_file best.s 'blsr eax, edi'
function_file worse.s 'lea eax, [rdi-1]; and eax, edi'

for name in low.{s,o,h,proof.json,evidence.json,checkpoint.json} low@0x4.proof.json; do
  rm -rf mine && mkdir mine && echo 'my own' >"mine/$name"
  echo 'unsigned low(unsigned x) { return x & (x - 1); }' >low.c
  rejects "would overwrite mine/$name" search --target low.c --out mine --time 1h
  holds mine "$name"
done
rm -r mine && mkdir mine && cp low.o mine/
rejects 'would overwrite mine/low.o' verify --target low.o --rewrite best.s --out mine

# A file that is included is an input, even an empty one or supo's own.
: >mine/low.s && rm mine/low.o
{ echo '.include "mine/low.s"' && cat best.s; } >including.s
rejects 'this run uses' verify --target low.o --rewrite including.s --out mine
exits 0 verify --target low.c --rewrite best.s --out made
echo '#include "made/low.h"' | cat - low.c >including.c
rejects 'made/low.h, which this run uses' search --target including.c --out made --time 1h

# A better result stays, with its evidence.
brief --target low.o --start-from best.s
cp -r supo-out first
brief --target low.o --start-from worse.s
json '.results[0] | .kept and .after.instructions == 1 and (.reason | test("kept .* proved again"))'
brief --target low.o --mode windows --no-keep-accesses
json '.results[0] | .kept and .mode == "function"'
brief --target low.o
diff -r -x .earlier first supo-out
exits 0 verify --target low.o --rewrite worse.s --cpu x86-64-v3 --out supo-out
has 'kept .*low.proof.json'
diff -r -x .earlier first supo-out

# One that does not hold for the new job is set aside, whether or not anything takes its place.
again() { rm -r supo-out && cp -r first supo-out; }
is_set_aside() {
  has "earlier result for low is now in supo-out/.earlier/low.1, .*$1" err
  cmp first/low.s supo-out/.earlier/low.1/low.s
  ! grep -qs blsr supo-out/* || die 'the earlier result is still there'
}
again && exits 0 search --target low.o --cpu x86-64-v2 --threads 1 --iterations 1
is_set_aside 'it needs bmi'
again && brief --target low.o --deny 'bls*' --start-from worse.s
is_set_aside 'it uses blsr'
exits 0 check supo-out
has '1 of 1 record'
again && jq '.rewrite.bytes = ["31c0c3"]' first/low.proof.json >supo-out/low.proof.json
brief --target low.o
is_set_aside 'it is wrong'
again && echo 'unsigned low(unsigned x) { return x + 1; }' | compile other.o -O2 -g
brief --target other.o
is_set_aside 'it is for other code'
holds supo-out '*'

echo 'void f(unsigned *p) { *p = 1; *p = 0; }' | compile pulse.o -O0 -g
function_file once.s 'mov dword ptr [rdi], 0'
exits 0 verify --target pulse.o --rewrite once.s --no-keep-accesses --out pulse
brief --target pulse.o --keep-accesses --out pulse
holds pulse '*'
function_file stores.s 'mov [rdi], esi; mov [rdi], edx; mov [rdi], ecx; call g'
search --target stores.s --mode windows --no-keep-accesses --out stores
has 'f: improved'
brief --target stores.s --mode windows --keep-accesses --out stores
holds stores '*'

# An edit to supo's own file is copied aside, and an object without supo's mark is still known.
again && echo '# my note' >>supo-out/low.s
brief --target low.o
has 'my note' supo-out/.earlier/low.1/low.s
again && sed -i '/\.comment\.supo/d' supo-out/low.s && as supo-out/low.s -o supo-out/low.o
brief --target low.o
cmp first/low.o supo-out/low.o

# Windows stay too, however the next search cuts them, until a better whole takes their place.
function_file long.s 'mov eax, edi; not eax; not eax; bswap eax; bswap eax; add eax, esi; xor eax, edx
  xor eax, edx'
function_file whole.s 'lea eax, [rdi+rsi]'
long=(--target long.s --signature 'int f(int a, int b, int c)' --objective size --out long)
search "${long[@]}" --mode windows --window-size 5
holds long 'f.o f.s f@0x0.evidence.json f@0x0.proof.json'
cp -r long windows
brief "${long[@]}" --mode windows --window-size 3
json '.results[0].reason | test("kept from an earlier run")'
diff -r -x .earlier windows long
brief "${long[@]}" --start-from whole.s
holds long 'f.evidence.json f.o f.proof.json f.s'
wasteful_loop f >loop.s
search --target loop.s --out loop
brief --target loop.s --out loop --mode function --without loops
json '.results[0] | .mode == "windows" and .windows[0].kept'

# A name that is taken during the search costs neither the file nor the result.
echo 'int main(int count, char **words) { return low(count); }' | cat low.c - | gcc -g -x c - -o app
search --target app --function low --out taken --capture './app; echo mine >taken/low.s'
has 'result for low is in taken/low.1' err
has '^mine$' taken/low.s
exits 0 replace --target app --proof taken --output app.fast

# Runs that write at once leave one whole result.
for round in 1 2 3; do
  for rewrite in best worse best worse; do
    "$SUPO" verify --target low.o --rewrite $rewrite.s --cpu x86-64-v3 --out "race$round" >/dev/null &
  done
  wait
  holds "race$round" 'low.o low.proof.json low.s'
  exits 0 check "race$round" --against "race$round/low.o"
  has 'has the rewrite'
  as "race$round/low.s" -o again.o && cmp again.o "race$round/low.o"
done
