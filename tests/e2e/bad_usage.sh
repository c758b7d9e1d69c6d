#!/usr/bin/env bash
# Bad usage gives one clear line, with a suggestion for what looks mistyped.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

easy_target
rejects 'no command'
rejects "did you mean 'search'" serach
rejects "did you mean 'search'" help serach
rejects "did you mean '--version'" --verison
rejects "did you mean '--version'" version
rejects "did you mean 'skylake-avx512'" isa --cpu Skylake-AVX512
rejects '--target is required' search
rejects '--rewrite is required' verify --target low.o
rejects "unexpected 'low.o'; usage" search low.o

bad() { rejects "$1" search --target low.o "${@:2}"; }
bad "did you mean '--function'" --fucntion low
bad "did you mean '--function'" -fucntion low
bad "did you mean '--function'" -function=low
bad "did you mean '--function'" --fucntion=low
bad "did you mean 'low'" --function lwo
bad "did you mean 'znver3'" --cpu zenver3
bad "did you mean 'size'" --objective sise
bad "did you mean 'opcode'" --move-weights opcod=1
bad 'signature' --signature 'int low(int x'
bad 'eaz' --live-out eaz
bad 'nosuch' --allow nosuch
bad '--time takes a time' --time soon
bad '--threads must be at least 1' --threads 0
