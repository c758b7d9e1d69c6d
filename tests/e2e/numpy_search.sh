#!/usr/bin/env bash
# From numpy to a kernel that C and Python can call, and whose record is proved again.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

cat >spec.py <<'END'
import numpy as np
def scaled(x: "f32[3, n]", gain: "f32[n]", eps: "f32") -> ("f32[3, n]", "f32[3]"):
    size = np.sqrt((x * x).mean(axis=-1, keepdims=True) + eps)
    return x / size * gain, size[:, 0]
END
tune() { exits 0 search --target spec.py --cpu x86-64-v3 --iterations 20 "$@"; }
tune --json
json '.results[0] | .status == "improved" and .verdict == "proved"'
has 'bytes of stack' supo-out/scaled.h
exits 0 show --target supo-out/scaled.proof.json
has 'sum %[0-9]+ over i0'
exits 0 verify --target spec.py --rewrite supo-out/scaled.s
PATH=/nowhere exits 0 check supo-out --against supo-out/scaled.o

if grep -qw avx2 /proc/cpuinfo; then
  has '<svg' supo-out/scaled.roofline.svg
  python=python3
  $python -c 'import numpy' 2>/dev/null || python=/usr/bin/python3
  PYTHONPATH=supo-out $python - <<'END'
import numpy as np, scaled, spec
x = np.random.default_rng(1).normal(size=(1003, 3)).astype(np.float32).T
for got, wanted in zip(scaled.scaled(x, x[0], 0.5), spec.scaled(x, x[0], 0.5)):
    assert np.allclose(got, wanted, rtol=1e-4)
for wrong in [(x, x[0, 1:]), (x[1:], x[0]), (x.astype(float), x[0]), (x[:, :0], x[0, :0])]:
    try:
        scaled.scaled(*wrong, 0.5)
    except (TypeError, ValueError):
        continue
    raise SystemExit("a wrong argument was taken")
END
fi
echo '#include "supo-out/scaled.h"
int main(void) { float x[3] = {1, 2, 3}, out[3], size[3]; scaled(out, size, x, x, 0, 1); }' >main.c
gcc -Wall -Werror main.c supo-out/scaled.o -o main
exits 0 check supo-out --against main

# Other commands pass over it.
rejects 'record of a kernel' report supo-out --output report.html
easy_target
search --target low.o
exits 0 replace --target low.o --proof supo-out --output fast.o
exits 0 report supo-out --output report.html
exits 0 check supo-out
has '2 of 2 records hold'
exits 0 show --target spec.py --prompt
has 'void scaled'

# A record that has been changed does not hold.
for change in '.specification.nodes[1].op = "add"' '.stack_bytes = 0' '.assumptions = []' '.features = []'; do
  jq "$change" supo-out/scaled.proof.json >changed.proof.json
  exits 1 check changed.proof.json
done
jq '.specification.nodes[0].outer = [9]' supo-out/scaled.proof.json >changed.proof.json
exits 2 check changed.proof.json
has 'reaches outside an array'
exits 0 check "$root/tests/samples/kernel1.proof.json"

# Nothing of the user's is overwritten, and the kernel of another specification is kept.
cp spec.py scaled.py
rejects 'scaled.py' search --target scaled.py --out . --iterations 1
sed -i 's/+ eps/+ 2 * eps/' spec.py
tune
exits 0 check supo-out/scaled.earlier*
