#!/bin/sh
# Keeps both sides of each conflict, and then does what the test has left for its issue.
briefing=$(cat)
title=$(printf '%s\n' "$briefing" | sed -n '/^## Issue/{n;n;p;q;}')
printf '%s\n' "$briefing" >"$OUT/$title.briefing"
echo "$title" >>"$OUT/runs"
[ -e "$OUT/$title.stubborn" ] || git grep -l '^<<<<<<<' | while read -r file; do
  grep -Ev '^(<<<<<<<|=======|>>>>>>>)' "$file" >"$file.new"
  mv "$file.new" "$file"
done
case ${briefing##*## What woke you} in
*"cannot land"*) script=$OUT/$title.mend ;;
*) script=$OUT/$title.sh ;;
esac
[ ! -e "$script" ] || sh -e "$script" >&2 || exit
echo "I have done $title."
