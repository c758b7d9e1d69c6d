#!/usr/bin/env bash
# With a profile, the hot functions share one budget, hottest first.
# shellcheck source=tests/e2e/windows.bash
source "$(dirname "$0")/windows.bash"

for name in cold warm hot; do wasteful_loop $name; done >lib.s
gcc -shared -o lib.so lib.s
exits 0 scan --target lib.so --json
loop_of() { jq ".functions[] | select(.function == \"$1\").address + 2" out; }
python3 - "$(loop_of warm)" "$(loop_of hot)" <<'END'
import sys
from struct import pack
warm, hot = map(int, sys.argv[1:])
data = pack("<IHHIIQQQ8s", 1, 2, 48, 1, 1, 0, 1 << 16, 0, b"/lib.so")
data += b"".join(pack("<IHHQII", 9, 2, 24, at, 1, 1) for at in (warm, hot, hot, hot))
header = pack("<8s6Q48x", b"PERFILE2", 104, 80, 104, 80, 184, len(data))
open("perf.data", "wb").write(header + pack("<24xQ48x", 3) + data)
END

exits 0 search --target lib.so --profile perf.data --cpu x86-64-v3 --engine emulated --threads 1 --iterations 400k --without loops --json
json '[.results[] | .function, .share, .status] == ["hot", 0.75, "improved", "warm", 0.25, "improved"]'
json '[.results[].search.proposals] | add <= 400000'
exits 0 replace --target lib.so --proof supo-out/*.proof.json --output new.so
