#!/bin/bash
# Times landing: bench/landing.sh BINARY ISSUES. The issues don't clash, and the check only counts.
set -euo pipefail
squadpost=$(realpath "$1")
issues=$2
scratch=$(mktemp -d)
export SQUADPOST_HOME=$scratch/home
unset SQUADPOST_URL SQUADPOST_TOKEN
trap '"$squadpost" down >/dev/null 2>&1; rm -rf "$scratch"' EXIT

mkdir "$scratch/out"
git init -q -b main "$scratch/repo"
cd "$scratch/repo"
cat >team.toml <<END
[agents.dev]
command = ["sh", "-c", "echo done >\$SQUADPOST_ISSUE_ID.txt; echo Done."]
worktree = true
writable = ["../out"]
check = "echo >>$scratch/out/checks"
END
git add .
git -c user.name=bench -c user.email=bench@example.invalid commit -qm first
seq -f '- Issue %g' "$issues" >../backlog.md

measure() {
  : >../out/checks
  local start=$EPOCHREALTIME name=$1
  shift
  "$@" >/dev/null 2>&1
  awk -v name="$name" -v from="$start" -v to="$EPOCHREALTIME" \
    'END { printf "%-24s %8.3f s %5d checks\n", name, to - from, NR }' ../out/checks
}
night() {
  until [[ $(git rev-list --count main..squadpost/ready 2>/dev/null) == "$issues" ]]; do sleep 0.1; done
}
import_and_night() {
  "$squadpost" issue import ../backlog.md --assignee dev
  night
}

measure "up --detach" "$squadpost" up --detach
measure "issue import --dry-run" "$squadpost" issue import ../backlog.md --assignee dev --dry-run
measure "the night" import_and_night
measure "issue edit" "$squadpost" issue edit "$issues" --priority 1
measure status "$squadpost" status
measure diff "$squadpost" diff 1
measure "reject the first" "$squadpost" reject 1
measure down "$squadpost" down
measure merge "$squadpost" merge
test "$(git rev-list --count main)" = "$issues"
