#!/usr/bin/env bash
# A model may propose a schedule or a kernel, and is told what came of each.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"
grep -qw avx2 /proc/cpuinfo || skip "the host has no AVX2"

echo 'def f(x: "f32[n, 16]") -> "f32[n, 8]": return x[:, ::2] * 3' >f.py
kernel() {
  cat <<END
\`\`\`c
#include <immintrin.h>
void f(float *out, const float *x, unsigned long n) {
  for (unsigned long i = 0; i < n; i++) {
    __m256 even = _mm256_shuffle_ps(_mm256_loadu_ps(x + 16 * i), _mm256_loadu_ps(x + 16 * i + 8), 0x88);
    _mm256_storeu_ps(out + 8 * i, (__m256)_mm256_permute4x64_pd((__m256d)even, $1) * 3);
  }
}
\`\`\`
END
}
kernel 0xe4 >reply1
# shellcheck disable=SC2016
printf '```json\n{"vector_bits": 256, "block": 8, "short_block": 3, "batch": 1, "online": true, "reuses_result": true}\n```\n' >reply2
kernel 0xd8 >reply3
echo 'No more.' >reply4
cat >model <<END
#!/usr/bin/env bash
cd "$work" && echo >>count && cat >prompt\$(wc -l <count) && cat reply\$(wc -l <count)
END
chmod +x model

exits 0 search --target f.py --cpu x86-64-v3 --iterations 1 --llm-command "$work/model" --llm-max-requests 4
has 'multiply' prompt1
has "is not the specification's" prompt2
has 'multiple of the short one' prompt3
has 'That takes' prompt4
has '4 of 4 requests answered'
exits 0 check supo-out
