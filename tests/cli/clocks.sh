#!/usr/bin/env bash
# No result changes when the wall clock jumps or the host is suspended.
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"
source "$(dirname "$0")/../support/remote.sh"

# Each run sleeps, so that one is always under way.
slow_farm() {
    toy_commit one 'usleep(100000);'
    toy_farm '["x86-64"]'
    sed -i 's/"30s"/"2s"/' farm.toml
    use_bare_image
}

# From here on farm has a wall clock of its own, whose offset is in a file. Files keep their times.
fake_the_clock() {
    echo +0 >"$PWD-offset"
    cat >"$PWD-farm" <<END
#!/bin/sh
export LD_PRELOAD='$(echo /usr/lib/*/faketime/libfaketimeMT.so.1)' FAKETIME_TIMESTAMP_FILE='$PWD-offset'
export FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1 FAKETIME_FORCE_MONOTONIC_FIX=0
export NO_FAKE_STAT=1 FAKE_UTIME=0
export ASAN_OPTIONS="\${ASAN_OPTIONS:-}:verify_asan_link_order=0"
exec '$FARM' "\$@"
END
    chmod +x "$PWD-farm"
    FARM=$PWD-farm
}

passes() { query 'SELECT ifnull(sum(passed), 0) FROM counts'; }

wait_for_more_passes() {
    eventually passes
    eventually is_true "SELECT sum(passed) > $(passes) + 1 FROM counts"
}

# jump_clock [COMMAND...]: runs the command after each jump. Twenty days is more than every age limit of
# garbage collection except the emulator's, which must survive because it is in the real cache.
jump_clock() {
    local offset
    wait_for_more_passes
    for offset in +20d -20d +0; do
        echo "$offset" >"$PWD-next"
        mv "$PWD-next" "$PWD-offset"
        wait_for_more_passes
        [ $# = 0 ] || "$@"
    done
    is_true 'SELECT max(day) - min(day) >= 19 FROM counts' || fail 'the clock did not jump'
}

process_tree() {
    local child
    echo "$1"
    for child in $(find_processes -P "$1"); do process_tree "$child"; done
}

# suspend_all PID...: for longer than the timeout. SUSPEND=35 is longer than a lease too.
suspend_all() {
    local pid all=()
    wait_for_more_passes
    kill -STOP "$@"
    for pid; do mapfile -t -O "${#all[@]}" all < <(process_tree "$pid"); done
    kill -STOP "${all[@]}" 2>/dev/null || true # Some may have just ended.
    sleep "${SUSPEND:-3}"
    kill -CONT "${all[@]}" 2>/dev/null || true
    wait_for_more_passes
}

all_passed() {
    stop_farm INT 0
    holds ".runs == $(passes) and .passed == .runs" run.out
    lacks run.err 'is lost'
    lacks run.err 'Trouble'
    expect 0 farm check
}

test_clock_jumps() {
    slow_farm
    fake_the_clock
    start_farm run -j 1 --no-chaos --json
    jump_clock
    all_passed
}

# A worker that starts deletes what looks long unused from the cache, which it shares with the other one.
another_worker_comes_and_goes() {
    local worker_pid
    rm -rf "$PWD-other"
    start_worker other --engine qemu-user
    eventually grep -q 'Working for' "$PWD-other/err"
    stop_worker
}

test_clock_jumps_with_workers() {
    slow_farm
    fake_the_clock
    give_workers_a_cache
    start_controller --no-chaos
    start_worker steady
    jump_clock another_worker_comes_and_goes
    stop_worker
    all_passed
    each_result_counts_once
}

test_suspend() {
    slow_farm
    cat >>farm.toml <<END
[[test]]
name = "native"
command = ["{build}/vm", "{seed}"]
engine = "native"
image = "$PWD-root"
timeout = "2s"
END
    start_farm run -j 2 --no-chaos --json
    suspend_all "$farm_pid"
    all_passed
}

test_suspend_with_a_worker() {
    slow_farm
    give_workers_a_cache
    start_controller --no-chaos
    start_worker steady --patience 20s
    suspend_all "$farm_pid" "$worker_pid"
    stop_worker
    all_passed
    each_result_counts_once
}

run_cases
