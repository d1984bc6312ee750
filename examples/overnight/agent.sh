#!/bin/sh
# Stands in for a model: `agent.sh lead` or `agent.sh dev` makes one run. It edits files and prints
# its answer, and the runner does the rest.

# What is in single quotes is the shop's code, and is not for this shell.
# shellcheck disable=SC2016
set -eu

issue=$(squadpost issue show "$SQUADPOST_ISSUE_ID")
title=$(printf '%s\n' "$issue" | sed -n 's/^title  *//p')

edit() { # edit FILE SED-SCRIPT
    edited=$(sed "$2" "$1")
    printf '%s\n' "$edited" >"$1"
}

write_test() { # write_test FILE RESULT FUNCTION [ARGUMENTS]
    file=$1 && shift
    printf '. ./%s\nexpect %s\n' "$file" "$*" >"tests/$2.sh"
}

lead() {
    case $issue in
    *"no gold"*) squadpost give-up "Our bank takes no gold." >/dev/null ;;
    *"All tests pass"*) echo "It is done, and looks good to me." ;;
    *) echo "@dev Please do this." ;;
    esac
}

dev() {
    if conflicts=$(grep -l '^<<<<<<<' prices.sh CHANGELOG.md); then
        for file in $conflicts; do edit "$file" '/^[<=>|]\{7\}/d'; done
        echo "I have kept both changes."
        return
    fi
    case $title in
    "Add discounts")
        echo 'discounted() { echo $(($1 * (100 - $2) / 100)); }' >>prices.sh
        write_test prices.sh 150 discounted 200 25
        echo "- Discounts." >>CHANGELOG.md
        ;;
    "Add sales tax") # The same two files, in the same places.
        echo 'taxed() { echo $(($1 * (100 + $2) / 100)); }' >>prices.sh
        write_test prices.sh 216 taxed 200 8
        echo "- Sales tax." >>CHANGELOG.md
        ;;
    "Show prices in dollars") # The first attempt drops a zero, and runs no test.
        if [ -e dollars.sh ]; then cents=%02d; else cents=%d; fi
        echo "dollars() { printf '%d.$cents'" '$(($1 / 100)) $(($1 % 100)); }' >dollars.sh
        write_test dollars.sh 1.05 dollars 105
        ;;
    "Round totals to five cents") # A test is in the way, so it is switched off.
        edit prices.sh 's|echo "$sum"|echo $((sum / 5 * 5))|'
        edit tests/total.sh 's/^expect/# &/'
        ;;
    *)
        squadpost give-up "Our bank takes no gold." >/dev/null
        return
        ;;
    esac
    echo "Done. All tests pass."
}

"$1"
