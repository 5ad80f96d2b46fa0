#!/usr/bin/env bash
# A signal that another process sends to farm, or to one of its emulators, never counts as a test's failure.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

# The emulators that are running this case's program.
guests() { find_processes -f "qemu-.* $PWD/conduct "; }
no_guests() { [ -z "$(guests)" ]; }
has_started() { ! no_guests || [ -s out ]; }

# start ARGUMENTS...: a hunt in the background, whose id is $hunt_pid.
start() {
    compile aarch64 "$FARM_SOURCE/tests/programs/conduct.c" -o conduct
    background "$FARM" hunt --runs 1 -j 1 --no-chaos --json "$@" >out 2>err
    hunt_pid=$!
    eventually has_started
}

test_killed_guest_is_an_infra_error() {
    start --timeout 5m -- ./conduct spin
    # The farm may try again, so this kills each guest that it starts.
    while kill -0 "$hunt_pid" 2>/dev/null; do
        guests | xargs -r kill -KILL 2>/dev/null || true
        sleep 0.1
    done
    expect_exit 3 "$hunt_pid"
    holds '.failed == 0 and .passed == 0 and .infra_errors > 0'
}

test_killed_farm_leaves_no_guest() {
    start --timeout 5m -- ./conduct spin deaf
    kill -KILL "$hunt_pid"
    expect_exit 137 "$hunt_pid"
    eventually no_guests
}

# While farm is stopped, the guest fills its output pipe and blocks. That looks like a deadlock, and it
# lasts for longer than farm needs to detect one.
test_stopped_farm_makes_no_hang() {
    start --timeout 5m -- ./conduct nap_and_print
    kill -STOP "$hunt_pid" || true # It may have finished.
    sleep 2.5
    kill -CONT "$hunt_pid" || true
    expect_exit 0 "$hunt_pid"
    holds '.passed == 1'
}

run_cases
