#!/usr/bin/env bash
# Every output that the user names follows one rule, whatever is in its place.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

easy_target
cp "$root/tests/samples/version1.llm.jsonl" replies
search --target low.o --out proofs
brief=(search --target low.o --cpu x86-64-v3 --threads 1 --iterations 1k --out scratch)

# use KIND: sets `command`, which lacks only the name of its output, and `mark`, which that holds.
use() {
  case $1 in
  patched) command=(replace --target low.o --proof proofs --output) mark='low\.original' ;;
  page) command=(report proofs --output) mark='<title>supo report' ;;
  junit) command=(check proofs --junit) mark='<testsuites' ;;
  testcases) command=("${brief[@]}" --save-testcases) mark='supo testcases' ;;
  log) command=("${brief[@]}" --llm-replay replies --llm-log) mark='supo-llm-log' ;;
  esac
}
kinds=(patched page junit testcases log)
for kind in "${kinds[@]}"; do
  use "$kind"
  exits 0 "${command[@]}" "made/$kind"
done

echo 'my notes' >notes
echo '<!DOCTYPE html><title>mine</title>' >mine.html
echo '<?xml version="1.0"?><testsuites name="pytest"/>' >mine.xml
echo '{"format": "mine"}' >mine.json
cp low.o copy.o
ln low.o hard.o
ln -s low.o soft.o
ln -s notes to-notes
: >empty.conf
users=(notes mine.{html,xml,json} {low,copy,hard,soft}.o to-notes proofs proofs/*)
sums() { find "${users[@]}" made -type f -exec cksum {} + | sort; }
sums >before

for kind in "${kinds[@]}"; do
  use "$kind"
  for file in "${users[@]}" made/*; do
    [[ $file == "made/$kind" ]] || rejects 'would overwrite' "${command[@]}" "$file"
  done
  rejects 'which this run uses' "${command[@]}" empty.conf --config empty.conf
  rejects 'cannot write to notes/below' "${command[@]}" notes/below

  : >empty
  exits 0 "${command[@]}" empty
  exits 0 "${command[@]}" empty
  has "$mark" empty

  # A link stays, both while it leads nowhere and afterwards.
  rm -f link behind && ln -s behind link
  for _ in 1 2; do
    exits 0 "${command[@]}" link
    [[ -L link ]] || die "the $kind replaced a link"
    has "$mark" behind
  done

  rm -f fifo && mkfifo fifo
  cat fifo >through &
  exits 0 "${command[@]}" fifo
  wait $!
  [[ -p fifo ]] || die "the $kind replaced a FIFO"
  [[ $(grep -ac "$mark" through) == 1 ]] || die "not one $kind came through the FIFO"

  # Standard output gets the output alone, after what it has already.
  ln -sfn /proc/self/fd/1 stdout
  echo first >appended
  "$SUPO" "${command[@]}" stdout >>appended 2>err
  [[ -L stdout && $(head -n 1 appended) == first && -s err ]] || die "the $kind misused stdout"
  has "$mark" appended

  if [[ -c null ]] || { mknod null c 1 3 && : >null; } 2>/dev/null; then
    exits 0 "${command[@]}" null
    [[ -c null ]] || die "the $kind replaced a device"
  else
    rm -f null
  fi
done
sums | cmp - before

# A refusal comes before the search, and what supo wrote is safe while it is an input.
endless=(search --target low.o --time 1h --out scratch)
rejects 'would overwrite' "${endless[@]}" --save-testcases notes
rejects 'this run uses' "${endless[@]}" --save-testcases made/testcases --load-testcases made/testcases
rejects 'this run uses' "${endless[@]}" --save-testcases new --llm-replay replies --llm-log ./new
rejects 'this run uses' replace --target made/patched --proof proofs --output made/patched

# Neither a mistake nor a run without replies empties a log, and a resumed run adds to it.
cp made/log first.log
rejects 'typo' "${brief[@]}" --function typo --llm-replay replies --llm-log made/log
head -n 1 replies >silent
exits 0 "${brief[@]}" --llm-replay silent --llm-log made/log
cmp first.log made/log
printf '{"cut' >>made/log
exits 0 "${brief[@]}" --llm-replay replies --llm-log made/log --resume
cat first.log <(tail -n +2 first.log) | jq .reply | cmp - <(jq .reply made/log)
flock made/log "$SUPO" "${brief[@]}" --llm-replay replies --llm-log made/log 2>err && die 'a log was shared'
has 'another search is writing' err

# --update follows a link too.
mkdir linked
jq '.rewrite.listing = ["nop"]' proofs/low.proof.json >stored.json
chmod 640 stored.json
ln -s ../stored.json linked/low.proof.json
exits 0 check linked --update
[[ -L linked/low.proof.json && $(stat -c %a stored.json) == 640 ]] || die '--update replaced a link'
lacks '"nop"' stored.json

# A program that was patched in place bears no mark, if an earlier release did it.
echo 'int main(void) {}' | gcc -x c - -x none low.o -o app
function_file plain.s 'lea eax, [rdi-1]; and eax, edi'
exits 0 verify --target low.o --rewrite plain.s --out plain
exits 0 replace --target app --proof plain --output app.fast
cp app app.old
text=$(objdump -dF --disassemble=low app | sed -n 's/.*<low> (File Offset: \(0x[0-9a-f]*\)):/\1/p')
printf '\xc3' | dd of=app.old bs=1 seek=$((text)) conv=notrunc status=none
rejects 'would overwrite' replace --target app --proof plain --output app.old
size=0x$(nm -S app | awk '$4 == "low" { print $2 }')
dd if=app.fast of=app.old bs=1 skip=$((text)) seek=$((text)) count=$((size)) conv=notrunc status=none
exits 0 replace --target app --proof plain --output app.old
cmp app.fast app.old
