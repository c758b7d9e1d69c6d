#!/usr/bin/env bash
# Progress and colour are for terminals alone.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

on_terminal() {
  TERM=xterm script -qec "'$SUPO' search --target low.o ${repeatable[*]} $*" /dev/null >out
}
colour=$'\e\\[[0-9;]+m'
unset NO_COLOR
easy_target
on_terminal
has "$colour"
has 'low proving'
NO_COLOR=1 on_terminal
lacks "$colour"
on_terminal --quiet
lacks 'low (searching|proving)'
search --target low.o
lacks $'\e|\r'
test ! -s err

# Colour follows standard output alone, and a dumb terminal gets no escape at all.
on_terminal '>piped'
has 'low proving'
lacks $'\e|\r' piped
for command in 'show --target low.o' 'verify --target low.o --rewrite low.o' 'check supo-out' isa; do
  NO_COLOR=1 TERM=xterm script -qec "'$SUPO' $command" /dev/null >out
  lacks "$colour"
  TERM=dumb script -qec "'$SUPO' $command" /dev/null >out
  lacks $'\e'
done

# A reader that leaves early is no error worth a message, but a full disk is.
{ env --default-signal=PIPE "$SUPO" isa --cpu icelake-server --forms 2>err || true; } | head -n 1 >out
[[ -s out && ! -s err ]] || die "a closed pipe is not quiet"
! "$SUPO" --help >/dev/full 2>err || die "a failed write passed"
has 'cannot write' err
