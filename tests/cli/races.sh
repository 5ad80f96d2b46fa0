#!/usr/bin/env bash
# Finding, shrinking, repeating and verifying planted races. The searches are random, so each is
# allowed far more runs than it needs.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/toy.sh
. "$(dirname "$0")/../support/toy.sh"
races=$FARM_SOURCE/tests/races

# hunt_until_failure PROGRAM...: leaves what `show` says of its cluster in ./out, and the cluster's id in $id.
hunt_until_failure() {
    expect 1 farm hunt --json --runs 3000 -- "$@"
    id=$(field '.clusters[0].id')
    expect 0 farm show --json "$id"
}

# suspects_include_window SOURCE: one of the suspects is a line that SOURCE marks with /* window */.
suspects_include_window() {
    holds "any(.suspects[].line; IN($(grep -n '/\* window \*/' "$1" | cut -d: -f1 | paste -sd,)))"
}

test_each_architecture() {
    local arch
    for arch in "${ARCHS[@]}"; do
        mkdir "$arch"
        cd "$arch"
        compile "$arch" "$races/precomputed_flag.c" -o racy
        hunt_until_failure ./racy
        suspects_include_window "$races/precomputed_flag.c"
        holds '.own_deadline == false and .needs_timeout == false'
        holds '.recipe.exact and (.recipe.stalls | length | . > 0 and . < 6)'
        expect 1 farm repro --json --runs 6 "$id"
        holds '.runs == 6 and .failed == 6'
        lacks err 'Not exact'
        cd ..
    done
}

test_stacks_from_another_architecture_say_so() {
    local arch
    for arch in arm32 x86-64; do
        compile "$arch" "$races/double_fetch.c" -o racy
        hunt_until_failure ./racy
    done
    sqlite3 .farm/farm.db 'SELECT min(failures.id) FROM failures JOIN runs ON runs.id = run_id GROUP BY cell_id' |
        xargs -n 1 "$FARM" show "$id" --failure >out
    equal "$(grep -o "in the recipe's run of .*" out | uniq -c | awk '{ print $1 }')" 2
}

test_a_failure_is_a_recipe_before_it_is_shrunk() {
    compile aarch64 "$races/double_fetch.c" -o racy
    hunt_until_failure ./racy
    sqlite3 .farm/farm.db 'DELETE FROM recipes'
    expect 0 farm show --json "$id"
    holds '.recipe.exact and (.recipe.stalls | length) > 0 and .suspects == []'
    expect 1 farm repro --json --runs 8 "$id"
    holds '.failed == 8'
    lacks err 'Not exact'
    is_true 'SELECT count(DISTINCT stall_trace) = 1 FROM run_stalls JOIN runs ON id = run_id WHERE purpose = 1'
}

test_a_replay_says_where_it_diverges() {
    compile x86-64 "$races/double_fetch.c" -o racy
    echo 1 >input
    hunt_until_failure /bin/sh -c 'read -r line <input; exec ./racy'
    expect 1 farm repro --runs 2 "$id"
    lacks err 'Not exact'
    echo 12345 >input
    expect '[01]' farm repro --runs 2 "$id"
    contains err 'Not exact: a replay left the recorded run after'
}

test_show_says_why_replays_may_differ() {
    compile x86-64 "$races/double_fetch.c" -o racy
    hunt_until_failure /bin/sh -c 'read -r line </proc/interrupts; exec ./racy'
    holds '.recipe.exact == false and (.recipe.inexact | contains("/proc/interrupts"))'
    expect 0 farm show "$id"
    contains out 'Its replays may differ: it reads /proc/interrupts'
}

# The store is of version 0.1.0. Its job had another host's paths, and its stacks were left out, so
# those two are replaced.
test_a_recipe_of_format_1_brings_its_failure_back() {
    compile x86-64 "$races/double_fetch.c" -o racy
    expect 1 farm hunt --runs 3000 -- ./racy
    mv .farm/farm.db today.db
    rm -rf .farm
    mkdir .farm
    sqlite3 .farm/farm.db <"$FARM_SOURCE/tests/stores/format-1.sql"
    sqlite3 .farm/farm.db "ATTACH 'today.db' AS today;
        UPDATE jobs SET (key, json) = (SELECT key, json FROM today.jobs) WHERE json_extract(json, '\$.command[0]') LIKE '%/racy';
        UPDATE evidence SET json = (SELECT json FROM today.evidence) WHERE json_extract(json, '\$.test') = 'racy'"
    expect 1 farm repro --json --runs 10 3
    holds '.failed >= 8 and .clusters[0].id == "3"'
    # Its two stalls did it, and not a new search.
    is_true 'SELECT max(length(stall_plan)) < 200 FROM run_stalls JOIN runs ON id = run_id WHERE purpose = 1'
}

test_signal_within_a_block() {
    compile aarch64 -static "$races/more/signal_window.c" -o racy
    hunt_until_failure ./racy
    suspects_include_window "$races/more/signal_window.c"
    holds '.own_deadline == false'
}

test_library_loaded_late_in_a_child() {
    compile x86-64 "$races/other/loader.c" -o loader
    compile x86-64 -shared -fPIC "$races/double_fetch.c" -o libracy.so
    hunt_until_failure ./loader ./libracy.so
    suspects_include_window "$races/double_fetch.c"
}

test_generated_code() {
    local arch
    for arch in "${ARCHS[@]}"; do
        rm -rf .farm
        compile "$arch" -O0 -fno-pie -no-pie "$races/other/generated.c" -o racy
        hunt_until_failure ./racy
        holds 'any(.recipe.stalls[]; .module == "(generated code)")'
    done
}

test_correct_programs_pass() {
    local name index=0
    for name in lost_wakeup more/signal_lock more/child_first more/pool_shutdown; do
        compile "${ARCHS[index++]}" -DFIXED "$races/$name.c" -o fixed
        expect 0 farm hunt --json --runs 30 -- ./fixed
        holds '.passed == 30'
    done
}

test_own_deadline_is_labelled() {
    compile x86-64 "$races/other/deadline.c" -o deadline
    hunt_until_failure ./deadline
    holds '.own_deadline and .needs_timeout'
    expect 0 farm show "$id"
    contains out "tight deadline"
}

test_a_missing_join_is_no_deadline() {
    local how
    compile x86-64 "$races/other/missing_join.c" -o racy
    for how in '' asserts; do
        rm -rf .farm
        hunt_until_failure ./racy $how
        holds .needs_timeout
        holds '.own_deadline == false and .not_a_race == false and (.suspects | length) > 0'
    done
}

test_a_failure_by_chance_is_not_a_race() {
    local source
    compile x86-64 "$races/other/chance.c" -o chance
    for source in nanosecond second random; do
        rm -rf .farm
        hunt_until_failure ./chance $source
        holds '.not_a_race and .suspects == [] and .recipe.stalls == [] and .only_under_stalls == false'
    done
    expect 0 farm show "$id"
    contains out "It is not a race"
}

test_the_time_of_scouts_is_stored() {
    compile x86-64 -DFIXED "$races/double_fetch.c" -o fixed
    expect 0 farm hunt -j 1 --runs 60 -- ./fixed
    equal "$(sqlite3 .farm/farm.db 'SELECT count(*), sum(cpu) < (SELECT sum(cpu) FROM totals) FROM runs')" '60|1'
    expect 0 farm check
}

test_repro_says_that_the_program_was_rebuilt() {
    compile x86-64 "$races/double_fetch.c" -o racy
    hunt_until_failure ./racy
    expect 2 farm repro "$id" --aim main
    compile x86-64 -DFIXED "$races/double_fetch.c" -o racy
    expect 0 farm repro "$id" --runs 2
    contains err 'The program has changed'
    echo 'int main(void) { return 4; }' | compile x86-64 -x c - -o racy
    expect 1 farm repro "$id" --runs 2
    contains err "Cluster $id did not come"
}

test_a_race_that_no_stall_marks_is_called_a_guess() {
    cat >early.c <<'END'
#include <assert.h>
#include <pthread.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>
volatile int done;
static void *work(void *unused)
{
    struct utsname system;
    uname(&system);
    done = !strcmp(system.release, "6.1.0"); /* Only in a steered run, so that plain ones pass. */
    return unused;
}
int main(void)
{
    pthread_t thread;
    pthread_create(&thread, 0, work, 0);
    usleep(2000);
    assert(!done);
    return pthread_join(thread, 0);
}
END
    compile x86-64 early.c -o early
    expect 1 farm hunt -j 1 -- ./early
    contains out "only a guess"
    expect 0 farm show 1
    contains out "only a guess"
}

test_a_slow_test_that_always_fails_is_no_race() {
    cat >slow.c <<'END'
#include <pthread.h>
volatile long count;
static void *work(void *unused) { count++; return unused; }
int main(void)
{
    pthread_t thread;
    pthread_create(&thread, 0, work, 0);
    pthread_join(thread, 0);
    for (volatile long i = 0; i < 500000000; i++)
        continue;
    return count;
}
END
    compile x86-64 slow.c -o slow
    expect 1 farm hunt -j 1 --timeout 2m -- ./slow
    expect 0 farm show --json 1
    holds '.seen_without_stalls and .suspects == [] and .race == null'
}

test_only_under_stalls_takes_enough_plain_runs() {
    compile x86-64 "$races/double_fetch.c" -o racy
    hunt_until_failure ./racy
    holds '.seen_without_stalls != .only_under_stalls'
    sqlite3 .farm/farm.db 'DELETE FROM counts WHERE NOT stalls'
    expect 0 farm show "$id"
    lacks out "only been seen under stalls"
}

test_debug_then_verify_a_program_rebuilt_in_place() {
    compile x86-64 "$races/double_fetch.c" -o racy
    hunt_until_failure ./racy
    expect 1 farm repro "$id" --gdb --runs 50 -- -batch -ex 'print profiler'
    contains out "SIGSEGV"
    contains out "in report"
    compile x86-64 -DFIXED "$races/double_fetch.c" -o racy
    expect 0 farm verify --json "$id"
    holds '.verdict == "fixed" and .confidence >= 0.99 and .control.recipe.failed > 0'
}

test_verify_explains_replays_that_miss_their_stalls() {
    compile x86-64 "$races/double_fetch.c" -o racy
    hunt_until_failure ./racy
    echo 'int main(void) { return 0; }' >empty.c
    compile x86-64 empty.c -o empty
    expect '[03]' farm verify "$id" --build ./empty --for 5s
    contains out '(test racy, on x86-64/normal)'
    contains out "never reached the recipe's stalls"
}

test_verify_patches() {
    git init -q -b main vm
    cp "$races/double_fetch.c" vm/main.c
    git -C vm add main.c
    git -C vm commit -qm first
    toy_farm '["aarch64"]'
    printf '[chaos]\nshare = 1\naim = ["report"]\n' >>farm.toml
    expect 1 farm run --runs 150

    # This one moves the window to a function of its own, and leaves it open.
    sed -i 's/report(/report_sample(/; 1i /* Moved. */' vm/main.c
    git -C vm diff >rename.diff
    git -C vm checkout -q .
    sed -i '1i #define FIXED' vm/main.c
    git -C vm commit -qam fix
    git -C vm update-ref refs/pull/7/head HEAD
    git -C vm reset -q --hard HEAD~

    expect '[13]' farm verify --json 1 --patch rename.diff --confidence 0.99999 --for 1m
    holds '.verdict | IN("not fixed", "inconclusive")'
    expect 0 farm verify --json 1 --pull 7
    holds '.verdict == "fixed"'
    expect 1 farm verify 1 --rev HEAD
    contains out "Not fixed"

    sed -i 's/"aarch64"/&, "x86-32"/' farm.toml
    expect 1 farm repro 1 --arch x86-32 --runs 60 --json
    holds '.clusters[0] | .id == "1" and .archs == ["x86-32", "aarch64"]'
}

test_a_spinner_times_out_while_learning() {
    echo '#include <signal.h>
        static volatile int spins;
        static void count(int signal) { spins += signal; }
        int main(void) { signal(SIGUSR1, count); for (;;) spins++; }' >spin.c
    compile aarch64 spin.c -o spin
    expect 1 farm hunt --json -j 1 --runs 1 --timeout 100ms -- ./spin
    holds '.failed == 1'
}

test_the_race_names_its_word_and_threads() {
    local arch
    for arch in x86-64 aarch64; do
        rm -rf .farm
        compile "$arch" -O2 "$races/other/freed_job.c" -o racy
        hunt_until_failure ./racy
        holds '.needs_poison and .race.word == "job.done" and (.race.lanes | sort | map(.[9:])) == ["(main)", "(reaper)"]'
        holds '[.suspects[:2][].function] | sort == ["await", "reap"]'
        holds '.race.stacks[0] | (.heading | endswith("(reaper), as it wrote job.done")) and any(.frames[]; .function == "reap")'
    done
    expect 0 farm show "$id"
    contains out 'It needs freed memory to be poisoned'
    equal "$(grep -oE '^(Failing thread|Thread . \(reaper\)|The race)' out | sed 's/Thread . //' | paste -sd,)" \
        'Failing thread,(reaper),The race'
    expect 1 farm repro --json --runs 3 "$id"
    holds '.failed == 3'
}

test_a_hunt_ends_with_the_race() {
    compile x86-64 "$races/double_fetch.c" -o racy
    expect 1 farm hunt --runs 3000 -- ./racy
    sed -n '/^The race/,$p' out >hunted
    contains hunted Suspects
    expect 0 farm show 1
    equal "$(<hunted)" "$(sed -n '/^The race/,/^Recipe/{/^Recipe/!p}' out)"
}

test_names_are_the_users_own() {
    local arch
    for arch in x86-64 aarch64; do
        rm -rf .farm
        compile "$arch" "$races/other/through_helpers.c" -o racy
        expect 1 farm hunt -j 1 --runs 3000 -- ./racy
        expect 0 farm show --json 1
        holds '(.race.lanes | map(.[9:]) | contains(["(consumer)", "(owner)"]))'
        holds 'all(.recipe.stalls[]; .user_line.function | IN("consume", "retire", "owner", "consumer", "main", null))'
        expect 0 farm show 1
        grep '^  hold ' out >holds
        contains holds through_helpers.c
        lacks holds atomic
        grep -qE '^Thread . \(owner\), id [0-9]+' out || fail "the owner's stack has no letter"
    done
}

test_names_of_threads_that_started_long_before() {
    compile x86-64 "$races/other/through_helpers.c" -o racy
    hunt_until_failure ./racy late
    holds 'any(.race.lanes[]; endswith("(late_consumer)"))'
}

test_stalls_beside_the_race_are_left_out() {
    compile x86-64 "$races/other/after_statistics.c" -o racy
    hunt_until_failure ./racy
    holds '.race.word == "ready" and .race.left_out > 0'
    holds 'all(.race.steps[], .suspects[]; .function != "tally")'
}

test_inline_functions_are_named_only_if_the_window_is_in_them() {
    compile x86-64 "$races/other/inbox.c" -o racy
    hunt_until_failure ./racy
    holds '[.suspects[:2][].function] | sort == ["closer", "sender"]'
    rm -rf .farm
    compile x86-64 -DIN_HEADER "$races/other/inbox.c" -o racy
    hunt_until_failure ./racy
    holds '[.suspects[:2][].function] | sort == ["inbox_deliver_if_open", "inbox_shut"]'
}

test_a_hang_is_blamed_on_the_write_that_was_missed() {
    compile x86-64 "$races/other/last_look.c" -o racy
    hunt_until_failure ./racy
    holds '.race.word == "quiet_desk"'
}

test_a_failure_during_a_hold_is_blamed_on_what_it_used() {
    compile x86-64 "$races/other/half_sent.c" -o racy
    hunt_until_failure ./racy
    holds '.race.word == "has_second"'
}

test_poison_leaves_the_users_choice() {
    # shellcheck disable=SC2016
    local check='case $GLIBC_TUNABLES in *perturb=165*) exit 7 ;; *tcache_count=0) test "$G_SLICE" = mine && exit 5 ;; esac'
    expect 1 farm hunt --json --runs 300 -e G_SLICE=mine -e GLIBC_TUNABLES=glibc.malloc.perturb=9 -- /bin/sh -c "$check"
    holds '.clusters[0].title | startswith("exit status 5")'
}

test_an_imported_assert_aims_the_hunt() {
    compile x86-64 "$races/double_fetch.c" -DFIXED -o fixed
    echo "other: elsewhere.c:3: absent: Assertion \`0' failed." >other.log
    expect 0 farm import --arch x86-64 other.log
    expect 0 farm hunt --runs 20 -- ./fixed
    cat out err >said
    lacks said 'Aiming at'
    printf 'Assert failure(PID 1 [0x1], Thread: 2 [0x2]): profiler\n    File: D:\\src\\double_fetch.c Line: 66\n    Image: vm\n' >ci.log
    expect 0 farm import --arch x86-64 ci.log
    expect 0 farm hunt --runs 200 -- ./fixed
    contains err 'Aiming at code that open clusters name'
}

test_an_interrupted_verify_prints_its_tally() {
    local verify status=0
    compile x86-64 "$races/double_fetch.c" -o racy
    hunt_until_failure ./racy
    compile x86-64 -DFIXED "$races/double_fetch.c" -o racy
    "$FARM" verify --confidence 0.9999999999999 "$id" >out 2>err &
    verify=$!
    eventually is_true 'SELECT count(*) > 0 FROM counts WHERE purpose = 4'
    kill "$verify"
    wait "$verify" || status=$?
    equal "$status" 3
    contains out 'it was interrupted'
    contains out 'NO EVIDENCE'
}

test_mistakes() {
    printf '[chaos]\nshar = 1\n[[test]]\nname = "t"\ncommand = ["true"]\n' >farm.toml
    expect 2 farm run --runs 1
    contains err "did you mean 'share'"
    rm farm.toml
    expect 2 farm repro 1
    contains err "no cluster '1'"
    expect 2 farm repro 1 --runs 0
    contains err '--runs must be at least 1'
    expect 2 farm verify 1 --confidence 1
    contains err '--confidence must be'
}

run_cases
