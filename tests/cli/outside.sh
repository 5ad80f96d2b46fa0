#!/usr/bin/env bash
# What is done to a farm, or to its guests, from outside is never a test's failure.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

# The emulators that are running this case's program.
guests() { pgrep -f "qemu-.* $PWD/conduct "; }
no_guests() { ! guests; }
has_started() { guests || [ -s out ]; }

# start ARGUMENTS...: a hunt in the background, whose id is $hunter.
start() {
    compile aarch64 "$FARM_SOURCE/tests/programs/conduct.c" -o conduct
    "$FARM" hunt --runs 1 -j 1 --no-chaos --json "$@" >out 2>err &
    hunter=$!
    eventually has_started
}

# finish STATUS
finish() {
    local status=0
    wait "$hunter" || status=$?
    equal "$status" "$1"
}

test_killed_guest_is_an_infra_error() {
    start --timeout 5m -- ./conduct spin
    # The farm may try again, so this kills each guest that it starts.
    while kill -0 "$hunter" 2>/dev/null; do
        guests | xargs -r kill -KILL 2>/dev/null || true
        sleep 0.1
    done
    finish 3
    holds '.failed == 0 and .passed == 0 and .infra_errors > 0'
}

test_killed_farm_leaves_no_guest() {
    start --timeout 5m -- ./conduct spin deaf
    kill -KILL "$hunter"
    finish 137
    eventually no_guests
}

# The guest fills its pipe and waits, as in a deadlock, for longer than one takes to recognise.
test_stopped_farm_makes_no_hang() {
    start --timeout 5m -- ./conduct nap_and_print
    kill -STOP "$hunter" || true # It may have finished.
    sleep 2.5
    kill -CONT "$hunter" || true
    finish 0
    holds '.passed == 1'
}

run_cases
