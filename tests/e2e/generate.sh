#!/usr/bin/env bash
# The manual page and the completions are well formed, and have every command and option.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

for kind in man bash zsh; do
  exits 0 --generate $kind
  mv out supo.$kind
done
rejects 'man, bash or zsh' --generate fish
mandoc -T lint -W warning supo.man | grep -v 'missing date' >out || true
[[ ! -s out ]] || die "the manual page is malformed"
mandoc -T ascii supo.man | sed 's/.\x08//g' >manual

# shellcheck source=/dev/null
source supo.bash
# Each prints what its shell is offered for the last of the words.
in_bash() {
  COMP_WORDS=(supo "$@") COMP_CWORD=$#
  _supo supo "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
  echo "${COMPREPLY[*]}"
}
in_zsh() {
  # shellcheck disable=SC2016  # zsh expands these.
  zsh -fc '_arguments() { print -rl -- $@ }; words=(supo $@); CURRENT=$#words; source ./supo.zsh' - "$@"
}
offers() { [[ $(in_bash "${@:2}") == "$1" ]] || die "'${*:2}' gives '$(in_bash "${@:2}")'"; }

exits 0 --help
mapfile -t commands < <(sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' out)
((${#commands[@]} >= 8)) || die "commands are missing"
for command in "${commands[@]}"; do
  offers "$command" "$command"
  exits 0 "$command" --help
  grep -Eo '^  --[a-z-]+' out | tr -d ' ' >options
  offers "$(paste -sd ' ' options)" "$command" --
  in_zsh "$command" -- | grep -Eo '^\*?--[a-z-]+' | tr -d '*' | diff - options || die "zsh: $command"
  sed -n "/^OPTIONS/,/^supo /p; /^supo $command\$/,/^[^ ]/p" manual >section
  ! grep -vxFf <(grep -Eo '^ +--[a-z-]+' section | tr -d ' ') options || die "man: $command"
done

mkdir folder
touch 'for me.o'
offers 'search scan show' s
offers 'speed latency throughput size' search --objective ''
offers 'supo stoke' search --preset ''
offers 'exact reassociate ulp: real' verify --fp ''
offers 'bounded tested' check --accept ''
offers znver3 isa --cpu znver3
offers znver3 isa --cpu = znver3
offers '' search --function ''
offers 'for me.o' show --target for
offers folder search --out fo
offers folder check fol
offers folder replace --proof a.json fol
in_zsh search -- >out
has '^--objective=.*:\(speed latency throughput size\)$'
