#!/usr/bin/env bash
# report shows records with their evidence, and does without it where it must.
# shellcheck source=tests/e2e/llm.bash
source "$(dirname "$0")/llm.bash"

report() { exits "$1" report --output page.html "${@:2}"; }

serve right
ask --seed 1
report 0 supo-out supo-out/low.proof.json --json
json '.results | length == 1 and .[0].evidence == "current"'
for part in '<del>push rbp</del>' '<ins>blsr eax, edi</ins>' '<span>ret</span></td><td><span>ret' \
  'verdict proved' 'class="mark model"' 'Not measured, since' '<dt>outputs</dt><dd>eax' 'supo check'; do
  has "$part" page.html
done
lacks '<script|src=|url\(|href="[^#]' page.html

# The stored format, with a timing.
mkdir old
cp "$root/tests/samples/version1.evidence.json" old/p.evidence.json
cp "$root/tests/samples/version2.evidenced.proof.json" old/p.proof.json
report 0 old
has 'Measured: [0-9.]+ ns' page.html
has 'class=bar' page.html
[[ $(grep -o 'class="mark before"' page.html | wc -l) == 16 ]] || die "not a dot for each placement"

# Nothing that the format admits upsets a chart.
for extreme in 0 9000000000000000; do
  jq "(.. | objects | (.microseconds, .millicycles, .picoseconds, .proposed) | numbers) = $extreme" \
    "$root/tests/samples/version1.evidence.json" >old/p.evidence.json
  report 0 old --json
  json '.results[0].evidence == "current"'
  lacks '\b(nan|inf)\b' page.html
done

# without STATE PATTERN: the evidence is left out with a warning, and check never minds.
without() {
  report 0 supo-out --json
  json ".results[0].evidence == \"$1\""
  warned "$2"
  lacks '<svg' page.html
  exits 0 check supo-out
}
cp old/p.evidence.json supo-out/low.evidence.json
without stale 'another rewrite'
jq '.version = 99' old/p.evidence.json >supo-out/low.evidence.json
without damaged 'newer supo'
echo '{' >supo-out/low.evidence.json
without damaged 'not valid JSON'

jq '.verdict = "bounded" | .covers = "n below 4"' old/p.proof.json >bounded.proof.json
report 0 bounded.proof.json "$root"/tests/samples/version2.{tested,window}.proof.json
test ! -s err
for part in 'only bounded' 'Not a full proof.*n below 4' 'only tested' 'No proof' 'count_down@0x10'; do
  has "$part" page.html
done

head -c 100 old/p.proof.json >old/cut.proof.json
report 2 old
has 'cut.proof.json: not valid JSON' err
has 'cannot be read' page.html
has 'verdict proved' page.html

mkdir empty
rejects 'no records' report --output new.html
rejects 'no records .* in empty' report empty --output new.html
rejects 'not valid JSON' report old/cut.proof.json --output new.html
test ! -e new.html
cp -r supo-out before
for output in supo-out/low.{proof.json,evidence.json,s,o} supo-out; do
  rejects 'would overwrite' report supo-out --output "$output"
done
diff -r before supo-out
