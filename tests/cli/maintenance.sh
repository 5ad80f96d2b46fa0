#!/usr/bin/env bash
# Quota, damage, backups, a full disk and kill -9.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"

# A running farm touches this file after each garbage collection.
gc_stamp=.farm/tasks/swept

# du fails if a running farm removes a file under it, but still prints the total.
state_kib() { { du -sk .farm 2>/dev/null || true; } | cut -f1; }
state_is_under() { (($(state_kib) <= $1)); }

# The reports that garbage collection must not change.
reports() {
    farm rates --by cell,commit,day,worker --json
    farm status --json
    farm report --format junit
    farm report --since 2001-01-01 --json | jq 'del(.until)'
}

test_gc_keeps_first_cores_and_every_count() {
    toy_commit one 'assert(seed % 3);'
    toy_farm '["aarch64"]'
    sed -i 's|^command = "\$FARM_CC|command = "seq 9999 >$FARM_BUILD_CACHE/numbers; $FARM_CC|' farm.toml
    expect 1 farm run --runs 70 --no-chaos
    expect 1 farm run --runs 40 --no-chaos
    reports >before
    expect 0 farm gc --json
    holds 'all(.passes, .builds, .checkouts, .caches, .logs; . == 0) and .over_quota == false'
    holds "(.used / 1024 - $(state_kib) | fabs) < 100"

    printf '[storage]\nquota = "1k"\n' >>farm.toml
    find .farm -type f | sort >files
    expect 0 farm gc --dry-run --json
    holds '.passes > 0 and .logs > 0 and [.builds, .checkouts, .caches] == [1, 1, 1] and .freed > 0'
    find .farm -type f | sort | cmp - files
    mv out predicted

    expect 0 farm gc --json
    equal "$(jq 'del(.dry_run, .used, .freed)' out)" "$(jq 'del(.dry_run, .used, .freed)' predicted)"
    contains err 'must be kept or is in use, which is over its quota of 1.0 KiB'
    is_true "SELECT count(*) <= 1 FROM runs WHERE outcome = $OUTCOME_PASS"
    equal "$(query 'PRAGMA freelist_count')" 0
    equal "$(query 'SELECT min(failure_id), count(*) FROM kept_cores')" '1|2'
    is_true "SELECT count(*) BETWEEN 1 AND 13 FROM artifacts WHERE kind = $ARTIFACT_LOG"
    reports | diff - before
    expect 0 farm check
    expect 1 farm repro 1 --runs 1 # Its build is made again.
}

# Each commit leaves 2 MiB in its build and 1 MiB in the build cache.
test_a_running_farm_keeps_to_its_quota() {
    toy_commit one
    toy_farm '["aarch64"]'
    local fill='head -c 2M /dev/urandom >$FARM_OUT/filler; head -c 1M /dev/urandom >$FARM_BUILD_CACHE/$FARM_COMMIT'
    sed -i "s|^command = \"\\\$FARM_CC|command = \"$fill; \$FARM_CC|" farm.toml
    local commit
    for commit in 1 2 3 4 5 6; do
        toy_commit "$commit" "/* $commit */"
        expect 0 farm run --runs 1 --no-chaos
    done
    (($(state_kib) > 18 * 1024))

    start_farm run -j 1 --no-chaos --json
    eventually is_true 'SELECT passed > 6 FROM totals'
    printf '[storage]\nquota = "12M"\n' >>farm.toml
    eventually state_is_under $((12 * 1024))
    eventually test -e "$gc_stamp"
    stop_farm INT 0
    holds '.passed > 0 and .passed == .runs' run.out
    lacks run.err 'over its quota'
    expect 0 farm report --json
    holds ".passed == $(field .passed run.out)"
}

test_damage_is_repaired_or_restored() {
    toy_commit one 'assert(seed < 0);'
    toy_farm '["aarch64"]'
    start_farm run -j 1 --no-chaos
    eventually is_true 'SELECT count(*) FROM kept_cores'
    eventually test -e .farm/snapshot.db
    expect 0 farm backup saved
    expect 3 farm restore saved
    contains err 'is running here'
    stop_farm TERM 1

    local core
    core=$(query "SELECT hash FROM artifacts WHERE kind = $ARTIFACT_CORE ORDER BY run_id LIMIT 1")
    truncate -s 100 ".farm/blobs/${core:0:2}/$core.zst"
    expect 3 farm check
    contains out damaged
    expect 0 farm check --repair
    expect 0 farm check

    dd if=/dev/zero of=.farm/farm.db bs=4096 count=40 seek=1 conv=notrunc status=none
    expect 3 farm clusters
    contains err 'farm check'
    expect 3 farm check
    contains err 'farm restore'
    expect 0 farm restore
    expect 0 farm check

    rm -r .farm
    expect 0 farm restore saved
    expect 0 farm check --json
    holds '.ok and .files >= 3'
    expect 0 farm show 1
    contains out 'seed < 0'
}

# If farm made an empty database in its place, it would then delete every stored file as unused, and
# overwrite the snapshot.
test_a_lost_or_newer_database_is_left_alone() {
    toy_commit one 'abort();'
    toy_farm '["aarch64"]'
    mkdir -m 755 .farm
    expect 1 farm run --runs 3 --no-chaos
    equal "$(stat -c %a .farm)" 700

    local loss command
    for loss in rm 'truncate -s 0'; do
        $loss .farm/farm.db
        for command in gc status 'run --runs 1' check; do
            # shellcheck disable=SC2086
            expect 3 farm $command
            contains err damaged
        done
        expect 0 farm restore --json
        holds '.lost_files == 0'
        equal "$(farm status --json | jq .runs)" 3
    done

    sqlite3 .farm/farm.db 'PRAGMA user_version = 99'
    cp .farm/farm.db newer.db
    for command in gc status 'run --runs 1' check 'backup saved'; do
        # shellcheck disable=SC2086
        expect 3 farm $command
        contains err 'format 99, from a newer farm'
    done
    cmp .farm/farm.db newer.db
}

test_restore_waits_for_the_dashboard() {
    toy_commit one
    toy_farm '["aarch64"]'
    expect 0 farm run --runs 1 --no-chaos
    start_farm serve --listen 127.0.0.1:0
    eventually test -s run.out
    expect 3 farm restore
    contains err 'is running here'
    stop_farm TERM 0
    expect 0 farm restore
}

test_a_hunt_keeps_to_the_quota_too() {
    toy_commit one
    toy_farm '["aarch64"]'
    printf '[storage]\nquota = "1k"\n' >>farm.toml
    compile aarch64 vm/main.c -o program
    start_farm hunt -j 1 --no-chaos -- ./program 1
    eventually is_true 'SELECT count(*) FROM folded_runs'
    eventually grep -q 'over its quota' run.err
    stop_farm INT 0
}

# In a mount namespace, on a small filesystem.
fill_disk_while_running() {
    mkdir .farm
    mount -t tmpfs -o size=64m tmpfs .farm
    start_farm run -j 2 --no-chaos --json
    eventually grep -q 'New cluster' run.err
    cat /dev/zero >.farm/filler 2>/dev/null || true
    eventually grep -q 'is full' run.err
    rm .farm/filler
    eventually grep -q 'room on the disk again' run.err
    eventually is_true "SELECT count(*) > $(query 'SELECT count(*) FROM runs') + 5 FROM runs"
    stop_farm INT 1
    holds '.infra_errors == 0 and (.clusters | length) == 1' run.out
    expect 0 farm status --json
    holds ".runs == $(field .runs run.out)"
    expect 0 farm check
}

test_full_disk_pauses_the_farm() {
    toy_commit one 'assert(seed % 2);'
    toy_farm '["aarch64"]'
    in_namespace fill_disk_while_running -Urm
}

# Every slot dumps a core that does not compress, and is larger than the disk.
dump_cores_on_a_small_disk() {
    mkdir .farm
    mount -t tmpfs -o size=36m tmpfs .farm
    expect 1 farm run -j 3 --runs 3 --no-chaos --json
    holds '.failed == 3 and (.clusters | length) == 1'
    contains err 'No space left'
    expect 0 farm check
}

# The disk is large enough for the same cores, but another file takes up most of it.
dump_cores_on_a_crowded_disk() {
    mkdir crowded
    mount -t tmpfs -o size=300m tmpfs crowded
    cp -r farm.toml vm crowded
    cd crowded
    head -c 266M /dev/zero >filler
    start_farm run -j 2 --runs 2 --no-chaos --json
    eventually grep -q 'paused until there is room' run.err
    rm filler
    expect_exit 1 "$farm_pid" run.err
    lacks run.err 'Not all files'
    expect 0 farm show 1
    grep -q '^Kept.*core' out || fail "the core was lost"
    expect 0 farm check
}

test_large_cores_on_a_small_disk() {
    toy_commit one 'int size = 37 << 20; char *noise = malloc(size); for (int i = 0; i < size; i += 256) getentropy(noise + i, 256); assert(!noise);'
    toy_farm '["aarch64"]'
    in_namespace dump_cores_on_a_small_disk -Urm
    in_namespace dump_cores_on_a_crowded_disk -Urm
}

build_count_is() { [ "$(find .farm/builds -name filler | wc -l)" = "$1" ]; }

# Two builds leave too little room on the disk to run, although they are well within the quota.
build_on_a_small_disk() {
    mkdir .farm
    mount -t tmpfs -o size=80m tmpfs .farm
    expect 0 farm run --runs 1 --no-chaos
    toy_commit two '/* two */'
    start_farm run -j 1 --no-chaos
    eventually is_true 'SELECT count(DISTINCT commit_id) = 2 FROM counts'
    eventually build_count_is 1
    eventually is_true "SELECT passed > $(query 'SELECT passed FROM totals') FROM totals"
    stop_farm INT 0
}

test_old_builds_make_way_on_a_full_disk() {
    toy_commit one
    toy_farm '["aarch64"]'
    sed -i 's|^command = "\$FARM_CC|command = "head -c 30M /dev/zero >$FARM_OUT/filler; $FARM_CC|' farm.toml
    printf '[storage]\nquota = "1G"\n' >>farm.toml
    in_namespace build_on_a_small_disk -Urm
}

# KILLS=200 makes it a thorough test.
test_kill_ends_the_snapshots_too() {
    toy_commit one "$toy_late_race"
    toy_farm '["arm32", "x86-64"]'
    local round pid held before=0
    RANDOM=9
    for ((round = 0; round < ${KILLS:-2}; round++)); do
        start_farm run --json
        eventually has_snapshot
        sleep "0.$((RANDOM % 100))"
        held=$(descendants "$farm_pid")
        stop_farm KILL 137
        for pid in $held; do eventually test ! -e "/proc/$pid/exe"; done
        eventually no_strays
        reported_runs_are_stored "$before"
        before=$(field .runs)
    done
    expect '[01]' farm run --runs 20 --json
    holds '.passed + .failed == 20'
    equal "$(ls .farm/live)" ''
}

test_kill_loses_nothing_reported() {
    toy_commit one 'assert(seed % 5);'
    toy_farm '["arm32", "aarch64"]'
    printf '[storage]\nquota = "1k"\n' >>farm.toml
    local round before=0
    RANDOM=9
    for ((round = 0; round < ${KILLS:-8}; round++)); do
        ((round % 3)) || toy_commit "round $round" "assert(seed % 5); /* $round */"
        rm -f "$gc_stamp" # So that each start looks for unused files again.
        start_farm run --json
        sleep "$((RANDOM % 3)).$((RANDOM % 100))"
        stop_farm KILL 137
        eventually no_strays

        reported_runs_are_stored "$before"
        holds '.running == []'
        before=$(field .runs)
    done
    expect 1 farm run --runs 80 --no-chaos --json
    holds '.passed + .failed == 80 and (.clusters | length) == 1'
    equal "$(ls .farm/live)" ''
}

run_cases
