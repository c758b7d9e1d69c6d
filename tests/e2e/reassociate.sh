#!/usr/bin/env bash
# Under --fp reassociate, a compiler's -ffast-math is proved, and a lost term is refuted.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

source_file=$root/corpora/loops.c
compile plain.o -g -O2 -march=x86-64-v3 <"$source_file"
compile fast.o -O3 -ffast-math -march=icelake-server <"$source_file"
sed 's/i < 32; i++/i < 31; i++/; s/d < 8; d++/d < 7; d++/' "$source_file" |
  compile short.o -O3 -ffast-math -march=x86-64-v3

for function in dot32 mla_scores; do
  pair=(--target plain.o --function "$function" --json)
  exits 1 verify "${pair[@]}" --rewrite fast.o
  exits 0 verify "${pair[@]}" --rewrite fast.o --fp reassociate
  json '.assumptions | join(" ") | test("rounding.*sign of a zero.*NaN.*infinity")'
  exits 1 verify "${pair[@]}" --rewrite short.o --fp reassociate
done
