#!/usr/bin/env bash
# A second run-time length counts rows, which must not depend on each other.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

refuses() {
  printf 'import numpy as np\ndef f(x: "f32[m, n]") -> "%s":\n    return %s\n' "${3:-f32[m, n]}" "$2" >f.py
  rejects "$1" show --target f.py
}
refuses 'must not depend on each other' 'x - x.sum(axis=0)'
refuses 'must not depend on each other' 'x / x.max()'
refuses 'only in a shape' 'x / x.shape[0]'
refuses 'only fixed axes' 'x[::-1]'
refuses 'two run-time axes' '(x @ x.T) @ x'
refuses 'first axis of every result' 'x.sum()' f32

cat >spec.py <<'END'
def mix(w: "f32[n, 2, 3]", x: "f32[m, n]", a: "f32[m]", b: "f32[m, 6]", c: "i8[6]", s: "f32",
        k: "i32") -> ("f32[m, 6]", "f32[m, n]"):
    product = (x[:, :, None, None] * w).sum(axis=1)
    return product.reshape(x.shape[0], 6) * s + b * c, x * a[:, None] + k
END
exits 0 search --target spec.py --cpu x86-64-v3 --iterations 10 --size m=4 --size n=64
has 'size_t n, size_t m'
echo '#include "supo-out/mix.h"
int main(void) { mix(0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0); }' | gcc -x c - -x none supo-out/mix.o -o main
./main
exits 0 check supo-out --against main

grep -qw avx2 /proc/cpuinfo || exit 0
python=python3
$python -c 'import numpy' 2>/dev/null || python=/usr/bin/python3
PYTHONPATH=supo-out $python - <<'END'
import numpy as np, mix, spec
random = np.random.default_rng(1)
for m, n in [(1, 1), (5, 37), (40, 3)]:
    floats = [random.normal(size=it).astype(np.float32) for it in [(n, 2, 3), (m, n), m, (m, 6)]]
    arguments = [*floats, np.arange(6, dtype=np.int8), 0.5, -3]
    for got, wanted in zip(mix.mix(*arguments), spec.mix(*arguments)):
        assert got.shape == wanted.shape and np.allclose(got, wanted, atol=1e-4)
END
