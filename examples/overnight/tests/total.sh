#!/bin/sh
# shellcheck source=/dev/null
. ./prices.sh
expect 201 total 199 2
