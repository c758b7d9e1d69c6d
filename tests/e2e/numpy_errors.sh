#!/usr/bin/env bash
# What cannot be traced is refused with its line, and a wrong kernel is refuted.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

define() { printf 'import numpy as np\ndef f(x: "%s") -> "f32[n]":\n    %s\n' "${2:-f32[n]}" "$1" >f.py; }
refuses() { define "${@:2}" && rejects "$1" show --target f.py; }

refuses 'f.py:3: .sort. is not supported' 'return np.sort(x)'
refuses 'f.py:3: .sin. is not supported' 'return np.sin(x)'
refuses 'f.py:3: a branch on data' 'return x if x.sum() > 0 else -x'
refuses 'f.py:3: .*two run-time axes' 'return (x[:, None] * x).sum(0)'
refuses 'f.py:3: .*overflow int8' 'return (x * x).astype(np.float32)' 'i8[n]'
refuses 'f.py:2: .*no real number' 'return np.where(x > 0, x, -np.inf)'
refuses 'f.py:3: NameError' 'return y'
refuses 'f.py:3: ' 'return x +'
refuses 'f.py:2: .*annotation' 'return x' 'float[n]'
refuses 'f.py:2: the result is of shape' 'return x.sum()'
refuses 'in place' 'y = x * 2; z = y[:]; y *= 1.00001; return z'
refuses 'in place' 'y = x * 2; np.minimum(y, 6, out=y); return y'
refuses 'other results' 'return x * np.random.rand()'
refuses 'f.py:3: .*of type bool' 'return ((x > 1) + (x > 2)) * x'
refuses 'f.py:3: .*of type uint8' 'return np.where(x > 3, x, 0) * 2' 'u8[n]'

define 'print("hello"); return 2 * x'
rejects 'no function .g.' show --target f.py --function g
rejects 'does not apply' search --target f.py --objective size
rejects 'no length of f' search --target f.py --size m=4

grep -qw avx2 /proc/cpuinfo || exit 0
kernel() { echo "void f(float *restrict out, const float *x, unsigned long n) { for (unsigned long i = 0; $1; i++) out[i] = 2 * x[i]; }" >f.c; }
kernel 'i < n' && exits 0 verify --target f.py --rewrite f.c --measure --out records
has 'numpy .* takes'
exits 0 check records
kernel 'i <= n' && exits 1 verify --target f.py --rewrite f.c
has 'outside its arrays'
kernel 'i < n && i < 5000' && exits 3 verify --target f.py --rewrite f.c

# What is only part of a log, or is undefined for one element, does not stop a search.
for formula in 'np.log(abs(x))' 'np.log(x + 1e-8)' 'np.log(np.maximum(x, 1e-12))' 'x / (x.max() - x.min())' \
  '(x - x.mean()) / np.sqrt(x.var() + 1e-12)'; do
  define "return $formula"
  exits 0 search --target f.py --cpu x86-64-v3 --iterations 1
done
