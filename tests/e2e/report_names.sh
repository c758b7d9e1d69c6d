#!/usr/bin/env bash
# Names that look like markup or code stay text wherever they are written.
# shellcheck source=tests/e2e/llm.bash
source "$(dirname "$0")/llm.bash"

# reads_as_text FILE: valid UTF-8, with no control character or override.
reads_as_text() {
  python3 -c 'import sys; t = open(sys.argv[1], encoding="utf-8", newline="").read()
sys.exit(not t.replace("\n", "").replace("\t", "").isprintable())' "$1" || die "$1 is not plain text"
}

name=$'../<script>a&amp;b</script>]]>*/;ud2#\xff\xe2\x80\xae\xc3\xa9'
objcopy --redefine-sym "low=$name" low.o odd.o
serve right
ask --target odd.o
files=(supo-out/*)
[[ ${#files[@]} == 4 && ${files[*]} =~ ^(supo-out/[A-Za-z0-9_.-]+ ?)+$ ]] || die "files: ${files[*]}"
grep -a '^##' supo-out/*.s >comments
reads_as_text comments
exits 0 check supo-out --junit check.xml
reads_as_text check.xml
python3 -c 'import xml.dom.minidom as x; x.parse("check.xml")' || die "bad XML"

# Every free text of a record and its evidence, the model's name among them.
mkdir '<img>'
taint='def taint: . + "\"><img src=x>\u001b\u0000"; '
jq "$taint"'(.target.listing[], .rewrite.listing[], .supo_version, .contract.signature,
  .contract.parameters[].name) |= taint | .assumptions = ["" | taint] | .features = .assumptions |
  .covers = .features[0] | .verdict = "bounded"' "$root/tests/samples/version2.evidenced.proof.json" >'<img>/p.proof.json'
jq "$taint"'.model = {name: "", programs: 1, accepted: 1, arrivals: [1]} | del(.timing) |
  (.gain, .origin, .objective, .why_untimed, .model.name, .moves[].name, .history[].seed) |= taint' \
  "$root/tests/samples/version1.evidence.json" >'<img>/p.evidence.json'
exits 0 report supo-out '<img>' --output page.html
test ! -s err
reads_as_text page.html
lacks '<script|<img' page.html
has '&#60;script&#62;a&#38;amp;b.*\\xff\\xe2\\x80\\xaeé' page.html

objcopy --redefine-sym $'low=a"]\\N&lt;\xff' low.o odd.o
exits 0 show --target odd.o --dot
reads_as_text out
grep -Fq 'label="a\"]\\N&amp;lt;\\xff"' out || die "the label is not escaped"

source_file=$'x??\xff\xe2\x80\xae*.c'
echo 'unsigned low(unsigned x) { return x & (x - 1); }' >"$source_file"
function_file low.s 'blsr eax, edi'
exits 0 search --target "$source_file" --cflags=-O0 --out header --cpu x86-64-v3 --threads 1 \
  --engine emulated --preset stoke --iterations 1k --start-from low.s
reads_as_text header/low.h
gcc -Wall -Werror -std=c11 -fsyntax-only -x c header/low.h
