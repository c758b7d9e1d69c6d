#!/usr/bin/env bash
# Identical windows are solved once, and nothing in the cache is trusted.
# shellcheck source=tests/e2e/windows.bash
source "$(dirname "$0")/windows.bash"

{ wasteful_loop one && wasteful_loop two; } >two.s
search --target two.s --json
json '[.results[].windows[0] | [.status, .cached]] == [["improved", false], ["improved", true]]'

cached() { search --target two.s --function one --cache cache --json "$@"; }
searches() { json '.results[0] | .status == "improved" and .search.proposals > 0'; }
cached && searches
cached
json '.results[0] | .status == "improved" and .windows[0].cached and .search.proposals == 0'

# Entries that are wrong, cut short, or from a later version.
for damage in '.rewrite.bytes[0] |= "ffc0" + .[4:]' 'tojson | .[:50]' '.version = 99'; do
  for entry in cache/*; do
    jq -r "$damage" "$entry" >damaged && mv damaged "$entry"
  done
  cached && searches
  exits 0 check supo-out/one@0x2.proof.json
done

cached --objective size && searches

function_file tight.s 'xor eax, eax; 1: add eax, [rdi]; add rdi, 4; cmp rdi, rsi; jne 1b'
vain() { exits 0 search --target tight.s --cpu x86-64-v3 --threads 1 --without loops --cache cache --json "$@"; }
vain --iterations 10k
vain --iterations 10k
json '.results[0] | .status == "unchanged" and .search.proposals == 0'
vain --iterations 30k
json '.results[0].search.proposals == 30000'

exits 0 search --target tight.s --time 1m --iterations 1k --without loops --no-cache
[[ ! -e $XDG_CACHE_HOME ]] || die '--no-cache wrote a cache'
exits 0 search --target tight.s --time 1m --iterations 1k --without loops
[[ -d $XDG_CACHE_HOME/supo ]] || die 'no cache was written'
search --target two.s --json --cache two.s/folder && searches
has 'nothing is added to the cache' err
