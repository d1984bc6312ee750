#!/bin/sh
# The shop's prices, in cents.

total() {
    sum=0
    for price; do sum=$((sum + price)); done
    echo "$sum"
}
