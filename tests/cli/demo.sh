#!/usr/bin/env bash
# shellcheck source=../support/lib.sh
source "$(dirname "$0")/../support/lib.sh"

test_finds_three_bugs_and_bisects_one() {
    FARM=$FARM expect 0 "$FARM_SOURCE/examples/demo/run" 'the démo'
    contains out "That is right"
    contains out "Drop a test that the first look-up has made"
    contains out "wrote the bad pointer"
    contains out 'array->items[i] = item;'

    # The checkouts have moved on to other commits since, but gdb shows the lines that failed.
    farm -C 'the démo' clusters --json >found
    holds 'length == 3' found
    expect 0 farm -C 'the démo' debug "$(jq -r '.[] | select(.kind == "hang").id' found)" -- \
        -nx -batch -ex 'thread apply all -s frame function mailbox_receive'
    contains out "pthread_cond_wait(&changed, &lock);"
}

test_spares_a_folder_that_is_not_its_own() {
    mkdir mine
    touch mine/work
    FARM=$FARM expect 1 "$FARM_SOURCE/examples/demo/run" mine
    equal "$(ls mine)" work
}

run_cases
