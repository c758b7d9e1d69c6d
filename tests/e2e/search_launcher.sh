#!/usr/bin/env bash
# Under a launcher, a supo without MPI refuses to search. Everything else is as usual.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

ldd "$SUPO" >out
lacks libmpi
mkdir bin
cp "$SUPO" bin/supo
SUPO=$work/bin/supo
easy_target

OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=4 rejects '4 ranks.*no MPI' search --target low.o
PMI_RANK=0 PMI_SIZE=2 rejects 'no MPI' search --target low.o
export SLURM_PROCID=0 SLURM_NTASKS=4
SLURM_STEP_NUM_TASKS=4 rejects 'no MPI' search --target low.o
[[ ! -e supo-out ]] || die 'a refused search wrote something'

brief=(search --target low.o --cpu x86-64-v3 --engine emulated --threads 1 --iterations 1k --json)
exits 0 "${brief[@]}" # A job script, without srun.
json '.results[0].search.ranks == 1'
SLURM_STEP_NUM_TASKS=1 exits 0 "${brief[@]}"
SLURM_STEP_NUM_TASKS=4 SUPO_NO_MPI=1 exits 0 "${brief[@]}"
SLURM_STEP_NUM_TASKS=4 exits 0 verify --target low.o --rewrite low.o
