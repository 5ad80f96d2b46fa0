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
        holds '.own_deadline == false and (.recipe.stalls | length) > 0'
        expect 1 farm repro --json --runs 6 "$id"
        holds '.runs == 6 and .failed >= 3'
        cd ..
    done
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
    # On a busy host the program can miss its deadline with no stall at all, so try a few times.
    for _ in 1 2 3 4 5; do
        rm -rf .farm
        hunt_until_failure ./deadline
        if json_is_true .own_deadline; then break; fi
    done
    holds '.own_deadline'
    expect 0 farm show "$id"
    contains out "tight deadline"
}

test_a_missing_join_is_no_deadline() {
    local how
    compile x86-64 "$races/other/missing_join.c" -o racy
    for how in '' asserts; do
        # On a busy host the worker can be late with no stall at all, which leaves no suspects.
        for _ in 1 2 3; do
            rm -rf .farm
            hunt_until_failure ./racy $how
            if json_is_true '.suspects != []'; then break; fi
        done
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
