#!/usr/bin/env bash
# The model is shown C source, and is named as the origin of what it finds.
# shellcheck source=tests/e2e/llm.bash
source "$(dirname "$0")/llm.bash"

cat >ones.c <<'END'
static inline unsigned ones(unsigned x) {
  unsigned low_bit = x & 1, next_bit = x >> 1 & 1;
  return low_bit + next_bit + (x >> 2 & 1);
}
END
assembly count 'and edi, 7; popcnt eax, edi; ret'
serve count
ask --target ones.c --objective size
sent '.[0].body.messages | tostring | test("low_bit \\+ next_bit")'
json '.results[0] | .origin.kind == "model" and .compilers.best.instructions > .after.instructions'
