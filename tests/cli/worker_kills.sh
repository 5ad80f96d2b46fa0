#!/usr/bin/env bash
# kill -9 of a worker or its controller, while files are on their way between them.
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"
source "$(dirname "$0")/../support/remote.sh"

DATA_SIZE=$((4 << 20))

# Makes a new commit and data file for the worker to download, with a new assert whose core it will upload.
# The data is random, so neither transfer compresses. A run that reads truncated data exits with 9.
next_round() {
    head -c "$DATA_SIZE" /dev/urandom >data
    toy_commit "round $1" "static char data[$DATA_SIZE + 1];
        extern int open(const char *, int, ...);
        if (read(open(\"data\", 0), data, sizeof data) != $DATA_SIZE) return 9;
        usleep(20000);
        int round_$(tr 0-9 a-j <<<"$1") = seed % 2; assert(round_$(tr 0-9 a-j <<<"$1"));"
}

download() { compgen -G "$worker_cache/depot/*.partial"; }
upload() { compgen -G "$worker_cache/workers/*/live/*/upload/??/*"; }
progress() { [ "$(runs_reported)" -gt 0 ]; }

# await_moment download|upload|progress: a transfer can be too brief to see, and then the kill comes at
# whatever moment the wait ends. Progress must always appear.
await_moment() {
    [ "$1" != progress ] || eventually progress
    local deadline=$((SECONDS + 10))
    until "$1" >/dev/null; do
        [ "$SECONDS" -lt "$deadline" ] || return 0
        sleep 0.005
    done
    sleep "0.00$((RANDOM % 10))"
    well_timed=$((well_timed + 1))
}

kill_worker() {
    kill -KILL "$worker_pid"
    expect_exit 137 "$worker_pid"
    eventually no_strays
    start_worker victim --builds --engine qemu-user
    sleep "0.$((RANDOM % 5))"
    kills=$((kills + 1))
}

kill_controller() {
    stop_farm KILL 137
    reported_runs_are_stored "$stored"
    stored=$(field .runs)
    each_result_counts_once
    kills=$((kills + 1))
}

# KILLS=60 makes it a thorough test. IMAGE=default sends the default image, and not a small one.
test_kills_during_transfers_lose_nothing() {
    local round kills=0 well_timed=0 stored=0 moments=(download upload progress)
    toy_farm '["aarch64"]'
    build_on_workers true
    [ -n "${IMAGE:-}" ] || use_bare_image
    printf '[bisect]\nauto = false\n[crosscheck]\nenabled = false\n' >>farm.toml
    give_workers_a_cache
    RANDOM=9
    for ((round = 0; kills < ${KILLS:-4}; round++)); do
        next_round "$round"
        start_controller --no-chaos
        ((round)) || start_worker victim --builds --engine qemu-user
        await_moment "${moments[round % 3]}"
        ((round % 2)) || kill_worker
        kill_controller
    done
    echo "$kills kills in $round rounds, $well_timed of them at the intended moment; $stored runs"

    next_round "$round"
    start_controller --no-chaos --runs 30
    await_farm 1
    holds '.passed > 0 and .passed + .failed == 30' run.out
    stop_worker
    eventually no_strays
    each_result_counts_once
    expect 0 farm clusters --json
    holds 'all(.title | contains("round_"))'
    is_true 'SELECT count(*) FROM kept_cores' || fail 'no core arrived'

    expect 0 farm gc
    expect 0 farm check
    equal "$(find .farm "$worker_cache/depot" -name 'partial-*' -o -name '*.partial' -o -name '*.old')" ''
    equal "$(find .farm/live "$worker_cache"/workers/*/live -mindepth 1)" ''
}

run_cases
