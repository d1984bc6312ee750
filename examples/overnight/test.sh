#!/bin/sh
# Runs each file in tests/, and stops at the first result that is wrong.

expect() { # expect RESULT FUNCTION [ARGUMENTS]
    wanted=$1 && shift
    found=$("$@")
    [ "$found" = "$wanted" ] || { echo "FAILED: $* gives $found, not $wanted" && exit 1; }
}

for test in tests/*.sh; do
    # shellcheck source=/dev/null
    . "./$test"
done
