#!/usr/bin/env bash
# farm run, hunt, status and plan, from farm.toml to clusters.
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"

all='["arm32", "x86-32", "x86-64", "aarch64"]'

test_matrix_to_clusters() {
    toy_commit one 'if (getenv("VM_HEAP")) assert(seed < 0); if (sizeof seed == 4) *(volatile int *)8 = 1;'
    toy_farm "$all" '["normal", "gcstress0xc", "tiny-heap"]'
    expect 1 farm run --runs 12 --json
    holds '.runs == 12 and .passed == 4 and .failed == 8 and (.clusters | map(.count)) == [4, 4]'
    equal "$(query 'SELECT count(*), max(runs) FROM cell_history')" '12|1'
    expect 0 farm clusters --json
    holds 'map(select(.title | contains("seed < 0")).archs | length) == [4]'
    holds 'map(select(.title | contains("SIGSEGV")).archs) == [["arm32", "x86-32"]]'

    expect 0 farm run --runs 5 --arch arm64,x64 --config normal --json
    holds '.runs == 5 and .passed == 5 and .clusters == []'
    expect 0 farm status --json
    holds '.runs == 17 and .running == []'
    expect 0 farm plan --for 1h -j 4 --json
    holds '.forecast | .covered == 12 and .runs > 12 and (.split.arch | map(.share) | add) > 0.99'
    expect 0 farm check
    equal "$(stat -c %a .farm)" 700
    equal "$(git -C vm status --porcelain)" ''
}

test_short_runs_take_turns_at_the_cells() {
    toy_commit one
    toy_farm '["arm32", "aarch64"]' '["normal", "tiny-heap"]'
    expect 0 farm run --runs 2 -j 1
    expect 0 farm run --runs 2 -j 1
    equal "$(query 'SELECT count(*), max(runs) FROM cell_history')" '4|1'
}

test_failed_build_is_no_pass_and_others_go_on() {
    toy_commit one '_Static_assert(sizeof seed == 8, "wide");'
    toy_farm '["arm32", "aarch64"]'
    expect 1 farm run --runs 6 --json
    holds '.passed == 4 and .failed == 1 and .skipped == 1 and (.not_tested[0].reason | contains("build failed"))'
    expect 1 farm run --runs 6 --arch arm32 --json
    holds '.passed == 0 and .failed == 1'
    expect 0 farm status
    contains out 'the build failed'
}

test_local_build_stays_out_of_the_rates() {
    toy_commit one 'abort();'
    toy_farm '["aarch64"]'
    mkdir 'my build'
    compile aarch64 vm/main.c -o 'my build/vm'
    expect 1 farm run --build 'my build' --runs 2
    equal "$(query 'SELECT count(*) FROM builds')" 0
    equal "$(query "SELECT sum(failed) FROM counts JOIN commits ON id = commit_id WHERE local AND purpose = $PURPOSE_SEARCH")" 2
}

test_unbounded_run_follows_the_branch_through_trouble() {
    toy_commit one
    toy_farm '["aarch64"]'
    start_farm run -j 1 --no-chaos --json
    eventually is_true 'SELECT sum(passed) FROM totals'
    expect 0 farm status --json
    holds '.running[0].command == "farm run"'

    mv vm away
    eventually grep -q 'Going on with the last fetch' run.err
    mv away vm
    git -C vm commit -q --amend -m rewritten
    eventually grep -q 'Testing .* rewritten' run.err
    git -C vm checkout -q -b other
    git -C vm branch -q -D main
    eventually grep -q 'Staying on' run.err
    git -C vm checkout -q -b main

    # This farm.toml is valid, so the mistake shows only when farm looks for the branch.
    sed -i 's/^ref = "main"/ref = "mian"/' farm.toml
    eventually grep -q 'refused.*mian' run.err
    toy_commit two 'assert(seed < 0);'
    eventually grep -q 'New cluster' run.err

    stop_farm INT 1
    no_strays
    expect 0 farm status --json
    holds ".runs == $(field .runs run.out) and .commit.subject == \"two\""
}

test_changed_farm_toml_is_taken_unless_broken() {
    toy_commit one
    toy_farm '["aarch64"]'
    start_farm run -j 1 --no-chaos --for 1h
    eventually is_true 'SELECT sum(passed) FROM totals'
    echo 'timout = "1s"' >>farm.toml
    eventually grep -q "refused.*farm.toml:.*did you mean 'timeout'" run.err

    toy_commit two 'abort();'
    toy_farm '["aarch64"]' '["normal", "tiny-heap"]'
    eventually is_true 'SELECT count(*) > 1 FROM cell_history'
    stop_farm TERM 0 # A bounded run stays on its commit.
}

test_other_commands_share_a_folder_with_a_run() {
    toy_commit one
    toy_commit two 'assert(seed % 2);'
    toy_farm '["aarch64"]'
    start_farm run -j 1 --no-chaos --json
    background "$FARM" serve --listen 127.0.0.1:0 >serve.out 2>/dev/null
    eventually grep -q 'New cluster' run.err
    expect 1 farm run --runs 40 --no-chaos --json
    holds '.runs == 40 and (.clusters | map(.id)) == ["1"]'
    expect 0 farm rename 1 'odd seeds only'
    eventually test -s serve.out
    expect 0 curl -sf --noproxy '*' "$(sed 's|/?.*||' serve.out)/api/clusters"
    holds '.[0].title == "odd seeds only"'
    expect 0 farm bisect 1 -j 1 --no-chaos --json
    holds ".culprit == \"$(git -C vm rev-parse HEAD)\""
    stop_farm INT 1
    expect 0 farm status --json
    holds ".runs == 40 + $(field .runs run.out)"
    expect 0 farm check
}

# Adds the seeds of the runs that are under way to ./seeds, and succeeds once that holds COUNT.
has_seen_seeds() {
    pgrep -af -- "$PWD/" | grep -oE -- '--seed [0-9]+$' >>seeds || true
    [ "$(sort -u seeds | wc -l)" -ge "$1" ]
}

# The lock passes from one writer to the next, so that it is also taken just after the farm's write.
test_runs_go_on_while_the_store_is_locked() {
    local lock next stored round
    toy_commit one 'usleep(200000);'
    toy_farm '["aarch64"]'
    start_farm run -j 2 --cold --json
    eventually is_true 'SELECT sum(passed) FROM totals'

    # A farm cannot stop while the lock is held, so a check that fails has to kill it.
    trap 'kill -KILL "$farm_pid"; exec {lock}<&-; end_jobs' EXIT
    exec {lock}<.farm/farm.db.lock
    flock "$lock"
    for ((round = 0; round < 6; round++)); do
        stored=$(query 'SELECT sum(passed) FROM totals')
        : >seeds
        eventually has_seen_seeds 12
        equal "$(query 'SELECT sum(passed) FROM totals')" "$stored"
        expect 0 farm status --json
        holds "(.running[0].runs // 0) <= $stored"

        exec {next}<.farm/farm.db.lock
        flock "$next" &
        eventually grep -q -- "-> FLOCK .* $! " /proc/locks
        flock -u "$lock"
        wait "$!"
        lock=$next
    done
    flock -u "$lock"
    trap end_jobs EXIT

    stop_farm INT 0
    holds ".passed >= 50 and .passed == $(query 'SELECT sum(passed) FROM totals')" run.out
}

test_cell_that_cannot_be_prepared_is_tried_again() {
    local working
    toy_commit one
    toy_farm '["aarch64"]' '["normal", "tiny-heap"]'
    expect 0 farm setup --json
    printf '#!/bin/sh\necho qemu-aarch64 version 7.2.0\n' >qemu # It cannot run anything.
    chmod +x qemu
    printf '[qemu]\naarch64 = "%s/qemu"\n' "$PWD" >>farm.toml
    working=$(jq -r .emulators.aarch64 out)
    expect 3 farm run --runs 5 --json
    holds '.infra_errors == 2 and .runs == 2'

    start_farm run -j 1 --no-chaos --for 1h --json
    eventually is_true 'SELECT sum(infra) = 4 FROM totals'
    ln -sf "$working" qemu
    eventually is_true 'SELECT count(*) = 2 FROM cell_history WHERE passed'
    stop_farm INT 0
    holds '.infra_errors == 2 and .passed >= 2' run.out
}

test_failure_to_mark_a_cell_cold_is_reported() {
    toy_commit one 'if (system("grep -qz ^FARM_HOOK_CACHE= /proc/self/environ")) return 1; /* It is cold. */'
    toy_farm '["aarch64"]'
    expect 1 farm run --runs 1 --no-chaos
    sqlite3 .farm/farm.db "CREATE TRIGGER refuse BEFORE UPDATE OF cold ON cell_history
        BEGIN SELECT raise(ABORT, 'refused by the test'); END"
    expect 1 farm run --runs 60 -j 1 --no-chaos
    contains err 'it stays cold from now on'
    contains err 'refused by the test'
}

test_a_test_can_leave_the_default_quarantine() {
    printf '%s\n' '[project]' 'name = "t"' '[defaults]' 'quarantine = ["a*"]' \
        '[[test]]' 'name = "a"' 'command = ["false"]' 'quarantine = false' >farm.toml
    expect 1 farm run --arch x86-64 --runs 1 --no-chaos
}

test_quarantine_does_not_fail_the_run() {
    toy_commit one 'abort();'
    toy_farm '["aarch64"]'
    echo 'quarantine = true' >>farm.toml
    expect 0 farm run --runs 2 --json
    holds '.failed == 2'
}

test_hunt_stops_at_a_failure_and_leaves_a_farm() {
    mkdir 'a földer'
    cd 'a földer'
    toy_commit one 'assert(seed % 4);'
    compile arm32 vm/main.c -o 'the program'
    expect 1 farm hunt --json --no-chaos -j1 --runs 500 -- './the program' '{seed}'
    holds '.failed == 1 and .runs == .passed + 1'
    expect 0 farm show 1 --json
    holds '.engines == ["qemu-user"] and any(.frames[]; .function == "main" and .line == 8)'
    expect 1 farm repro 1 --runs 3 --json
    holds '.failed == 3'
    expect 0 farm hunt --json --runs 7 -- './the program' 1
    holds '.runs == 7 and .passed == 7'
    expect 3 farm hunt --json --engine native -- './the program' 1
    holds '.infra_errors == 1 and (.not_tested[0].reason | contains("natively"))'
}

# The failure is too rare for plain runs to be enough, so repro steers its runs.
test_repro_keeps_the_seed_of_a_rare_failure() {
    toy_commit one 'assert(seed % 2);'
    compile arm32 vm/main.c -o program
    expect 0 farm hunt --no-chaos --runs 12 -- ./program 1
    expect 1 farm hunt --no-chaos -j1 --runs 500 -- ./program '{seed}'
    expect 1 farm repro 1 --runs 16 --json
    holds '.failed == 16'
}

test_bad_usage_is_named() {
    expect 2 farm run
    contains err 'no farm.toml'
    expect 2 farm hnut
    contains err "did you mean 'hunt'"
    toy_commit one
    toy_farm '["aarch64"]'
    expect 2 farm run --for soon
    contains err '--for'
    expect 2 farm run --runs 0
    expect 2 farm run --runs 1 -j 0
    expect 2 farm run --runs 1 --rev nowhere
    contains err nowhere
    expect 2 farm run --runs 1 --test 'nothing*'
    expect 2 farm hunt -- ./missing
    contains err missing
}

run_cases
