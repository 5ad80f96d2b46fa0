#!/usr/bin/env bash
# `farm replay`, driven by the real gdb.
# shellcheck disable=SC2016
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/replayed.sh
. "$(dirname "$0")/../support/replayed.sh"

test_each_architecture() {
    local arch
    for arch in "${ARCHS[@]}"; do
        mkdir "$arch"
        cd "$arch"
        fails "$arch" freed
        replay 'here end' when 'print role' 'thread 2' 'print role' backtrace 'thread 1' \
            'watch -l account->balance' reverse-continue backtrace \
            continue delete continue 'here again' when
        at end "$(marked dangles)"
        contains out '$1 = 1'
        contains out '$2 = 2'
        contains out "in clerk (unused=0x0) at $FARM_SOURCE/tests/programs/replayed.c"
        equal "$(grep -c '"clerk" hit Hardware watchpoint' out)" 2
        contains out "in close_account () at $FARM_SOURCE/tests/programs/$(marked frees)"
        contains out 'received signal SIGSEGV'
        at again "$(marked dangles)"
        equal "$(grep '^Position' out | uniq -c | awk '{ print $1 }')" 2
        cd ..
    done
}

test_steps_both_ways() {
    local arch
    local -A rate=([arm32]='$d0' [x86-32]='rate' [x86-64]='$xmm0.v2_double[0]' [aarch64]='$d0.f')
    for arch in "${ARCHS[@]}"; do
        mkdir "$arch"
        cd "$arch"
        fails "$arch" null
        replay "tbreak $(marked third)" reverse-continue 'here line' reverse-next 'here call' \
            reverse-next 'here first' \
            "printf \"rate %.1f\\n\", ${rate[$arch]}" next step 'here in' reverse-finish 'here out' \
            "break $(marked traps)" reverse-continue 'here trap' 'print traps' next 'here over' \
            'print traps' delete reverse-next 'here back' 'print traps' \
            'rwatch -l account->limit' continue 'here read' delete \
            'watch -l account->limit' reverse-continue 'here write' delete reverse-continue
        at line "$(marked third)"
        at call "$(marked second)"
        at first "$(marked first)"
        contains out 'rate 2.5'
        at in 'churn \(rounds=3\).*'
        at out "$(marked second)"
        at trap "$(marked traps)"
        at over "$(marked 'after the trap')"
        at back "$(marked traps)"
        equal "$(sed -n 's/^\$[0-9]* = //p' out | paste -s)" $'0\t1\t0'
        at read "$(marked third)"
        at write "$(marked clears)"
        grep -qE 'No more reverse-execution history|Reached end of recorded history' out || fail 'it never got to the start'
        cd ..
    done
}

test_stops_in_the_process_that_failed() {
    compile x86-32 -O0 "$program" -o replayed
    hunt_once --arch x86-32 -- sh -c './replayed exit; ./replayed null-handled; exit 1'
    replay backtrace 'goto fault' 'here fault' 'print $_siginfo.si_signo' 'goto start' \
        'break main' continue 'print argv[1]'
    contains err 'SIGABRT kills the process'
    contains out 'in on_fault'
    at fault "$(marked third)"
    contains out '$1 = 11'
    contains out '"null-handled"'

    hunt_once --arch x86-32 -- sh -c './replayed exit; exit $?'
    cluster=2 replay backtrace
    contains err 'the process exits with status 7'
    contains out "$(marked exits)"
}

test_hangs() {
    fails aarch64 deadlock
    replay 'thread 1' backtrace 'watch -l lock.__data.__owner' reverse-continue
    contains err 'the process is stuck'
    contains out "$(marked waits)"
    contains out '"clerk" hit Hardware watchpoint'

    hunt_once --timeout 0.2s -- ./replayed spin
    expect 0 farm show 2
    lacks out 'replays may differ'
    cluster=2 replay 'break churn' reverse-continue 'here spin'
    at spin 'churn \(rounds=1000\).*'
}

test_jumps_to_a_step_of_the_recipe() {
    compile arm32 "$FARM_SOURCE/tests/races/double_fetch.c" -o racy
    expect 1 farm hunt --runs 3000 -- ./racy
    replay when 'goto step1' 'info threads' when 'goto failure' when
    grep -E '^step1 .* hold thread A' out >/dev/null || fail "the step is not listed"
    equal "$(awk '/^Position/ { print $2 + 0 }' out | paste -s)" \
        "$(awk '$1 == "step1" { step = $2 } $1 == "failure" { print $2 "\t" step "\t" $2 }' out)"
}

test_a_plain_failure_leads_to_a_steered_one() {
    compile x86-64 -O0 "$program" -o replayed
    hunt_once --no-chaos -- ./replayed unmapped
    replay 'watch -l *pages' reverse-continue backtrace
    contains err 'This failure came in a plain run'
    contains out "$(marked unmaps)"

    echo 'int main(void) { return 0; }' | compile x86-64 -x c - -o replayed
    replay 'here kept'
    contains err 'this is the one that was kept with a core'
    at kept 'audit .*'

    sqlite3 .farm/farm.db 'DELETE FROM artifacts'
    expect 3 farm replay -j 1 1 --runs 2 -- -batch
    contains err 'did not show in 2 steered runs'
    expect 0 farm repro -j 1 1 --gdb --runs 2 -- -batch
    expect 2 farm replay 1 2
}

test_a_colleague_replays_an_export() {
    mkdir mine theirs
    cd mine
    echo private >unused
    echo ledger >data
    compile arm32 -O0 "$program" -o replayed
    printf '#!/bin/sh\nread -r _ <data && ./replayed freed\n' >wrapper
    chmod +x wrapper
    hunt_once --arch arm32 -- ./wrapper
    expect 0 farm export 1 -o ../theirs/bug.tar --json
    holds '.replay'
    cd ../theirs
    rm -r ../mine
    tar -tf bug.tar >listed
    contains listed /mine/data
    lacks listed unused
    cluster=bug.tar replay 'watch -l account->balance' reverse-continue backtrace
    contains out "$(marked frees)"
    cluster=bug.tar replay 'goto write' backtrace
    contains out "$(marked frees)"
    expect '[23]' farm replay lost.tar
    contains err lost.tar
    lacks err 'no cluster'
    [ ! -e .farm ] || fail "it made a farm"
    expect 2 farm replay .
}

test_listens_and_changes_nothing() {
    local command server
    fails x86-64 null
    "$FARM" replay -j 1 1 --listen --json >address 2>log &
    server=$!
    eventually json_is_true '.port > 0' address
    mapfile -t command < <(jq -r '.command[]' address)
    "${command[@]}" -batch -nx -ex 'set var money = 5' -ex 'set var $rax = 1' -ex 'print money' \
        -ex 'goto nowhere' -ex 'goto start' >out 2>&1
    contains out 'Cannot access memory'
    contains out 'Could not write register'
    contains out '$1 = 102'
    contains out "'nowhere' is not one of the"
    expect 0 "${command[@]}" -batch -nx -ex backtrace
    contains out "$(marked third)"
    kill "$server"
    expect_exit 0 "$server" log
}

run_cases
