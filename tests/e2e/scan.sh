#!/usr/bin/env bash
# scan lists the functions, hottest first, from a profile that is made up here.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

cat >lib.c <<'C'
int twice(int x) { return 2 * x; }
long sum(int *p, long n) { long s = 0; while (n--) s += *p++; return s; }
void stop(void) { __builtin_trap(); }
C
gcc -O1 -shared -fPIC -Wl,--build-id=0x0123456789abcdef -o lib.so lib.c

exits 0 scan --target lib.so
has ' 0 +whole +twice$'
has ' 1 +[0-9.]+% in [0-9]+ windows +sum +\(loop at 0x[0-9a-f]+\)$'
has 'windows +[0-9]+, with [0-9.]+% of the instructions'
exits 0 scan --target lib.so --json
json '.total | .instructions == .instructions_in_windows + (.left_out | add)'
address() { jq ".functions[] | select(.function == \"$1\").address" out; }
sum=$(address sum) twice=$(address twice)

# profile FILE PATH BUILD_ID FEATURES: two events. Process 1 loads PATH and forks process 2, which
# later runs another program. The records are out of order, as those of several processors are.
profile() {
  python3 - "$@" "$sum" "$twice" <<'P'
import os, sys
from struct import pack
out, path, build_id, features, hot, warm = sys.argv[1:]
base, build_id = 0x7F0000000000, bytes.fromhex(build_id)
def record(kind, misc, body): return pack("<IHH", kind, misc, 8 + len(body)) + body
def stamp(pid, time): return pack("<IIQQ", pid, pid, time, 7)
def sample(pid, time, at, event=7):
    return record(9, 2, pack("<QQIIQ", event, base + int(at), pid, pid, time))
data = b"".join([
    sample(2, 3, hot), sample(1, 3, hot), sample(1, 4, warm), sample(1, 4, warm, 8), sample(2, 6, hot),
    record(3, 1 << 13, pack("<II8s", 2, 2, b"other") + stamp(2, 5)),
    record(7, 0, pack("<IIIIQ", 2, 1, 2, 1, 2) + stamp(2, 2)),
    record(10, 1 << 14 if build_id else 0,
           pack("<IIQQQI20sQ64s", 1, 1, base + 4096, 4096, 4096, len(build_id), build_id, 0,
                path.encode()) + stamp(1, 1))])
if os.getenv("FORM") == "zstd":  # One frame with a raw block, in two records.
    frame = pack("<IBB", 0xFD2FB528, 0, 0) + pack("<I", len(data) << 3)[:3] + data
    data = record(81, 0, frame[:50]) + record(81, 0, frame[50:])
cores = (4, 8) if os.getenv("FORM") == "hybrid" else (0, 0)
events = b"".join(pack("<12xI8xQ8xQ16xQQ", cores[i], 0x10007, 1 << 18, 104 + 8 * i, 8) for i in (0, 1))
header = pack("<8s6Q16xQ24x", b"PERFILE2", 104, 80, 120, 160, 280, len(data), int(features))
open(out, "wb").write(header + pack("<QQ", 7, 8) + events + data)
P
}

profile by_name.data /elsewhere/lib.so '' 0
profile by_id.data /renamed.so 0123456789abcdef 0
for data in by_name.data by_id.data; do
  exits 0 scan --target lib.so --profile "$data" --json
  json '.profile_samples == 4 and [.functions[:2][] | .function, .share] == ["sum", 0.5, "twice", 0.25]'
done
exits 0 scan --target lib.so --profile by_id.data
has '^  50.0% .* sum '

profile old.data /elsewhere/lib.so ffff 0
rejects 'another build of lib.so' scan --target lib.so --profile old.data
profile other.data /other.so '' 0
rejects 'did not load lib.so' scan --target lib.so --profile other.data
for form in zstd hybrid; do
  FORM=$form profile $form.data /lib.so '' 0
done
exits 0 scan --target lib.so --profile zstd.data --json
json '.profile_samples == 4 and .functions[0].share == 0.5'
exits 0 scan --target lib.so --profile hybrid.data --json
json '.profile_samples == 5 and .functions[0].share == 0.4'
rejects 'not a profile' scan --target lib.so --profile lib.c
for size in 8 50 110 200 300 500; do
  head -c "$size" by_id.data >short.data
  rejects 'damaged or cut short' scan --target lib.so --profile short.data
done
gcc -c lib.c
rejects 'only an executable or a shared library' scan --target lib.o --profile by_id.data

# In a stripped file, a large function that is only tail-called is not taken for a cold part.
{
  echo '__attribute__((noinline)) static long big(long *p, long n) { long s = 0; while (n--) {'
  for i in {1..40}; do echo "s = s * 3 ^ p[n + $i];"; done
  echo '} return s; } long small(long *p, long n) { return big(p, n + 1); }'
} | gcc -O2 -shared -fPIC -s -x c -o tail.so -
exits 0 scan --target tail.so --json
json 'any(.functions[]; .loops == 1 and .instructions_in_windows > 80)'
