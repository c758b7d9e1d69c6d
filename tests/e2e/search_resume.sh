#!/usr/bin/env bash
# A search that is killed or interrupted carries on, and trusts nothing in its checkpoint.
# shellcheck source=tests/e2e/windows.bash
source "$(dirname "$0")/windows.bash"

endless=(--cpu x86-64-v3 --engine emulated --threads 1 --time 48h --checkpoint-every 100ms)
brief=(--cpu x86-64-v3 --engine emulated --threads 1 --iterations 1 --resume --json)

# begin FILE ARGUMENT...: starts a search, and waits until it has written FILE.
begin() {
  "$SUPO" search "${endless[@]}" "${@:2}" >/dev/null 2>&1 &
  running=$!
  trap 'kill -9 $running 2>/dev/null; rm -rf "$work"' EXIT
  until [[ -e $1 ]]; do
    kill -0 "$running" || die "the search ended without $1"
    sleep 0.02
  done
}
end() {
  kill "-$1" "$running"
  wait "$running" 2>/dev/null || true
  trap 'rm -rf "$work"' EXIT
}
holds() { [[ $(find supo-out -type f -printf '%f\n' | LC_ALL=C sort | xargs) == "$1" ]] || die "not just $1"; }

function_file f.s 'mov eax, edi; not eax; not eax; bswap eax; bswap eax; inc eax'
checkpoint=supo-out/f.checkpoint.json
begin supo-out/f.proof.json --target f.s
rejects 'another search is using' search --target f.s "${brief[@]}"
end KILL
cp "$checkpoint" saved
touch "supo-out/.supo-$running-0.tmp"
# A zombie's too: nothing reaps the child of this sleep.
(
  sleep 0.05 &
  touch "supo-out/.supo-$!-0.tmp"
  exec sleep 1
) &
sleep 0.2

rejects "another job: its --objective was 'speed'" search --target f.s "${brief[@]}" --objective size
function_file other.s 'lea eax, [rdi + 2]'
rejects 'another job: its target' search --target other.s "${brief[@]}"
cmp saved "$checkpoint"
for damage in 'tojson | .[:50]' '.version = 99' '.searches[0].proposals = -1'; do
  jq -r "$damage" saved | tee damaged >"$checkpoint"
  rejects 'cannot resume from' search --target f.s "${brief[@]}"
  cmp damaged "$checkpoint"
done

# With no budget left, the checkpoint alone gives the result, even as Windows saves it.
sed 's/$/\r/' saved | iconv -t UTF-16 >"$checkpoint" && rm -f supo-out/f.{s,o,proof.json}
exits 0 search --target f.s "${brief[@]}"
json '.results[0] | .status == "improved" and .verdict == "proved"'
has 'resuming from' err
holds 'f.evidence.json f.o f.proof.json f.s'
best=$(jq '.results[0].after.instructions' out)

# So does a finished result, and a full disk spoils nothing.
exits 0 search --target f.s "${brief[@]}"
has 'starting afresh' err
json ".results[0].after.instructions <= $best"
cp -r supo-out before
(
  ulimit -f 2
  exits 2 search --target f.s "${endless[@]}" --deny "$(printf 'imul,%.0s' {1..500})mul"
  has 'cannot write .*f.checkpoint.json: File too large' err
  function_file long.s "mov eax, edi; $(printf 'bswap eax; %.0s' {1..90})"
  function_file short.s 'mov eax, edi'
  exits 2 search --target long.s --start-from short.s "${brief[@]}"
  has 'cannot write .*f.proof.json: File too large' err
  rm "$checkpoint"
)
diff -r before supo-out

# A wrong finalist: xor eax, eax; ret.
rm -r supo-out && mkdir supo-out
jq '.searches[0].finalists[].code.bytes = ["31c0c3"]' saved >"$checkpoint"
exits 0 search --target f.s "${brief[@]}"
has 'dropped: it is wrong' err
json '.results[0].after.listing | any(test("edi"))'

# Each version's sample, of which 1000 proposals are left.
for version in 1 2; do
  jq --slurpfile now saved '(.job[] | select(.name == "target")) = ($now[0].job[] | select(.name == "target"))' \
    "$root/tests/samples/version$version.checkpoint.json" >"$checkpoint"
  total=$(jq '.searches[0].proposals + 1000' "$checkpoint")
  exits 0 search --target f.s --cpu x86-64-v3 --engine emulated --threads 1 --iterations "$total" --resume --json
  json ".results[0] | .status == \"improved\" and .search.proposals - $total >= 0 and .search.proposals - $total < 100"
done

# Windows, in one of two functions.
rm -r supo-out
{ wasteful_loop one && wasteful_loop two; } >two.s
begin supo-out/one@0x2.proof.json --target two.s --mode windows
end TERM
rm supo-out/one*
exits 0 search --target two.s --mode windows "${brief[@]}"
json '.results[0].windows[0].status == "improved"'
exits 0 check supo-out
[[ ! -e supo-out/two.s.checkpoint.json ]] || die 'a complete run left its checkpoint'
