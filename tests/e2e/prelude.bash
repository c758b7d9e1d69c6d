# Each NAME.sh here is the test e2e.NAME. It runs in an empty folder, with $SUPO as the program.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
SUPO=${SUPO:-$root/build/supo}
unset "${!SUPO_LLM_@}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export XDG_CACHE_HOME=$work/.cache

die() {
  echo "$0:${BASH_LINENO[-2]}: $*"
  tail -n 100 out err 2>/dev/null
  exit 1
}

# skip REASON: ends the test, which is reported as skipped.
skip() {
  echo "skipped: $*"
  exit 77
}

# exits STATUS ARGUMENT...: runs supo into the files `out` and `err`.
exits() {
  local status=0
  "$SUPO" "${@:2}" >out 2>err || status=$?
  [[ $status == "$1" ]] || die "supo ${*:2} exited with $status, not $1"
}

# A short search with the same result every time.
# Processors differ in what is undefined, so only an emulated search is the same on every host.
readonly repeatable=(--cpu x86-64-v3 --engine emulated --threads 1 --seed 1 --without loops --iterations 200k)
search() { exits 0 search "${repeatable[@]}" "$@"; }

# rejects PATTERN ARGUMENT...: bad input gives one line on stderr, and nothing else.
rejects() {
  exits 2 "${@:2}"
  [[ ! -s out && $(wc -l <err) == 1 ]] || die "not one line on stderr alone"
  has "$1" err
}

has() { grep -Eq -- "$1" "${2:-out}" || die "no '$1' in ${2:-out}"; }
lacks() {
  local status=0
  grep -Eq -- "$1" "${2:-out}" || status=$?
  ((status != 0)) || die "'$1' is in ${2:-out}"
  ((status == 1)) || die "cannot look for '$1' in ${2:-out}"
}
json() { jq -se "length == 1 and (.[0] | $1)" out >/dev/null || die "not true of the JSON: $1"; }

# compile FILE FLAG... <SOURCE
compile() { gcc -c -x c -o "$@" -; }

# function_file FILE 'INSTRUCTION; ...': the function f, in Intel syntax.
function_file() {
  printf '.intel_syntax noprefix\n.globl f\n.type f, @function\nf: %s\nret\n.size f, .-f\n' "$2" >"$1"
}

# Makes low.o, whose function `low` is easy to improve.
easy_target() { echo 'unsigned low(unsigned x) { return x & (x - 1); }' | compile low.o -O0 -g; }
