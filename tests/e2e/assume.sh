#!/usr/bin/env bash
# A precondition goes from the search into the record, and from there into check and replace.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

echo 'int half(int n) { return n / 2; }' | compile half.o -O2 -g
search --target half.o --assume 'n >= 0'
has 'at entry, n >= 0'
has 'requires: n >= 0' supo-out/half.s
record=supo-out/half.proof.json
exits 1 verify --target half.o --rewrite supo-out/half.o
exits 0 check $record --against half.o
exits 0 replace --target half.o --proof $record --output patched.o
has 'at entry, n >= 0'

# edited EDIT PATTERN
edited() {
  jq "$1" $record >edited.proof.json
  exits 1 check edited.proof.json
  has "$2"
}
edited 'del(.contract.preconditions)' refuted
edited '.assumptions = []' 'leaves out the assumption'
edited '.contract.preconditions += ["n < 0"]' 'no input satisfies'
exits 1 replace --target half.o --proof edited.proof.json --output never.o
[[ ! -e never.o ]] || die "a vacuous record was applied"

# The promise is about a name, and follows it into a new build.
echo 'int half(int n) { return n / 2; }' | compile new.o -O0 -g
exits 0 check $record --against new.o
echo 'int half(int m) { return m / 2; }' | compile renamed.o -O0 -g
exits 1 check $record --against renamed.o
has "'n' is none of the arguments"
echo 'int half(int m, int n) { return m / 2; }' | compile moved.o -O2 -g
exits 1 replace --target moved.o --proof $record --output never.o

rejects "no input satisfies 'n > 3' and 'n < 2'" search --target half.o --assume 'n > 3' --assume 'n < 2'
rejects 'no input satisfies' verify --target half.o --rewrite half.o --assume 'n * n == 2'
rejects "did you mean 'n'" show --target half.o --assume 'nn > 0'
rejects 'break the assumption' run --target half.o --assume 'n >= 0' --arg -1
exits 0 run --target half.o --assume 'n >= 0' --arg 9

search --target half.o --save-testcases any.json
search --target half.o --assume 'n == 37' --load-testcases any.json
has 'assumptions are false' err
search --target half.o --assume 'n >= 0' --mode windows --out windows
has 'proved without it' err

exits 0 check "$root/tests/samples/version2.proof.json"
