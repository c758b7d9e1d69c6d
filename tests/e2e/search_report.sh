#!/usr/bin/env bash
# A search prints both listings with the evidence, and writes three files.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

easy_target
search --target low.o
has '^low: improved'
has 'before: .*instructions.* +after: 1 instruction'
has 'push rbp +blsr [er]ax, [er]di'
has 'contract +signature: unsigned int low'
has 'verdict +proved'
has 'assumes '
has 'needs +bmi'
has 'timing +estimated'
lacks 'hint|linking'
[[ $(ls -A supo-out) == $'low.evidence.json\nlow.o\nlow.proof.json\nlow.s' ]] || die "other files: $(ls -A supo-out)"
has '# verdict: proved' supo-out/low.s
has '# outputs: eax' supo-out/low.s
has '"verdict": "proved"' supo-out/low.proof.json
exits 0 verify --target low.o --rewrite supo-out/low.o
exits 0 verify --target low.o --rewrite supo-out/low.s
