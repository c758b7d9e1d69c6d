#!/usr/bin/env bash
# A model's program is proved, refuted or repaired like any other.
# shellcheck source=tests/e2e/llm.bash
source "$(dirname "$0")/llm.bash"

# Wrong for one input in four billion, which the next prompt names.
assembly wrong 'blsr eax, edi; cmp edi, 0x5bd1e995; cmove eax, edi; ret'
serve wrong
ask --llm-max-requests 2
json '.results[0] | .status == "unchanged" and .llm.programs > 0 and .search.candidates.refuted > 0'
sent '.[1].body.messages[-1].content | test("5bd1e995|1540483477")'
test ! -e supo-out/low.s

# Right but for one operand. It is of no use until random moves have repaired it.
compile bits.o -O2 -g <<'END'
unsigned parity(unsigned x, unsigned y) {
  x ^= y, x ^= x >> 16, x ^= x >> 8, x ^= x >> 4, x ^= x >> 2;
  return ((x ^ x >> 1) & 1) + 2 * y;
}
END
assembly near 'xor edi, edx; popcnt eax, edi; and eax, 1; lea eax, [rax+2*rsi]; ret'
serve near
ask --target bits.o
json '.results[0] | .status == "unchanged" and .llm.programs == 1'
usual --target bits.o --phase optimization --iterations 50k
improved
json '.results[0] | .after.instructions <= 4 and .llm.accepted == 1'
