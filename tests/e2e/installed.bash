#!/usr/bin/env bash
# Usage: installed.bash PREFIX
# Uses the supo that is installed there as a user who is not root, and who has nothing else of it.
set -euo pipefail

use() {
  local prefix=$1 example=$1/share/doc/supo/examples/library
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  export HOME=$work XDG_CACHE_HOME=$work/.cache PATH=$prefix/bin:$PATH
  unset "${!SUPO_LLM_@}"

  echo 'unsigned low(unsigned x) { return x & (x - 1); } int main(void) { return low(12) != 8; }' >app.c
  gcc -g app.c -o app
  supo search --target app --function low --cpu x86-64-v2 --engine emulated --threads 1 --iterations 20k
  supo replace --target app --proof supo-out/low.proof.json --output app.fast
  ./app.fast
  supo check supo-out --against app.fast | tee checked
  grep -q 'app.fast has the rewrite' checked

  gcc -g -c app.c
  for target in app.o app.c; do
    supo search --target $target --function low --cpu x86-64-v3 --engine emulated --threads 1 \
      --iterations 20k --out "of-$target" | tee searched
    grep -Eq '^low: (improved|unchanged)' searched
  done
  echo 'def twice(x: "f32[n]") -> "f32[n]": return x + x' >spec.py
  supo search --target spec.py --cpu x86-64-v3 --iterations 2 --out kernel
  supo check kernel

  rm -r supo-out
  cmake -G Ninja -S "$example" -B build -Dsupo_DIR="$prefix/lib/cmake/supo"
  grep -qxF "SUPO_EXECUTABLE:FILEPATH=$prefix/bin/supo" build/CMakeCache.txt
  cmake --build build
  build/improve app low | tee improved
  grep -qx 'supo-out/low.s is proved' improved
}

# A private toolchain is in its owner's home, which another user may not be able to read.
become=()
if ((EUID == 0)) && [[ -z ${CMAKE_TOOLCHAIN_FILE-} ]]; then
  become=(setpriv --reuid=65534 --regid=65534 --clear-groups env -u TMPDIR)
fi
cd /
"${become[@]}" bash -euo pipefail -c "$(declare -f use); use \"\$1\"" use "$1"
