#!/usr/bin/env bash
# Several ranks on this host give one report, one set of files, and one message for bad input.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

for tool in ompi_info mpirun; do command -v $tool >/dev/null || skip "$tool is not installed"; done
[[ -e $(dirname "$SUPO")/supo_mpi.so ]] || skip 'supo was built without MPI'
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 TMPDIR=$work
export ASAN_OPTIONS=detect_leaks=0 # Open MPI's.
mpi=(mpirun --quiet --host localhost --oversubscribe --bind-to none --mca pml ob1
  --mca btl 'self,vader' --mca btl_vader_single_copy_mechanism none --mca oob_tcp_if_include lo)

# ranks COUNT STATUS ARGUMENT...
ranks() {
  local status=0
  "${mpi[@]}" -n "$1" "$SUPO" search "${@:3}" >out 2>err </dev/null || status=$?
  [[ $status == "$2" ]] || die "$1 ranks exited with $status, not $2"
}

easy_target
ranks 3 0 --target low.o --cpu x86-64-v3 --engine emulated --threads 1 --iterations 150k --json
json '.results[0] | .status == "improved" and .verdict == "proved"'
json '.results[0].search | .ranks == 3 and .threads == 3 and .proposals >= 150000'
[[ ! -s err ]] || die 'something was said on stderr'
exits 0 check supo-out

ranks 2 0 --target low.o --cpu x86-64-v3 --engine emulated --iterations 100k --mode windows --no-cache
has 'threads of 2 ranks'

echo 'def twice(x: "f32[n]") -> "f32[n]": return 2 * x' >twice.py
ranks 2 0 --target twice.py --cpu x86-64-v3 --iterations 50 --out kernel
exits 0 check kernel

ranks 2 2 --target low.o --tiem 1s
[[ $(grep -c '^supo: ' err) == 1 ]] || die 'not one message'

# SIGTERM to one worker ends the whole run, with a report.
# shellcheck disable=SC2016
"${mpi[@]}" -n 2 sh -c 'echo $$ >pid$OMPI_COMM_WORLD_RANK; exec "$@"' - \
  "$SUPO" search --target low.o --cpu x86-64-v3 --threads 1 --time 2m --json >out 2>err </dev/null &
is_searching() { [[ -s pid1 ]] && grep -qs 'SigCgt:.*[4-7c-f]..[2367abef]$' "/proc/$(<pid1)/status"; }
until is_searching; do
  kill -0 $! || die 'the search ended by itself'
  sleep 0.05
done
kill -TERM "$(<pid1)"
wait $! || die 'an interrupted search failed'
json '.results[0].search | .ranks == 2 and .seconds < 100'
