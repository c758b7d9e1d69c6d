#!/usr/bin/env bash
# One thread and --iterations give the same result and the same files every time.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

echo 'int f(int x, int y) { return x < y ? y - x : x ^ y; }' | compile f.o -O0 -g
for round in first second; do
  exits 0 search --target f.o --threads 1 --seed 7 --iterations 100k --engine emulated --json
  json '.results[0] | .status == "improved" and .speedup_is == "estimated"'
  jq 'del(.results[0].search | .seconds, .found_after, .proof_seconds)' out >supo-out/result.json
  mv supo-out "$round"
done
diff -r --exclude '*.evidence.json' first second
