# For the tests whose target is C source.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

# supo sees the compilers in the folder `bin` alone, so that every host has the same.
mkdir bin
for tool in gcc as; do ln -s "$(command -v "$tool")" bin; done
ln -s gcc bin/cc
printf '#!/bin/sh\nPATH=%q exec %q "$@"\n' "$PWD/bin" "$SUPO" >supo
chmod +x supo
SUPO=$PWD/supo

# fake_compiler NAME COMMAND: a compiler of a version of its own, which runs the shell command.
fake_compiler() {
  # shellcheck disable=SC2016
  printf '#!/bin/sh\n[ "$1" = --version ] && echo fake %s && exit\n%s\n' "$1" "$2" >"bin/$1"
  chmod +x "bin/$1"
}
