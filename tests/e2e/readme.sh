#!/usr/bin/env bash
# The README's commands work, in order, with each search's budget cut short. So short a search may
# find nothing, but `replace` and `check` fail unless the one before them does.
# shellcheck source=tests/e2e/prelude.bash
source "$(dirname "$0")/prelude.bash"

ln -s "$root/corpora" .
mkdir build
cat >build/supo <<END
#!/usr/bin/env bash
[[ \$1 == search ]] || exec "$SUPO" "\$@"
words=()
while ((\$#)); do
  if [[ \$1 == --time ]]; then shift; else words+=("\$1"); fi
  shift
done
[[ \${words[*]} == *.py\ * ]] && exec "$SUPO" "\${words[@]}" --cpu x86-64-v3 --iterations 3
[[ \${words[*]} == *--cpu* ]] || words+=(--cpu x86-64-v2)
budget=20k
[[ \${words[*]} == *.[co]\ * ]] && budget=300
exec "$SUPO" "\${words[@]}" --engine emulated --threads 1 --seed 1 --iterations \$budget
END
chmod +x build/supo
PATH=$work/build:$PATH

awk '/^```/ { kind = substr($0, 4); next }
     kind == "sh" || (kind == "console" && sub(/^\$ /, ""))' "$root/README.md" >commands
(($(grep -c 'supo ' commands) >= 5)) || die "the README's commands were not found"
while read -r command <&3; do
  case $command in
    # These build supo and install it, as CI and install.sh do.
    tools/*)
      "$root/${command%% *}" --help >out || die "no script: $command"
      has '^Usage: '
      ;;
    *) bash -ec "$command" >out 2>err || die "this failed: $command" ;;
  esac
done 3<commands
