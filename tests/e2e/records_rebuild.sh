#!/usr/bin/env bash
# A record outlives a rebuild, and check and replace agree about it.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

cat >app.c <<'END'
#include <stdio.h>
__attribute__((noipa)) unsigned f(unsigned x) { return (x & 0xff00u) | (x & LOW); }
__attribute__((noipa)) unsigned g(unsigned x) { return x & (x - 1); }
int main(int n, char **v) { printf("%u %u\n", f(n * 0x12345), g(n * 12)); return !v; }
END
gcc -O0 -g -DLOW=0xff app.c -o app
function_file f.s 'movzx eax, di'
function_file g.s 'lea eax, [rdi-1]; and eax, edi'
exits 0 verify --target app --function f --rewrite f.s --out proofs
exits 0 verify --target app --function g --rewrite g.s --out proofs

rejects '--applied needs --against' check proofs --applied
exits 1 check proofs --against app --applied
has 'not applied: app has the target'

# Other code that does the same.
gcc -O0 -g -fcf-protection -DLOW=0xff app.c -o same
exits 0 check proofs --against same
exits 0 replace --target same --proof proofs --output same.fast
has 'proved against the new code'
[[ $(./same.fast) == "$(./same)" ]] || die "the patched program is wrong"

# Other code that does not.
gcc -O0 -g -DLOW=0x7f app.c -o other
exits 1 check proofs --against other
exits 1 replace --target other --proof proofs --output other.fast
[[ ! -e other.fast ]] || die "a refusal wrote a file"
exits 0 replace --target other --proof proofs --output other.fast --skip-stale --json
json '[.results[] | [.function, .status]] == [["g", "replaced"], ["f", "skipped"]]'
[[ $(./other.fast) == "$(./other)" ]] || die "the patched program is wrong"
exits 0 check proofs/g.proof.json --against other.fast --applied
exits 0 replace --target other --proof proofs/f.proof.json --output copy --skip-stale
[[ $(./copy) == "$(./other)" ]] || die "the copy is wrong"

# Neither the old DWARF nor the old --signature speaks for new code.
echo 'T sum(T a, T b) { return a + b; }' >sum.c
gcc -O0 -g -DT=unsigned -c sum.c -o narrow.o
gcc -O0 -DT='unsigned long' -c sum.c -o wide.o
function_file sum.s 'lea eax, [rdi+rsi]'
for declared in '' '--signature=unsigned sum(unsigned, unsigned)' --live-out=eax; do
  rm -rf sums
  exits 0 verify --target narrow.o --rewrite sum.s --out sums ${declared:+"$declared"}
  exits 1 replace --target wide.o --proof sums --dry-run
  exits 1 check sums --against wide.o
done

# What was assumed of one static function says nothing of another with its name.
echo 'static unsigned wrap(unsigned x) { return x % N; } unsigned F(unsigned x) { return wrap(x); }' >wrap.c
gcc -O0 -g -DN=10 -DF=a -c wrap.c -o a.o
function_file same.s 'mov eax, edi'
exits 0 verify --target a.o --function wrap --rewrite same.s --assume 'x < 10' --out wraps
cp wrap.c other.c
gcc -O0 -g -DN=5 -DF=a -c wrap.c -o a.o
for modulus in 10 77; do
  gcc -O0 -g -DN=$modulus -DF=b -c other.c -o b.o
  gcc -shared b.o a.o -o both.so
  rm -f both.a && ar rc both.a a.o b.o
  for file in both.so both.a b.o; do
    exits 1 replace --target $file --proof wraps --dry-run
    exits 1 check wraps --against $file
  done
done

# The rule of the manual.
cat >Makefile <<'END'
built: built.original $(wildcard proofs/*.proof.json)
	$(SUPO) replace --target $< --proof proofs --output $@
built.original: app.c
	$(CC) -g -DLOW=0xff $^ -o $@
END
make -s SUPO="$SUPO" >out 2>err || die "make failed"
exits 0 check proofs --against built --applied
