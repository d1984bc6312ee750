#!/bin/bash
# Times whole runs on a repository of 50,000 files, beside plain `git worktree add`.
# Usage: bench/worktrees.sh PATH-TO-SQUADPOST
set -euo pipefail
squadpost=$(realpath "$1")
HOME=$(mktemp -d)
export HOME SQUADPOST_HOME=$HOME/squadpost TIMEFORMAT=%R
unset SQUADPOST_URL SQUADPOST_TOKEN
mkdir "$HOME/repo"
cd "$HOME/repo"
git init -q
for folder in {1..500}; do
    mkdir "$folder"
    for file in {1..100}; do echo "$folder $file" >"$folder/$file"; done
done
git add .
git -c user.name=bench -c user.email=bench@example.invalid -c gc.auto=0 commit -qm Begin
git gc -q

"$squadpost" serve --listen 127.0.0.1:0 >/dev/null 2>&1 &
service=$!
trap 'kill $service; wait; rm -rf "$HOME"' EXIT
until "$squadpost" agent create dev >/dev/null 2>&1; do sleep 0.2; done
# Its task keeps each issue from coming to rest, so that the worktree stays.
"$squadpost" agent create idle >/dev/null

timed() {
    printf '%s, in seconds: ' "$1"
    shift
    sync
    { time "$@" >/dev/null; } 2>&1
}
run() { "$squadpost" run --once --worktree --agent dev -- sh -c 'echo more >>1/1; echo done'; }

for issue in 1 2 3; do
    timed "git worktree add" git worktree add -q --detach "$HOME/plain-$issue"
    "$squadpost" issue create Bench --assignee dev --body @idle >/dev/null
    timed "first run" run
    "$squadpost" comment "$issue" "@dev again" >/dev/null
    timed "later run" run
    test "$(git show "squadpost/$issue-bench:1/1" | wc -l)" -eq 3
done
